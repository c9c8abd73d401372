import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, statfsSync, symlinkSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { domainOf } from "../../src/config/storage-settings.js";
import { backingOf } from "../../src/inodes/backing.js";
import { holderOf } from "../../src/inodes/holders.js";
import {
  countInodes,
  domainsHolding,
  liveHolders,
  observeDomain,
  release,
  renew,
  reserve,
  reserveAll,
} from "../../src/inodes/index.js";
import { withLedger } from "../../src/inodes/ledger.js";
import { locate } from "../../src/inodes/mounts.js";
import { needProgram } from "../support/needs.js";
import { tempFolder } from "../support/folder.js";
import { canMount, mount, tmpfs } from "../plans/support.js";

const claim = (holder: string, footprintInodes: number, writtenInodes = 0) => ({
  holder,
  pid: process.pid,
  footprintInodes,
  writtenInodes,
});

function domainAt(path: string, settings = {}) {
  return domainOf("test", path, { margin_inodes: 0, ...settings }, {});
}

/** A domain with 1000 inodes left of its quota. */
function quotaDomain(settings = {}) {
  return domainAt(tempFolder().root, { quota_command: "echo 200 1200 2000", ...settings });
}

describe("reservations", () => {
  test("count for what others may still write, and never against their own holder", async () => {
    const domain = quotaDomain();
    expect((await reserve(domain, claim("a", 700))).kind).toBe("admitted");
    expect(await reserve(domain, claim("a", 900))).toMatchObject({ reservedInodes: 0 });
    expect(await reserve(domain, claim("b", 500))).toMatchObject({ leftInodes: -400 });
    await renew(domain, claim("a", 900, 400));
    expect(await reserve(domain, claim("b", 500))).toMatchObject({ kind: "admitted" });
    expect(await release(domain, "a")).toBe(true);
    expect(await release(domain, "a"), "a second time").toBe(false);
  });

  test("of one process are atomic too", async () => {
    const domain = quotaDomain();
    const verdicts = await Promise.all(
      [..."abcdef"].map((name) => reserve(domain, claim(name, 600))),
    );
    expect(verdicts.filter(({ kind }) => kind === "admitted")).toHaveLength(1);
  });

  test("of another host last until their heartbeat is late, and a reused pid holds nothing", async () => {
    const domain = quotaDomain();
    await withLedger(domain, (ledger) => {
      ledger.put({ ...holderOf(claim("beating", 1), 600_000), pidScope: "elsewhere" });
      ledger.put({ ...holderOf(claim("silent", 1), -1), pidScope: "elsewhere" });
      ledger.put({ ...holderOf(claim("reused", 1), 600_000), processStart: "0" });
      ledger.put(holderOf(claim("slow", 1), -1));
    });
    expect((await liveHolders(domain)).map(({ holder }) => holder)).toEqual(["beating", "slow"]);
  });

  test("are made in every domain or in none", async () => {
    const [roomy, tight] = [quotaDomain(), quotaDomain({ margin_inodes: 900 })];
    const admission = await reserveAll([roomy, tight], claim("a", 500), { waitMs: 600_000 });
    expect(admission).toMatchObject({ kind: "refused", domain: tight });
    expect(await liveHolders(roomy)).toEqual([]);
  });

  test("a live writer counts only while it has none", async () => {
    const domain = quotaDomain({ writers_command: "echo 101; echo 102", writer_inodes: 300 });
    expect(await reserve(domain, claim("a", 10))).toMatchObject({ reservedInodes: 600 });
    expect(await reserve(domain, claim("101", 10))).toMatchObject({ reservedInodes: 310 });
  });

  test.each([
    [{ quota_command: "echo server down >&2; exit 3" }, "server down"],
    [{ quota_command: "echo plenty" }, "no complete plain quota"],
    [{ writers_command: ["no-such-squeue"], writer_inodes: 1 }, "not on the PATH"],
  ])("are refused when %j fails", async (settings, cause) => {
    const verdict = await reserve(quotaDomain(settings), claim("a", 1));
    expect(verdict).toEqual({ kind: "unknown", cause: expect.stringContaining(cause) });
  });
});

test("counting follows no link, takes any name, and stops at its bound", async () => {
  const folder = tempFolder();
  const odd = Buffer.concat([Buffer.from(folder.path("x")), Buffer.from([0xff])]);
  mkdirSync(odd);
  writeFileSync(Buffer.concat([odd, Buffer.from("/file")]), "");
  symlinkSync(folder.root, folder.path("loop"));
  expect(await countInodes(folder.root, 3)).toEqual({ inodes: 3, isComplete: true });
  expect(await countInodes(folder.root, 2)).toEqual({ inodes: 2, isComplete: false });
});

describe.skipIf(!canMount)("on real filesystems", () => {
  test("the ledger works with no inode left", async () => {
    const folder = tempFolder();
    const domain = domainAt(tmpfs(folder, "small", 20));
    await reserve(domain, claim("a", 5));
    for (let free = statfsSync(domain.path).ffree; free > 0; free -= 1)
      folder.write(`small/${free}`, "");
    expect(await reserve(domain, claim("b", 1))).toMatchObject({
      availableInodes: 0,
      kind: "short",
    });
    expect(await release(domain, "a")).toBe(true);
    expect(readdirSync(domain.path).filter((name) => name.startsWith("."))).toHaveLength(2);
  });

  test("a filesystem with no inode count is unknown, unless it has a quota", async () => {
    const path = tmpfs(tempFolder(), "boundless", 0);
    expect(await observeDomain(domainAt(path))).toMatchObject({ kind: "unknown" });
    const withQuota = domainAt(path, { quota_command: "echo 1 10 0" });
    expect(await observeDomain(withQuota)).toMatchObject({ availableInodes: 9 });
  });

  test("a bind mount stays in its domain, and another filesystem beneath it does not", async () => {
    const folder = tempFolder();
    folder.write("shared/sub dir/file", "");
    const domains = [domainAt(folder.path("shared"))];
    const bound = mount(folder, "looks local", "--bind", folder.path("shared/sub dir"));
    expect(await domainsHolding(bound, domains)).toEqual(domains);
    expect(await domainsHolding(tmpfs(folder, "shared/ram", 10), domains)).toEqual([]);
  });

  test.skipIf(!needProgram("mkfs.ext4", "e2fsprogs"))(
    "RAM is seen through a loop and an overlay",
    async () => {
      const folder = tempFolder();
      const ram = tmpfs(folder, "ram", 100);
      execFileSync("sh", ["-c", "mkdir low up work && /usr/sbin/mkfs.ext4 -q image 4M"], {
        cwd: ram,
      });
      const layers = `lowerdir=${ram}/low,upperdir=${ram}/up,workdir=${ram}/work`;
      const paths = [
        mount(folder, "loop", "-o", "loop", `${ram}/image`),
        mount(folder, "overlay", "-t", "overlay", "-o", layers, "overlay"),
      ];
      expect(
        await Promise.all(paths.map(async (path) => backingOf((await locate(path)).mount))),
      ).toEqual([
        { kind: "ram", layers: ["ext4", expect.stringMatching(/^loop/), "tmpfs"] },
        { kind: "ram", layers: ["overlay", "tmpfs"] },
      ]);
    },
  );
});
