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
import { inStep, spawnCommand, StartFailure, whyNotSpawned, wrappingFor } from "./command.js";
import { openOutputs, type Output } from "./output.js";
import { Tree } from "./tree.js";

/** `setTimeout` fires at once when given more than about 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** What a command leaves running gets this long, in case it is ending anyway. */
const LINGER_MS = 100;
const GRACE_POLL_MS = 20;

export class KeptAttempt {
  private readonly result: KeeperResult;
  private tree: Tree | null = null;
  private mainEnded = false;
  private killAtMs = Infinity;
  private deadlineAtMs = Infinity;
  private suspendedAtMs: number | null = null;
  private deadlineTimer: NodeJS.Timeout | undefined;
  private killTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly request: KeeperRequest,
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

  async complete(claim: ClaimFile): Promise<KeeperResult> {
    const { request, result } = this;
    const ownCpuBefore = process.cpuUsage();
    let outputs: Output[] = [];
    try {
      outputs = inStep("spawn", () => openOutputs(request, claim));
      await this.runCommand(outputs, claim);
    } catch (error) {
      if (!(error instanceof StartFailure)) throw error;
      result.failedStep = error.step;
      result.errno = error.errno;
    }
    clearTimeout(this.deadlineTimer);
    await this.tree?.remove();
    for (const output of outputs) output.finish();
    if (request.cgroup !== null) {
      if (result.oomKills === null) Object.assign(result, readKernelKills(request.cgroup));
      removeCgroup(request.cgroup);
    }
    result.endedAt = Date.now();
    // The tree is gone, and its numbers may pass to strangers.
    this.tree = null;
    clearTimeout(this.killTimer);
    const waitMs = shutdownWaitMs(result);
    // Timers run before signals are read, so one that came in time needs a further turn.
    if (waitMs > 0) await sleep(waitMs).then(() => nextTurn());
    const { user, system } = process.cpuUsage(ownCpuBefore);
    return {
      ...result,
      keeperCpuUs: user + system,
      stdoutBytes: outputs[0]?.segments.totalBytes ?? 0,
      stderrBytes: outputs[1]?.segments.totalBytes ?? 0,
      outputLost: outputs.some((output) => output.segments.lost),
    };
  }

  stop(cause: NonNullable<KeeperResult["stoppedBy"]>, graceMs: number): void {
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
    // A suspended process could not act on SIGTERM alone.
    if (graceMs > 0) tree.signal("SIGTERM", "SIGCONT");
  }

  /** Slurm suspends a job with SIGTSTP to all its processes, and only later stops them. */
  suspend(): void {
    this.suspendedAtMs ??= performance.now();
    clearTimeout(this.deadlineTimer);
  }

  resume(): void {
    if (this.suspendedAtMs === null || this.tree === null) return;
    const suspendedMs = Math.round(performance.now() - this.suspendedAtMs);
    this.suspendedAtMs = null;
    this.result.suspendedMs = (this.result.suspendedMs ?? 0) + suspendedMs;
    this.stopAt(this.deadlineAtMs + suspendedMs);
  }

  private async runCommand(outputs: Output[], claim: ClaimFile): Promise<void> {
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
    const alreadyOver = cgroup && applySettings(cgroup);
    if (alreadyOver) {
      Object.assign(result, alreadyOver);
      tree.signal("SIGKILL");
    }
    const identity = identify(child.pid);
    if (identity !== null) claim.recordChild(identity);
    if (request.timeoutMs !== null) this.stopAt(performance.now() + request.timeoutMs);

    const [exitCode, signal] = (await once(child, "exit")) as [
      number | null,
      NodeJS.Signals | null,
    ];
    this.mainEnded = true;
    result.exitCode = exitCode;
    result.signal = signal === null ? null : constants.signals[signal];
    const reapedMs = reapedCpuMs();
    if (reapedMs !== null) result.cpuUs = (reapedMs - (reapedBeforeMs ?? 0)) * 1000;
    if (result.stoppedBy === null) this.killAtMs = performance.now() + LINGER_MS;
    // During a stop the others keep their grace, as a shell dies sooner than what it started.
    while (performance.now() < this.killAtMs) {
      if (tree.members().length === 0) return;
      await sleep(GRACE_POLL_MS);
    }
    if (result.stoppedBy === null && tree.members().length > 0) result.leftRunning = true;
  }

  private stopAt(deadlineAtMs: number): void {
    this.deadlineAtMs = deadlineAtMs;
    if (deadlineAtMs === Infinity) return;
    const delayMs = deadlineAtMs - performance.now();
    const stepMs = Math.min(delayMs, LONGEST_TIMER_MS);
    this.deadlineTimer = setTimeout(() => {
      if (stepMs < delayMs) this.stopAt(deadlineAtMs);
      else this.stop("deadline", this.request.graceMs);
    }, stepMs);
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
