import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Fleet, history } from "../support/fleet.js";
import { needRoot } from "../support/needs.js";

function mountSmallDisk(path: string) {
  mkdirSync(path, { recursive: true });
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=4m,nr_inodes=64,mode=700", "none", path]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", path]));
}

describe.runIf(needRoot("mount filesystems"))("a full disk", () => {
  it("pauses a worker without quarantining it", async () => {
    const fleet = await Fleet.start();
    mountSmallDisk(fleet.workersHome);
    await fleet.join("a", ["--cpus", "4"]);
    const filler = join(fleet.workersHome, "filler");
    mkdirSync(filler);
    const useEveryInode = () => {
      for (let name = 0; name < 64; name += 1) writeFileSync(join(filler, String(name)), "");
    };
    expect(useEveryInode).toThrow("ENOSPC");

    const commands = Array(5).fill({ argv: ["true"] });
    const first = await fleet.submit("", { in_scratch: true }, { commands });
    await expect.poll(() => fleet.home.ok(["why", String(first + 4)])).toContain("disk");
    rmSync(filler, { recursive: true });
    for (const index of commands.keys()) {
      expect(history(await fleet.ended(first + index))).toEqual(["a:succeeded"]);
    }
  });

  it("on the server costs a remote run its output, and not its result", async () => {
    const fleet = await Fleet.start();
    mountSmallDisk(join(fleet.home.env.SNUG_HOME!, "logs"));
    await fleet.join("a");
    const run = await fleet.ended(await fleet.submit("head -c 6000000 /dev/zero"));
    expect(run.attempts).toMatchObject([{ outcome: "succeeded", output_lost: true }]);
  });
});
