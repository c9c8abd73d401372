/** Turns what a keeper and the samples say into an attempt's report. */
import { constants, cpus as hostCpus, hostname } from "node:os";
import { basename } from "node:path";
import { getSystemErrorMap } from "node:util";
import {
  unfinishedReport,
  type AttemptId,
  type AttemptReport,
  type Ending,
  type Usage,
} from "../core/scheduler/attempt.js";
import { MIB } from "../core/units.js";
import { leftoversAt } from "./created-paths.js";
import { gpuWarning } from "./gpu-watch.js";
import type { Terms } from "./keepers/claim.js";
import type { FailedStep, KeeperResult } from "./keepers/protocol.js";
import { isDaemonClient } from "./measure/daemons.js";
import { TICK_MS } from "./measure/proc.js";
import { pausesOf } from "./pauses.js";
import type { RunningAttempt } from "./running-attempt.js";

const SNUG_FAILED = 125;
const CANNOT_EXECUTE = 126;
const NOT_FOUND = 127;

/** The steps of a launch that would fail for any command. */
const WORKER_STEPS: FailedStep[] = ["cgroup", "spawn"];

const UNMET_NOTICE = "could not set all of a command's niceness, limits and CPUs";

const LEFT_RUNNING_NOTICE =
  "a command ended before processes that it had started, so those were killed; it should wait for them";

const SUSPENDED_NOTICE =
  "a command was suspended for a time, which counts neither towards its timeout nor as its runtime";

let hostCpuCount: number | undefined;

export function reportResult(attempt: RunningAttempt, result: KeeperResult): AttemptReport {
  const { id, terms } = attempt;
  const { startedAt, endedAt, stdoutBytes, stderrBytes, outputLost } = result;
  if (result.failedStep !== null) {
    const { status, message } = explainFailure(result.failedStep, result.errno ?? 0, terms);
    const kind = WORKER_STEPS.includes(result.failedStep) ? "worker_fault" : "not_started";
    const report = reportWithoutResult(id, startedAt, { kind, message });
    return { ...report, exitCode: status, endedAt, advice: terms.bashHint };
  }
  const ending = endingOf(attempt, result);
  const lost = ending.kind === "lost";
  attempt.pauseLog?.correctTotal(result.pausedMs ?? 0);
  return {
    id,
    ending,
    exitCode: lost ? null : result.exitCode,
    signal: lost ? null : result.signal,
    startedAt,
    endedAt,
    usage: usageOf(attempt, result),
    stdoutBytes,
    stderrBytes,
    outputLost,
    warning: gpuWarning(attempt),
    advice: adviceOf(attempt, ending, result),
    leftovers: terms.creating && leftoversAt(terms.creating, startedAt, endedAt),
    notices: noticesOf(terms, result),
    suspendedMs: result.suspendedMs,
    pauses: pausesOf(attempt),
  };
}

/** For an attempt that no keeper saw to its end. */
export function reportWithoutResult(
  id: AttemptId,
  startedAt: number,
  ending: Ending,
): AttemptReport {
  const exitCode = ending.kind === "not_started" ? SNUG_FAILED : null;
  return { ...unfinishedReport({ id, startedAt }, ending, Date.now()), exitCode };
}

export function describeErrno(errno: number): string {
  return getSystemErrorMap().get(-errno)?.[1] ?? `error ${errno}`;
}

function endingOf({ terms, order, hadCompany }: RunningAttempt, result: KeeperResult): Ending {
  if (result.stoppedBy !== null && order?.cause) {
    return { kind: "out_of_memory", cause: order.cause };
  }
  if ((result.oomKills ?? 0) > 0) {
    // The kernel rounds a limit down to whole pages.
    const atOwnLimit =
      terms.limitMib !== null && (result.oomLimitBytes ?? 0) > (terms.limitMib - 1) * MIB;
    const shortage = hadCompany ? "shortage" : "shortage_alone";
    return { kind: "out_of_memory", cause: atOwnLimit ? "limit" : shortage };
  }
  switch (result.stoppedBy) {
    case "input":
      return { kind: "input_lost" };
    case "deadline":
      return { kind: "timed_out" };
    case "order":
      return { kind: "stopped" };
    case "signal":
      if (order !== null) return { kind: "stopped" };
      return { kind: "lost", message: "its keeper was terminated from outside, as at a shutdown" };
    case null: {
      const listed = result.exitCode !== null && terms.oomExitCodes.includes(result.exitCode);
      return listed ? { kind: "out_of_memory", cause: "reported" } : { kind: "exited" };
    }
  }
}

function noticesOf({ notices, machine }: Terms, result: KeeperResult): string[] | undefined {
  if (result.surroundingsUnmet)
    notices = [...(notices ?? []), `${machine?.name ?? hostname()} ${UNMET_NOTICE}`];
  if (result.leftRunning) notices = [...(notices ?? []), LEFT_RUNNING_NOTICE];
  if (result.suspendedMs) notices = [...(notices ?? []), SUSPENDED_NOTICE];
  return notices;
}

function adviceOf(
  { terms, meter }: RunningAttempt,
  ending: Ending,
  result: KeeperResult,
): string | undefined {
  if (ending.kind === "exited" && result.exitCode) return terms.bashHint;
  return ending.kind === "out_of_memory" ? meter.selfSizing.advice(terms) : undefined;
}

function usageOf(attempt: RunningAttempt, result: KeeperResult): Usage {
  const { meter, order, terms } = attempt;
  if (result.maxRssBytes !== null) meter.ended(result.maxRssBytes, result.pageFaults ?? Infinity);
  const peakBytes = Math.max(
    meter.peakBytes ?? 0,
    order?.peakBytes ?? 0,
    result.oomLimitBytes ?? 0,
  );
  const cpuMs = result.cpuUs === null ? null : Math.max(result.cpuUs / 1000, meter.cpuMs);
  return {
    peakMemoryBytes: peakBytes > 0 ? peakBytes : null,
    peakMappedBytes: meter.mappedBytes,
    peakCpus: cpuMs === null ? null : peakCpusOf(attempt, result, cpuMs),
    cpuMs: cpuMs === null ? null : Math.round(cpuMs),
    measuredBy: terms.measuredBy,
    doubt: doubtOf(attempt, result),
  };
}

function peakCpusOf({ meter, terms }: RunningAttempt, result: KeeperResult, cpuMs: number): number {
  // Rounding must not make a short command look parallel. The Node keeper has only two tick counts.
  const roundingMs = result.maxRssBytes === null ? 2 * TICK_MS : 1;
  const runtimeMs = result.endedAt - result.startedAt - (result.pausedMs ?? 0);
  const meanCpus = cpuMs / (Math.max(0, runtimeMs) + roundingMs);
  hostCpuCount ??= hostCpus().length || Infinity;
  const cpus = Math.min(
    terms.machine?.cpus ?? hostCpuCount,
    Math.max(meanCpus, meter.peakCpus ?? 0),
  );
  return Math.round(cpus * 100) / 100;
}

function doubtOf({ meter, terms }: RunningAttempt, result: KeeperResult): Usage["doubt"] {
  const clients = [...meter.daemonClients, basename(terms.program)].filter(isDaemonClient);
  if (clients.some((name) => name !== terms.measuredClient)) return "daemon";
  // Without the kernel's mark at its end, growth after the last sample is unseen.
  const endUnseen = result.maxRssBytes === null && meter.grewBytes > 4 * MIB;
  return meter.hasGap(result.suspendedMs) || endUnseen ? "gap" : null;
}

function explainFailure(
  step: FailedStep,
  errno: number,
  { program, cwd, stdinPath, stdoutPath, stderrPath }: Terms,
): { status: number; message: string } {
  const cause = describeErrno(errno);
  switch (step) {
    case "cwd":
      return { status: SNUG_FAILED, message: `cannot enter the directory ${cwd}: ${cause}` };
    case "stdin":
      return { status: SNUG_FAILED, message: `cannot read the input file ${stdinPath}: ${cause}` };
    case "stdout":
      return {
        status: SNUG_FAILED,
        message: `cannot write the output file ${stdoutPath}: ${cause}`,
      };
    case "stderr":
      return {
        status: SNUG_FAILED,
        message: `cannot write the output file ${stderrPath}: ${cause}`,
      };
    case "input":
      return { status: SNUG_FAILED, message: "the snug run that had its input has gone" };
    case "terminal":
      return { status: SNUG_FAILED, message: `cannot open a terminal for the command: ${cause}` };
    case "cgroup":
      return { status: SNUG_FAILED, message: `cannot set up a cgroup for the command: ${cause}` };
    case "spawn":
      return { status: SNUG_FAILED, message: `cannot start a process: ${cause}` };
    case "interpreter":
      return { status: CANNOT_EXECUTE, message: `${program}: its interpreter was not found` };
    case "exec":
      return explainExecFailure(errno, program);
  }
}

function explainExecFailure(errno: number, program: string): { status: number; message: string } {
  if (errno === constants.errno.ENOENT && !program.includes("/")) {
    return { status: NOT_FOUND, message: `${program}: command not found` };
  }
  const advice =
    errno === constants.errno.E2BIG ? " (at most 128 KB each); pass long text in a file" : "";
  return {
    status: errno === constants.errno.ENOENT ? NOT_FOUND : CANNOT_EXECUTE,
    message: `${program}: ${describeErrno(errno)}${advice}`,
  };
}
