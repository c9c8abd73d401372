import { readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { namesIn } from "./files.js";
import { orNull } from "./system-error.js";

/** The process of this machine that has a file locked; null if none can be seen to. */
export function lockHolder(path: string): number | null {
  return orNull(() => {
    const real = realpathSync(path);
    const lock = new RegExp(`^\\d+: POSIX .* (\\d+) \\w+:\\w+:${statSync(real).ino} `, "gm");
    const pids = [...readFileSync("/proc/locks", "utf8").matchAll(lock)].map(([, pid]) =>
      Number(pid),
    );
    // Btrfs and overlays list other device numbers there than `stat` gives.
    return pids.find((pid) => openFilesOf(pid).includes(real)) ?? null;
  });
}

function openFilesOf(pid: number): (string | null)[] {
  const descriptors = namesIn(`/proc/${pid}/fd`);
  return descriptors.map((name) => orNull(() => readlinkSync(`/proc/${pid}/fd/${name}`)));
}
