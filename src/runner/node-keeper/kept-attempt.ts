/** One attempt in the Node keeper, from its start to its result. */
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { identify } from "../../system/process-identity.js";
import type { KeeperRequest, KeeperResult } from "../keepers/protocol.js";
import { readProcess } from "../measure/proc.js";
import { applySettings, readKernelKills, removeCgroup, spawnInside } from "./cgroup.js";
import type { ClaimFile } from "./claim-file.js";
import { Clock } from "./clock.js";
import { inStep, spawnCommand, StartFailure, whyNotSpawned, wrappingFor } from "./command.js";
import { Hold } from "./hold.js";
import { openOutputs, type Output } from "./output.js";
import { Tree } from "./tree.js";

/** What a command leaves running gets this long, in case it is ending anyway. */
const LINGER_MS = 100;
const GRACE_POLL_MS = 20;

export class KeptAttempt {
  private readonly result: KeeperResult;
  private tree: Tree | null = null;
  private hold: Hold | null = null;
  private pauseNumber = 0;
  private mainEnded = false;
  private killAtMs = Infinity;
  private readonly clock = new Clock({
    deadline: () => this.stop("deadline"),
    lapse: () => this.endPause(),
  });
  private killTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly request: KeeperRequest,
    private readonly claim: ClaimFile,
    startedAt: number,
  ) {
    this.result = {
      event: "ended",
      exitCode: null,
      signal: null,
      stoppedBy: null,
      failedStep: null,
      errno: null,
      startedAt,
      endedAt: startedAt,
      cpuUs: null,
      keeperCpuUs: 0,
      maxRssBytes: null,
      oomKills: null,
      oomLimitBytes: null,
      stdoutBytes: 0,
      stderrBytes: 0,
      outputLost: false,
    };
  }

  async complete(): Promise<KeeperResult> {
    const { request, claim, clock, result } = this;
    const ownCpuBefore = process.cpuUsage();
    let outputs: Output[] = [];
    try {
      outputs = inStep("spawn", () => openOutputs(request, claim));
      await this.runCommand(outputs);
    } catch (error) {
      if (!(error instanceof StartFailure)) throw error;
      result.failedStep = error.step;
      result.errno = error.errno;
    }
    clock.setDeadline(Infinity);
    await this.tree?.remove();
    this.endPause();
    for (const output of outputs) output.finish();
    if (request.cgroup !== null) {
      if (result.oomKills === null) Object.assign(result, readKernelKills(request.cgroup));
      removeCgroup(request.cgroup);
    }
    result.endedAt = Date.now();
    // The tree is gone, and its numbers may pass to strangers.
    this.tree = this.hold = null;
    clearTimeout(this.killTimer);
    const waitMs = shutdownWaitMs(result);
    // Timers run before signals are read, so one that came in time needs a further turn.
    if (waitMs > 0) await sleep(waitMs).then(() => nextTurn());
    const { user, system } = process.cpuUsage(ownCpuBefore);
    return {
      ...result,
      pausedMs: Math.round(clock.pausedMs) || undefined,
      keeperCpuUs: user + system,
      stdoutBytes: outputs[0]?.segments.totalBytes ?? 0,
      stderrBytes: outputs[1]?.segments.totalBytes ?? 0,
      outputLost: outputs.some((output) => output.segments.lost),
    };
  }

  stop(cause: NonNullable<KeeperResult["stoppedBy"]>, graceMs = this.request.graceMs): void {
    const { tree, result } = this;
    // A shutdown signals the command too, which may be why it has just failed.
    if (cause === "signal" && this.mainEnded && result.exitCode !== 0) result.stoppedBy ??= cause;
    if (tree === null) return;
    if (performance.now() + graceMs < this.killAtMs) {
      this.killAtMs = performance.now() + graceMs;
      clearTimeout(this.killTimer);
      this.killTimer = setTimeout(() => tree.signal("SIGKILL"), graceMs);
    }
    if (result.stoppedBy !== null || this.mainEnded) return;
    result.stoppedBy = cause;
    // What is to be killed at once stays paused, or it would grow meanwhile.
    if (graceMs === 0) return;
    this.endPause();
    // A suspended process could not act on SIGTERM alone.
    tree.signal("SIGTERM", "SIGCONT");
  }

  takeOrders(): void {
    const { order, pauseOrder } = this.claim.readOrders();
    if (order) this.stop("order", order.graceMs);
    const { hold } = this;
    if (!pauseOrder || hold === null) return;
    this.pauseNumber = pauseOrder.number;
    if (this.refusesPause) return this.recordHold();
    if (pauseOrder.leaseMs === 0) return this.endPause();
    this.clock.setLease(pauseOrder.leaseMs);
    if (!hold.isHeld) hold.begin(pauseOrder.pids);
    this.recordHold();
  }

  /** Slurm suspends a job with SIGTSTP to all its processes, and only later stops them. */
  setSuspended(isSuspended: boolean): void {
    if (this.hold === null) return;
    this.clock.setSuspended(isSuspended);
    this.result.suspendedMs = Math.round(this.clock.suspendedMs) || undefined;
    this.recordHold();
    // Slurm's SIGCONT wakes even the processes that are paused.
    this.hold.sweep();
  }

  private get refusesPause(): boolean {
    return this.killAtMs < Infinity || this.hold?.isRefused === true;
  }

  private endPause(): void {
    this.clock.setLease(0);
    this.hold?.end();
    this.recordHold();
  }

  private recordHold(): void {
    if (this.pauseNumber === 0) return;
    this.claim.recordHold({
      number: this.pauseNumber,
      pausedMs: Math.round(this.clock.pausedMs),
      countingSince: this.clock.countsPause ? Date.now() : null,
      state: this.hold?.isHeld ? "held" : this.refusesPause ? "refused" : "free",
    });
  }

  private async runCommand(outputs: Output[]): Promise<void> {
    const { request, result } = this;
    const { cgroup } = request;
    const reapedBeforeMs = reapedCpuMs();
    const outputFds = outputs.map((output) => output.writeFd);
    const { words, unmet } = wrappingFor(request.adjustments);
    if (unmet) result.surroundingsUnmet = true;
    const spawn = (): ChildProcess => spawnCommand(request, words, outputFds);
    const child = cgroup === null ? spawn() : spawnInside(cgroup, spawn);
    if (child.pid === undefined) throw await whyNotSpawned(child);

    const tree = (this.tree = new Tree(child.pid, cgroup?.path ?? null));
    this.hold = new Hold(tree, cgroup, () => this.endPause());
    const alreadyOver = cgroup && applySettings(cgroup);
    if (alreadyOver) {
      Object.assign(result, alreadyOver);
      tree.signal("SIGKILL");
    }
    const identity = identify(child.pid);
    if (identity !== null) this.claim.recordChild(identity);
    this.clock.setDeadline(request.timeoutMs ?? Infinity);

    const [exitCode, signal] = (await once(child, "exit")) as [
      number | null,
      NodeJS.Signals | null,
    ];
    this.mainEnded = true;
    result.exitCode = exitCode;
    result.signal = signal === null ? null : constants.signals[signal];
    const reapedMs = reapedCpuMs();
    if (reapedMs !== null) result.cpuUs = (reapedMs - (reapedBeforeMs ?? 0)) * 1000;
    if (result.stoppedBy === null) {
      this.killAtMs = performance.now() + LINGER_MS;
      this.endPause();
    }
    // During a stop the others keep their grace, as a shell dies sooner than what it started.
    while (performance.now() < this.killAtMs) {
      if (tree.members().length === 0) return;
      await sleep(GRACE_POLL_MS);
    }
    if (result.stoppedBy === null && tree.members().length > 0) result.leftRunning = true;
  }
}

function reapedCpuMs(): number | null {
  return readProcess(process.pid)?.reapedCpuMs ?? null;
}

/** native/watch.c has the same rule. */
const SHUTDOWN_WAIT_MS = 500;
const RUNTIME_PER_WAIT = 10;
const SHELL_SIGNAL_BASE = 128;

const { SIGTERM, SIGHUP, SIGKILL } = constants.signals;

/**
 * A shutdown signals processes one by one, so the keeper's turn may come after the command has
 * failed of it. This is how long a result waits for that.
 */
function shutdownWaitMs(result: KeeperResult): number {
  const { stoppedBy, failedStep, exitCode, signal, oomKills } = result;
  if (stoppedBy !== null || failedStep !== null || exitCode === 0 || oomKills) return 0;
  const number = signal ?? (exitCode ?? 0) - SHELL_SIGNAL_BASE;
  if ([SIGTERM, SIGHUP, SIGKILL].includes(number)) return SHUTDOWN_WAIT_MS;
  // Any status may come from a handler, but quick failures must stay quick.
  return Math.min(SHUTDOWN_WAIT_MS, (result.endedAt - result.startedAt) / RUNTIME_PER_WAIT);
}
