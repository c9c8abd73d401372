/** How a plan and its phases stand, in words. */
import { DEFAULT_PLAN_WAIT_MS } from "../api/defaults.js";
import type { PhaseView } from "../api/plans.js";
import { shellQuote } from "../core/command-text.js";
import { safeText } from "../core/safe-text.js";

type Steps = Pick<PhaseView, "steps" | "finished_steps">;

/** What `snug plan run` was given. A resumption must repeat it, or it builds every step again. */
export interface PlanCall {
  /** The folder that it was called in, unless the reader is there. It decides the project. */
  cwd?: string;
  place: string;
  command?: string;
  hostProof?: string;
  executor?: string;
  /** In milliseconds. */
  wait: number;
}

export const PLAN_UNFINISHED = "the plan is unfinished; mend any cause, and resume it with";

/** The run of a phase behind a failure is cancelled, though nobody stopped that phase. */
export function phaseStateText(phase: Steps & Pick<PhaseView, "run">): string {
  const { run, finished_steps: finished } = phase;
  if (run === null) return finished === phase.steps ? "succeeded" : "no run kept";
  if (run.paused_by_hand) return run.state === "waiting" ? "held" : "paused";
  if (run.state !== "cancelled" || run.started) return run.state;
  return finished ? "not resumed" : "not started";
}

export function keptHomeText(phase: string, path: string, host: string): string {
  return `${phase}: its private home is kept, as it may hold an install: ${path} on ${host}`;
}

/** `2 of 5`. */
export function stepsText({ steps, finished_steps: finished }: Steps): string {
  return `${finished ?? "?"} of ${steps}`;
}

export function resumeCommand({
  cwd,
  place,
  command,
  hostProof,
  executor,
  wait,
}: PlanCall): string {
  const words = ["snug", "plan", "run", place];
  if (command !== undefined) words.push("--command", command);
  if (hostProof !== undefined) words.push("--host-proof", hostProof);
  if (executor !== undefined) words.push("--executor", executor);
  if (wait !== DEFAULT_PLAN_WAIT_MS) words.push("--wait", `${wait / 1000}s`);
  return (cwd === undefined ? "" : `cd ${pastable(cwd)} && `) + words.map(pastable).join(" ");
}

/** Both faces spell out a line break or a tab, and only `$'…'` turns that back into one. */
function pastable(word: string): string {
  if (safeText(word) === word) return shellQuote(word);
  return `$'${safeText(word.replace(/['\\]/g, "\\$&"))}'`;
}
