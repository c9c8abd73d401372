/** Holds the command's tree still for a pause, and lets it go on. native/hold.c has the same rules. */
import { parseProcStat } from "../../system/proc-stat.js";
import { signalIfRunning } from "../../system/process-identity.js";
import { orNull } from "../../system/system-error.js";
import type { CgroupRequest } from "../keepers/protocol.js";
import { readKernelFile, writeKernelFile } from "../kernel-files.js";
import type { ProcessReading } from "../measure/proc.js";
import type { Tree } from "./tree.js";

const FIRST_SWEEP_MS = 4;
const SWEEP_FACTOR = 4;
const LONGEST_SWEEP_MS = 1024;
const STOP_WAIT_MS = 100;
const STOP_POLL_MS = 0.02;
/** These relay a terminal. Even a late SIGCHLD about a stopped child makes them hang. */
const RELAYS = ["script", "su", "runuser"];

const neverSet = new Int32Array(new SharedArrayBuffer(4));

export class Hold {
  /** The tree has had a process that stop signals would harm. */
  isRefused = false;
  private way: "freezer" | "signals" | null = null;
  /** The processes that the keeper stopped, parents before children. */
  private readonly stopped = new Map<number, ProcessReading>();
  private nextSweep: NodeJS.Timeout | undefined;

  /** `refused` must end the hold. */
  constructor(
    private readonly tree: Tree,
    private readonly cgroup: CgroupRequest | null,
    private readonly refused: () => void,
  ) {}

  get isHeld(): boolean {
    return this.way !== null;
  }

  /** `pids` are the processes that can be stopped without a search. */
  begin(pids: number[]): void {
    this.way = this.freeze(1) ? "freezer" : "signals";
    if (this.way === "signals") this.stopAll(this.tree.among(pids));
    this.sweep();
  }

  /** Stops whatever was forked or woken meanwhile, now and then ever more rarely. */
  sweep(againMs = FIRST_SWEEP_MS): void {
    if (this.way !== "signals") return;
    clearTimeout(this.nextSweep);
    const thenMs = Math.min(LONGEST_SWEEP_MS, againMs * SWEEP_FACTOR);
    this.nextSweep = setTimeout(() => this.sweep(thenMs), againMs);
    this.stopAll(parentsFirst(this.tree.members()));
  }

  end(): void {
    if (this.way === "freezer") this.freeze(0);
    // Children go on first, so that no parent finds one stopped.
    for (const member of [...this.stopped.values()].reverse()) signalIfRunning(member, "SIGCONT");
    this.stopped.clear();
    clearTimeout(this.nextSweep);
    this.way = null;
  }

  private freeze(value: 0 | 1): boolean {
    const { cgroup } = this;
    if (cgroup?.version !== 2) return false;
    return orNull(() => writeKernelFile(`${cgroup.path}/cgroup.freeze`, value)) !== null;
  }

  /** A process that is stopped already is not noted, so it stays stopped after the pause. */
  private stopAll(members: ProcessReading[]): void {
    this.isRefused ||= members.some(({ name }) => RELAYS.includes(name));
    if (this.isRefused) return this.refused();
    const giveUpAtMs = performance.now() + STOP_WAIT_MS;
    for (const member of members) {
      if (stateOf(member.pid).toUpperCase() === "T") continue;
      if (this.stopped.has(member.parent)) waitUntilStill(member.parent, giveUpAtMs);
      if (signalIfRunning(member, "SIGSTOP")) this.stopped.set(member.pid, member);
    }
  }
}

/** A shell with job control would see its child stop, unless it has itself stopped by then. */
function waitUntilStill(pid: number, giveUpAtMs: number): void {
  while (stateOf(pid) === "R" && performance.now() < giveUpAtMs) {
    Atomics.wait(neverSet, 0, 0, STOP_POLL_MS);
  }
}

function stateOf(pid: number): string {
  return parseProcStat(readKernelFile(`/proc/${pid}/stat`) ?? "").state;
}

function parentsFirst(members: ProcessReading[]): ProcessReading[] {
  const unplaced = new Map(members.map((member) => [member.pid, member]));
  const withAncestors = (pid: number): ProcessReading[] => {
    const member = unplaced.get(pid);
    unplaced.delete(pid);
    return member === undefined ? [] : [...withAncestors(member.parent), member];
  };
  return members.flatMap(({ pid }) => withAncestors(pid));
}
