/** Reads all processes from `ps`, for systems that have no /proc. */
import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import type { ProcessReading } from "./proc.js";

const COLUMNS = ["pid", "ppid", "pgid", "rss", "state", "lstart", "comm"];
const START_WORDS = 5;

export function readProcessesFromPs(): ProcessReading[] {
  const args = ["-A", ...COLUMNS.flatMap((column) => ["-o", `${column}=`])];
  const env = { LC_ALL: "C", TZ: "UTC" };
  const result = spawnSync("/bin/ps", args, { encoding: "utf8", env, maxBuffer: 64 * 1024 * 1024 });
  if (result.status !== 0) return [];
  const processes = result.stdout.trim().split("\n").map(parseLine);
  return processes.filter((reading) => reading.pid !== result.pid);
}

function parseLine(line: string): ProcessReading {
  const [pid, parent, group, residentKib, state = "", ...rest] = line.trim().split(/\s+/);
  return {
    pid: Number(pid),
    start: rest.slice(0, START_WORDS).join(" "),
    name: basename(rest.slice(START_WORDS).join(" ")),
    parent: Number(parent),
    session: Number(group),
    zombie: state.startsWith("Z"),
    forkedOnly: false,
    residentBytes: Number(residentKib) * 1024,
    virtualBytes: 0,
    pageFaults: 0,
    reapedPageFaults: 0,
    ownCpuMs: null,
    reapedCpuMs: null,
  };
}
