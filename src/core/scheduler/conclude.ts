/** What the end of an attempt means: its outcome, what it teaches, and whether the run goes on. */
import { filledNotice, withScratchUse } from "../inodes/scratch.js";
import { shapeOf, type MemoryTrace } from "../memory-trace.js";
import { CUT_SHORT } from "../reruns.js";
import { recordKill, recordSuccess, type JobHistory } from "../sizing/history.js";
import type { Outcome } from "../states.js";
import { readBatchJob } from "../tool-commands.js";
import { count, formatDuration, formatMib, MIB, SECOND_MS } from "../units.js";
import type { AttemptReport, MemoryKill, Room } from "./attempt.js";
import { reachableMib } from "./demand.js";
import { ceilingMib, inWholeCpus } from "./resources.js";
import { factsOf } from "./run-facts.js";
import type { Attempt, AttemptResult, Run, RunEnd, Spent } from "./run.js";
import { kindFor, kindOf, mayGrow } from "./worker-kind.js";

const TIMED_OUT = 124;
/** The exit status of a run that snug itself could not carry out. */
export const OWN_FAILURE = 125;
const OUT_OF_MEMORY = 137;
const SATURATED_SHARE = 0.9;
/** A pool's worker that is stopped sooner may not have got past its start. */
const WORKER_LEAST_MS = 10 * SECOND_MS;

const INPUT_LOST =
  "stopped, as snug run could not give it all of its piped input; --stdin - stores that first";

/** A run that is cancelled with this message starts again. Any later cancel replaces the message. */
export const RESTARTING = "it is being stopped, to start again";

/** How often a run starts again for each cause that is not its own failure. */
export const BUDGETS = { memoryKills: 10, displaced: 25, lost: 3, timeouts: 10 } as const;

export type FinalWord = Pick<RunEnd, "state" | "exitCode"> & Pick<Run, "message">;

export type Next = { floorMib: number } & (
  { kind: "again"; spent: Spent } | ({ kind: "end" } & FinalWord)
);

export interface Conclusion {
  result: AttemptResult;
  history: JobHistory;
  next: Next;
}

/** An attempt's end before the run's budgets and settings have their say. */
interface Finding {
  outcome: Outcome;
  status: number | null;
  message: string | null;
  /** The budget that another attempt would spend; null if another cannot help. */
  budget: keyof Spent | null;
  lesson?: { history: JobHistory; floorMib: number };
}

/** A report, with the attempt's memory over time as the scheduler heard of it. */
type Ended = AttemptReport & { course?: MemoryTrace };

/** `room` is that of the largest worker that could take the run. */
export function conclude(run: Run, attempt: Attempt, report: Ended, room: Room): Conclusion {
  const finding = find(run, attempt, report, room);
  if (finding.outcome === "failed") {
    const causes = [
      finding.message ?? filledNotice(report.scratch),
      report.advice,
      earlierKill(run, report),
    ];
    finding.message = causes.filter(Boolean).join("; ") || null;
  }
  const history = hasServed(run, report, finding.outcome)
    ? learnFrom(run, attempt, report)
    : (finding.lesson?.history ?? run.job.history);
  const peakMib = Math.ceil((report.usage.peakMemoryBytes ?? 0) / MIB);
  const reachedMib = Math.min(peakMib, run.spec.settings.rules.memory.max ?? Infinity);
  const grew = mayGrow(run) && reachedMib > attempt.grant.memoryMib;
  return {
    result: {
      outcome: finding.outcome,
      exitCode: report.exitCode,
      signal: report.signal,
      message: [finding.message, report.warning].filter(Boolean).join("; ") || null,
      endedAt: report.endedAt,
      usage: report.usage,
      grownToMib: grew ? peakMib : null,
      stdoutBytes: report.stdoutBytes,
      stderrBytes: report.stderrBytes,
      outputLost: report.outputLost,
      pauses: report.pauses,
      notices: report.notices,
      leftovers: finding.outcome === "succeeded" ? undefined : report.leftovers,
      scratch: report.scratch,
    },
    history: withInodes(history, report, finding.outcome),
    next: decide(run, finding, report),
  };
}

function find(run: Run, attempt: Attempt, report: Ended, room: Room): Finding {
  const { ending } = report;
  const status = report.signal === null ? report.exitCode : 128 + report.signal;
  switch (ending.kind) {
    case "exited": {
      if (status !== 0) return { outcome: "failed", status, message: null, budget: "failures" };
      const lesson = { history: learnFrom(run, attempt, report), floorMib: run.floorMib };
      return { outcome: "succeeded", status, message: null, budget: null, lesson };
    }
    case "not_started":
      return { outcome: "failed", status, message: ending.message, budget: null };
    case "input_lost":
      return { outcome: "failed", status: OWN_FAILURE, message: INPUT_LOST, budget: null };
    case "worker_fault":
      return { ...lost(ending.message), budget: "displaced" };
    case "timed_out":
      return findTimeout(run, ending.limitMs ?? run.spec.settings.timeoutMs ?? 0, report, room);
    case "out_of_memory":
      return findMemoryKill(run, attempt, report, ending.cause, room);
    case "stopped":
      return run.stage.kind === "cancelling"
        ? { outcome: "cancelled", status, message: null, budget: null }
        : lost("its keeper was told to stop by something other than snug");
    case "lost":
      return lost(ending.message);
  }
}

/** A pool's worker, such as dask's, never succeeds: it does its work, and is then stopped. */
function hasServed(run: Run, report: AttemptReport, outcome: Outcome): boolean {
  const { startedAt, endedAt, usage } = report;
  if (!["cancelled", "timed_out"].includes(outcome) || usage.peakMemoryBytes === null) return false;
  return endedAt - startedAt >= WORKER_LEAST_MS && readBatchJob(run.argv)?.label.isWorker === true;
}

/** A command may fail on what it had half written when it was killed. */
function earlierKill(run: Run, { ending }: AttemptReport): string | null {
  const killed = run.attempts.findLast(({ result }) => result && CUT_SHORT[result.outcome]);
  if (ending.kind !== "exited" || !killed?.result) return null;
  const what = `attempt ${killed.id.number} was ${CUT_SHORT[killed.result.outcome]}`;
  const remedy = run.files?.creates ? "" : "; --creates PATH removes them before a rerun";
  return `${what}, and may have left unfinished files${remedy}`;
}

function findTimeout(run: Run, limitMs: number, { advice }: AttemptReport, room: Room): Finding {
  const { settings } = run.spec;
  const mayRaise = kindFor(settings).mayRaiseTimeLimit(settings, limitMs, room);
  const remedy = advice === undefined || mayRaise ? "" : `; ${advice}`;
  const message = `timed out after ${formatDuration(limitMs)}${remedy}`;
  const budget = mayRaise ? "timeouts" : "failures";
  return { outcome: "timed_out", status: TIMED_OUT, message, budget };
}

function withInodes(history: JobHistory, { scratch }: AttemptReport, outcome: Outcome): JobHistory {
  if (scratch === undefined) return history;
  const before = history.inodeLessons ?? [];
  const inodeLessons = withScratchUse(before, scratch, outcome === "succeeded");
  return inodeLessons === before ? history : { ...history, inodeLessons };
}

function lost(message: string): Finding {
  return { outcome: "lost", status: OWN_FAILURE, message, budget: "lost" };
}

/** Rounded times can make a very short run look parallel. Its peak allows for that, so it is the cap. */
function meanCpusOf({ cpuMs, peakCpus }: AttemptReport["usage"], runtimeMs: number): number | null {
  return cpuMs === null ? null : Math.min(cpuMs / Math.max(1, runtimeMs), peakCpus ?? Infinity);
}

function learnFrom(run: Run, attempt: Attempt, report: Ended): JobHistory {
  const { usage } = report;
  const stoppedMs = (report.suspendedMs ?? 0) + (report.pauses?.totalMs ?? 0);
  const runtimeMs = Math.max(0, report.endedAt - report.startedAt - stoppedMs);
  const { cpus } = inWholeCpus(attempt.grant);
  const meanCpus = meanCpusOf(usage, runtimeMs);
  // A run that was held to its CPUs and used them all may have wanted more, and never less.
  const { holdsToGrant } = kindFor(run.spec.settings, run.choice);
  const saturated = holdsToGrant && (usage.peakCpus ?? 0) >= cpus * SATURATED_SHARE;
  // Spreading the facts would take longer than the rest of this.
  const { inputBytes, amounts, line } = factsOf(run);
  return recordSuccess(run.job.history, {
    inputBytes,
    amounts,
    line,
    runId: run.id,
    peakMemoryBytes: usage.peakMemoryBytes,
    peakMappedBytes: usage.peakMappedBytes,
    peakCpus: saturated ? Math.max(cpus, usage.peakCpus ?? 0) : usage.peakCpus,
    meanCpus: saturated ? Math.max(cpus, meanCpus ?? 0) : meanCpus,
    // How long a run went on before it was stopped says nothing of the next.
    runtimeMs: report.ending.kind === "exited" ? runtimeMs : null,
    grantedMemoryMib: attempt.grant.memoryMib,
    grantedCpus: cpus,
    shapeMib: report.course && shapeOf(report.course, runtimeMs),
    doubtful: usage.doubt !== null,
  });
}

function findMemoryKill(
  run: Run,
  attempt: Attempt,
  report: AttemptReport,
  cause: MemoryKill,
  room: Room,
): Finding {
  const { settings } = run.spec;
  const { memory, policy, coversMapped } = settings.rules;
  const grantedMib = attempt.grant.memoryMib;
  const seenBytes = report.usage.peakMemoryBytes;
  const seenMib = Math.ceil((seenBytes ?? 0) / MIB);
  const killed = { outcome: "out_of_memory", status: OUT_OF_MEMORY } as const;
  const budget = cause === "shortage" ? "displaced" : "memoryKills";
  const short = cause === "shortage" || cause === "shortage_alone";
  // A cgroup stops an attempt at its grant when nothing more is free. That one wanted more.
  if (short && (seenBytes ?? 0) < grantedMib * MIB) {
    const message = `killed within its grant when ${attempt.worker} ran out of memory`;
    return { ...killed, message, budget };
  }

  const lesson = recordKill(run.job.history, {
    ...factsOf(run),
    runId: run.id,
    policy,
    grantedMemoryMib: grantedMib,
    seenBytes: seenBytes && seenBytes + ((coversMapped && report.usage.peakMappedBytes) || 0),
    earlierKills: run.spent.memoryKills,
    capMib: Math.min(memory.max ?? Infinity, ceilingMib(room)),
    declaredMemory: memory,
  });
  const used = seenMib > grantedMib ? ` at ${formatMib(seenMib)}` : "";
  const what = `out of memory${used} with ${formatMib(grantedMib)} granted`;
  if (cause === "shortage") {
    return { ...killed, message: `${what}, when ${attempt.worker} ran short`, budget, lesson };
  }
  const ceiling = ceilingReached(run, grantedMib, cause, room);
  // A program that takes whatever the machine has is not helped by more.
  const message = what + (report.advice === undefined ? (ceiling ?? "") : `; ${report.advice}`);
  return { ...killed, message, budget: ceiling === null ? budget : null, lesson };
}

/** Why more memory cannot be given, as the end of a sentence; null if it can. */
function ceilingReached(
  run: Run,
  grantedMib: number,
  cause: MemoryKill,
  room: Room,
): string | null {
  const { max } = run.spec.settings.rules.memory;
  const passedMaximum = cause === "limit" && mayGrow(run);
  if (max !== null && (passedMaximum || grantedMib >= max)) {
    return `; its declared maximum is ${formatMib(max)}, so raise --memory`;
  }
  if (grantedMib < reachableMib(room)) return null;
  if (run.spec.settings.slurm?.limits?.some(({ memoryMib }) => memoryMib === grantedMib)) {
    return "; its QOS or account allows one job no more, so give another --qos or --account";
  }
  return `, the ceiling of the ${kindOf(room).largestName}; it needs a machine with more`;
}

function decide(run: Run, finding: Finding, report: AttemptReport): Next {
  const floorMib = finding.lesson?.floorMib ?? run.floorMib;
  const end = { kind: "end", floorMib, exitCode: finding.status } as const;
  if (run.message === RESTARTING) return { kind: "again", floorMib, spent: run.spent };
  if (finding.outcome === "succeeded") return { ...end, state: "succeeded", message: null };
  if (run.stage.kind === "cancelling") return { ...end, state: "cancelled", message: run.message };

  const { budget } = finding;
  const wanted = budget !== null && (budget !== "failures" || run.spec.settings.retries > 0);
  if (!wanted) return { ...end, state: "failed", message: finding.message };
  const refusal = whyNotAgain(run, budget, report);
  if (refusal === null) {
    return { kind: "again", floorMib, spent: { ...run.spent, [budget]: run.spent[budget] + 1 } };
  }
  const message = finding.message === null ? refusal : `${finding.message}; ${refusal}`;
  return { ...end, state: "failed", message };
}

function whyNotAgain(run: Run, budget: keyof Spent, report: AttemptReport): string | null {
  const { rerun, retries, output } = run.spec.settings;
  if (!rerun && report.ending.kind !== "worker_fault")
    return "not started again, because of --no-rerun";
  if (output === "piped" && report.stdoutBytes > 0) {
    return "not started again, because its output had already been sent; --hold allows retries";
  }
  const allowed = budget === "failures" ? retries : BUDGETS[budget];
  return run.spent[budget] < allowed
    ? null
    : `gave up after ${count(run.attempts.length, "attempt")}`;
}
