import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Home } from "../support/home.js";
import { needProgram, needRoot } from "../support/needs.js";
import { killServer, mountHome } from "./support.js";

const TMPFS = ["-t", "tmpfs", "-o", "size=16m,nr_inodes=200,mode=700", "none"];
const TALK = ["run", "--", "head", "-c", "500000", "/dev/zero"];

const DISKS = {
  tmpfs: (home: Home) => mountHome(home, "mount", TMPFS),
  ext4(home: Home) {
    execFileSync("/usr/sbin/mkfs.ext4", ["-q", "-m0", home.write("disk", ""), "16m"]);
    return mountHome(home, "mount", ["-o", "loop", home.path("disk")]);
  },
  "a network filesystem"(home: Home) {
    mkdirSync(home.path("export"));
    execFileSync("mount", [...TMPFS, home.path("export")]);
    onTestFinished(() => void execFileSync("umount", ["--lazy", home.path("export")]));
    return mountHome(home, "bindfs", [home.path("export")]);
  },
};

/** Takes every block, in ever smaller files; or with a size of 0, every inode. */
function fill(path: string, bytes = 16_000_000) {
  const folder = join(path, "filler");
  mkdirSync(folder, { recursive: true });
  for (let name = readdirSync(folder).length; ; name += 1) {
    try {
      writeFileSync(join(folder, String(name)), Buffer.alloc(bytes), { flush: true });
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
      if (bytes <= 1) return;
      bytes = Math.ceil(bytes / 16);
    }
  }
}

/** A home with two runs that have logs, no ballast and no server. */
async function spentHome(disk: keyof typeof DISKS, end: "stopped" | "killed", ...flags: string[]) {
  const home = new Home();
  const path = DISKS[disk](home);
  await home.startServer(...flags);
  await home.ok(TALK);
  await home.ok(TALK);
  await (end === "killed" ? killServer(home) : home.ok(["server", "stop"]));
  rmSync(join(path, "ballast"));
  return { home, path };
}

const canMount =
  needRoot("mount filesystems") &&
  needProgram("mkfs.ext4", "e2fsprogs") &&
  needProgram("bindfs", "bindfs");

describe.runIf(canMount)("with the disk full, the ballast spent and the server down", () => {
  it.each([
    ["tmpfs", "killed", "blocks"],
    ["tmpfs", "stopped", "inodes"],
    ["ext4", "stopped", "blocks"],
    ["a network filesystem", "stopped", "blocks"],
  ] as const)("gc works on %s, after the server was %s, without %s", async (disk, end, lack) => {
    const { home, path } = await spentHome(disk, end);
    fill(path, lack === "inodes" ? 0 : undefined);
    const { status, stderr } = await home.snug(["submit", "--", "true"]);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`the disk of ${path} is full`)]);
    fill(path, lack === "inodes" ? 0 : undefined);

    expect(await home.json("gc", "--older-than", "0s")).toEqual({ runs_removed: 2 });
    expect(readdirSync(join(path, "logs"))).toEqual([]);
    rmSync(join(path, "filler"), { recursive: true });
    expect(await home.submit("--", "true")).toBe(3);
    expect(["ballast", "reserve"].filter((name) => !existsSync(join(path, name)))).toEqual([]);
  });

  it("gc works without the reserve too, and takes only the logs that are due", async () => {
    const { home, path } = await spentHome("tmpfs", "killed", "--keep-runs", "1");
    rmSync(join(path, "reserve"), { recursive: true });
    fill(path);
    expect(await home.json("gc")).toEqual({ runs_removed: 1 });
    expect(await home.ok(["logs", "2"])).toHaveLength(500_000);
  });

  it("gc never advises itself, when nothing is due", async () => {
    const { home, path } = await spentHome("tmpfs", "stopped");
    rmSync(join(path, "reserve"), { recursive: true });
    fill(path);
    const { status, stderr } = await home.snug(["gc"]);
    expect(stderr).toMatch(
      /is full .*; remove 1 MB of other files, or give a shorter --older-than/,
    );
    expect([status, readdirSync(join(path, "logs/0"))]).toEqual([1, ["1.1.out", "2.1.out"]]);
    expect(await home.json("gc", "--older-than", "0s")).toEqual({ runs_removed: 2 });
  });
});
