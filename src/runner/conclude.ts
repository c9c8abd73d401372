/** The slow ways in which an attempt's report is made. */
import { uptime } from "node:os";
import type { AttemptReport } from "../core/scheduler/attempt.js";
import { bootId, identify } from "../system/process-identity.js";
import { leftoversAt } from "./created-paths.js";
import { appendKillLine, killLineOf } from "./job-files.js";
import type { Claim } from "./keepers/claim.js";
import { outputHolds, writtenBytes } from "./kept-output.js";
import { pausesOf } from "./pauses.js";
import { clearRemains } from "./remains.js";
import { reportWithoutResult } from "./report.js";
import type { RunningAttempt } from "./running-attempt.js";

/** The report once the command's output has been added to or searched; null if it needs neither. */
export function finishReport(
  home: string,
  attempt: RunningAttempt,
  report: AttemptReport,
): Promise<AttemptReport> | null {
  const { jobErrorPath, machine } = attempt.terms;
  const killLine = jobErrorPath && killLineOf(report, machine?.name);
  if (killLine) return appendKillLine(jobErrorPath, killLine).then(() => report);
  return needsOutputSearch(attempt, report) ? searchOutput(home, attempt, report) : null;
}

/** Whether the report still depends on what the command wrote. */
function needsOutputSearch({ terms, meter }: RunningAttempt, report: AttemptReport): boolean {
  if (report.ending.kind !== "exited" || report.exitCode === 0) return false;
  return terms.oomPatterns.length > 0 || meter.selfSizing.starved(terms) !== undefined;
}

async function searchOutput(
  home: string,
  { id, terms, meter }: RunningAttempt,
  report: AttemptReport,
): Promise<AttemptReport> {
  const paths = [terms.stderrPath, terms.stdoutPath].filter((path) => path !== undefined);
  const files = [...paths.map((path) => ({ path })), ...(terms.jobFiles ?? [])];
  const holds = async (texts: string[]): Promise<boolean> =>
    texts.length > 0 && (await outputHolds(home, id, files, texts));
  if (await holds(terms.oomPatterns)) {
    return { ...report, ending: { kind: "out_of_memory", cause: "reported" } };
  }
  const starved = meter.selfSizing.starved(terms);
  return starved && (await holds([starved.sign])) ? { ...report, advice: starved.advice } : report;
}

/** Kills what can be found of an attempt whose keeper left no result, and reports it as lost. */
export async function concludeLost(
  home: string,
  attempt: RunningAttempt,
  claim: Claim,
): Promise<AttemptReport> {
  const { id, meter, keeperPid } = attempt;
  const sameBoot = claim.terms.boot === bootId();
  if (sameBoot) {
    const children = claim.child === null ? [] : [claim.child];
    // The C keeper leads the command's session; under the Node keeper the command does. Their
    // numbers are trusted only if the keeper was seen alive by this worker.
    const leaders = keeperPid === null ? [] : [claim.keeper, ...children];
    const sessions = leaders
      .filter(({ pid, start }) => (identify(pid)?.start ?? start) === start)
      .map(({ pid }) => pid);
    const known = [...children, ...meter.members, ...(claim.pauseNote?.members ?? [])];
    await clearRemains({ known, sessions }, claim.terms.cgroup);
  }
  const message = sameBoot ? "its keeper died" : "the machine restarted";
  const endedBy = Date.now() - (sameBoot ? 0 : Math.round(uptime() * 1000));
  return {
    ...reportWithoutResult(id, claim.startedAt, { kind: "lost", message }),
    leftovers: claim.terms.creating && leftoversAt(claim.terms.creating, claim.startedAt, endedBy),
    stdoutBytes: writtenBytes(home, id, "stdout"),
    stderrBytes: writtenBytes(home, id, "stderr"),
    pauses: pausesOf(attempt),
  };
}
