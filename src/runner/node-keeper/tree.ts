/**
 * The command's processes. Node cannot be a subreaper, so without a cgroup a process that leaves
 * both its parent and its session is found only if it was seen before.
 */
import { signalIfRunning } from "../../system/process-identity.js";
import { readProcess, type ProcessReading } from "../measure/proc.js";
import { ProcessTable } from "../measure/process-table.js";
import { findRemains, killRemains, type Traces } from "../remains.js";

const FIRST_LOOK_MS = 20;
const LONGEST_LOOK_MS = 1000;

const table = new ProcessTable();

export class Tree {
  private readonly traces: Traces;
  private nextLook: NodeJS.Timeout | undefined;

  constructor(leaderPid: number, cgroupPath: string | null) {
    this.traces = { known: [], sessions: [leaderPid], cgroupPath };
    if (cgroupPath === null) this.lookAfter(FIRST_LOOK_MS);
  }

  members(): ProcessReading[] {
    return (this.traces.known = findRemains(table, this.traces));
  }

  /** The keeper's descendants among `pids` whose ancestors are too, parents before children. */
  among(pids: number[]): ProcessReading[] {
    const readings = pids.flatMap((pid) => readProcess(pid) ?? []);
    const childrenOf = (pid: number): ProcessReading[] =>
      readings.filter(({ parent }) => parent === pid);
    const found = new Set(childrenOf(process.pid));
    for (const { pid } of found) for (const child of childrenOf(pid)) found.add(child);
    return [...found];
  }

  signal(...signals: NodeJS.Signals[]): void {
    for (const member of this.members()) {
      for (const signal of signals) signalIfRunning(member, signal);
    }
  }

  /** Kills all that is left, and stops looking. */
  remove(): Promise<void> {
    clearTimeout(this.nextLook);
    return killRemains(table, this.traces);
  }

  private lookAfter(delayMs: number): void {
    this.nextLook = setTimeout(() => {
      this.members();
      this.lookAfter(Math.min(LONGEST_LOOK_MS, delayMs * 1.5));
    }, delayMs);
  }
}
