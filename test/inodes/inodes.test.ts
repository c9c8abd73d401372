import { statfs } from "node:fs/promises";
import { expect, it, vi } from "vitest";
import type { Domain } from "../../src/core/inodes/domain.js";
import { observeDomain, totalInodes } from "../../src/inodes/observe.js";

vi.mock("node:fs/promises", async (original) => ({
  ...(await original<object>()),
  statfs: vi.fn(),
}));

const [EXT4, BTRFS, CEPH, FUSE, NFS] = [0xef53, 0x9123683e, 0xc36400, 0x65735546, 0x6969];
const MINUS_ONE = Number(BigInt.asUintN(64, -1n));
const MOST = Number.MAX_SAFE_INTEGER;

async function read(type: number, files: number, ffree: number, quota: Domain["quota"] = null) {
  vi.mocked(statfs).mockResolvedValue({ type, files, ffree } as never);
  const domain = { path: "/scratch", quota } as Domain;
  const seen = await observeDomain(domain);
  return [await totalInodes(domain), seen.kind === "known" ? seen.availableInodes : null];
}

it.each([
  ["ext4", EXT4, 1000, 400, [1000, 400]],
  ["a full ext4", EXT4, 1000, 0, [1000, 0]],
  ["Btrfs", BTRFS, 0, 0, [null, null]],
  ["CephFS", CEPH, 28_552, MINUS_ONE, [null, null]],
  ["CephFS, were the field signed", CEPH, 28_552, -1, [null, null]],
  ["ceph-fuse", FUSE, 1038, MINUS_ONE, [null, null]],
  ["an older ceph-fuse", FUSE, 1038, 0, [null, null]],
  ["one that gives -1 for both", NFS, MINUS_ONE, MINUS_ONE, [null, null]],
  ["one that gives its use as the total", FUSE, 1000, 5_000_000, [null, 5_000_000]],
  ["one with more than a number holds", NFS, 2 ** 63, 2 ** 62, [MOST, MOST]],
])("the total and the free inodes of %s", async (_, type, files, ffree, expected) => {
  expect(await read(type, files, ffree)).toEqual(expected);
});

it("a quota on CephFS is not cut down to the files that exist", async () => {
  const quota: Domain["quota"] = { format: "plain", argv: ["echo", "900 0 500000"] };
  expect(await read(CEPH, 1038, MINUS_ONE, quota)).toEqual([500_000, 499_100]);
});
