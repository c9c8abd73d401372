import { expect, test } from "vitest";
import { domainOf } from "../../src/config/storage-settings.js";
import { reserve } from "../../src/inodes/gate.js";
import { placeScratch } from "../../src/scratch/place.js";
import { tempFolder } from "../support/folder.js";

const exactly = (inodes: number) => ({ wantInodes: inodes, leastInodes: inodes });

/** It has 1000 inodes left of 9000. */
function newDomain() {
  const settings = { margin_inodes: 0, quota_command: "echo 8000 9000 9000" };
  return domainOf("fast", tempFolder().root, settings, {});
}

test("a refusal names the domain as awaited only if the end of other scratch could make room", async () => {
  const domain = newDomain();
  const awaited = async (need) => (await placeScratch([domain], need)).awaited;
  const fast = [{ name: "fast", scope: "shared" }];
  expect((await placeScratch([domain], exactly(200))).kind).toBe("admitted");

  expect(await awaited(exactly(900))).toEqual(fast);
  expect(await awaited({ wantInodes: 5000, leastInodes: 900 })).toEqual(fast);
  expect(await awaited(exactly(5000))).toEqual([]);

  await reserve(domain, {
    holder: "site",
    pid: process.pid,
    footprintInodes: 700,
    writtenInodes: 0,
  });
  expect(await awaited(exactly(900))).toEqual([]);
});
