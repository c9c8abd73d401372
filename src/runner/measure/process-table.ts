/** Who descends from whom among the machine's processes. */
import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import { namesIn } from "../../system/files.js";
import type { ProcessIdentity } from "../../system/process-identity.js";
import { readProcess, type ProcessReading } from "./proc.js";

/** Pids are not reused within this time, so a pid seen in two scans this close is one process. */
const TRUSTED_MS = 3000;

export class ProcessTable {
  private processes = new Map<number, ProcessReading>();
  private children = new Map<number, number[]>();
  private scannedAt = -Infinity;

  constructor(private readonly source: "proc" | "ps" = defaultSource()) {}

  /** With /proc it reads only the processes that are new, or whose parent has ended. */
  scan(): void {
    const readings = this.source === "ps" ? readProcessesFromPs() : this.readChanged();
    this.scannedAt = performance.now();
    if (readings === null) return;
    this.processes = new Map(readings.map((reading) => [reading.pid, reading]));
    this.children = new Map();
    for (const { pid, parent } of readings) {
      const siblings = this.children.get(parent);
      if (siblings === undefined) this.children.set(parent, [pid]);
      else siblings.push(pid);
    }
  }

  /** A reading that is as fresh as the source allows. */
  read(pid: number): ProcessReading | null {
    return this.source === "ps" ? (this.processes.get(pid) ?? null) : readProcess(pid);
  }

  /**
   * The descendants of `rootPid`, and the `known` processes that still run with theirs: without a
   * subreaper, an orphan can be followed only by having seen it. Parents come before children.
   */
  tree(rootPid: number | null, known: readonly ProcessIdentity[]): ProcessReading[] {
    const found = new Map<number, ProcessReading>();
    const addChildren = (parent: number): void => {
      for (const pid of this.children.get(parent) ?? []) {
        const reading = found.has(pid) ? null : this.read(pid);
        if (reading !== null && reading.start === this.processes.get(pid)?.start) {
          found.set(pid, reading);
        }
      }
    };
    if (rootPid !== null) addChildren(rootPid);
    for (const { pid, start } of known) {
      const reading = found.has(pid) ? null : this.read(pid);
      if (reading?.start === start) found.set(pid, reading);
    }
    // A map's iterator also visits the entries that are added on the way.
    for (const pid of found.keys()) addChildren(pid);
    return [...found.values()];
  }

  /** By the name that each had when it was first seen. */
  named(name: RegExp): ProcessReading[] {
    return [...this.processes.values()].filter((reading) => name.test(reading.name));
  }

  inSession(session: number): ProcessReading[] {
    return [...this.processes.values()].filter((reading) => reading.session === session);
  }

  /** Null if nothing has changed. */
  private readChanged(): ProcessReading[] | null {
    const trusted = performance.now() - this.scannedAt < TRUSTED_MS;
    const pids = namesIn("/proc")
      .map(Number)
      .filter((pid) => pid > 0);
    const present = new Set(pids);
    let changed = pids.length !== this.processes.size;
    const readings: ProcessReading[] = [];
    for (const pid of pids) {
      const old = trusted ? this.processes.get(pid) : undefined;
      const current = old !== undefined && (old.parent === 0 || present.has(old.parent));
      const reading = current ? old : readProcess(pid);
      changed ||= !current;
      if (reading !== null) readings.push(reading);
    }
    return changed ? readings : null;
  }
}

function defaultSource(): "proc" | "ps" {
  return process.platform === "linux" ? "proc" : "ps";
}

const COLUMNS = ["pid", "ppid", "pgid", "rss", "state", "lstart", "comm"];
const START_WORDS = 5;

/** Reads all processes from `ps`, for systems that have no /proc. */
function readProcessesFromPs(): ProcessReading[] {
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
