/** The facts of a run and of its attempts. Null is unknown, and users' text is not yet made safe. */
import type { AttemptView, RunState, RunView } from "../api/views.js";
import { commandLineOf, shellQuote } from "../core/command-text.js";
import { briefPausesText, pausesText } from "../core/pause-text.js";
import { rerunText } from "../core/reruns.js";
import { amountParts, FILES } from "../core/sizing/facts.js";
import { askedMemoryText } from "../core/sizing/guess.js";
import { LEARNING_OFF, NOTHING_LEARNED } from "../core/sizing/resolve.js";
import { typedCommand } from "../core/tool-commands.js";
import { count, formatBytes, formatDuration, formatMib, MIB } from "../core/units.js";

/** People tell a held run from one that waits its turn, and a paused run from one that works. */
export type ShownState = RunState | "held" | "paused";

const FAILURE_WORDS: Partial<Record<string, string>> = {
  out_of_memory: "memory",
  timed_out: "timeout",
  lost: "lost",
};

export function shownState(run: RunView): ShownState {
  if (run.state === "waiting" && (run.paused_by_hand || run.blocked_by === "hold")) return "held";
  const isPaused = run.paused_by_hand || run.attempts.at(-1)?.pauses?.is_paused === true;
  return run.state === "running" && isPaused ? "paused" : run.state;
}

/** `failed (memory), killed and rerun`, `paused by hand`, `paused now for run 7`. */
export function stateText(run: RunView): string {
  const state = shownState(run);
  const rerun = rerunText(run, { isBrief: true });
  const pauses = briefPausesText(run);
  if (state === "paused") return listed(run.paused_by_hand ? "paused by hand" : pauses, rerun);
  const cause = state === "failed" ? failureWord(run) : null;
  return listed(cause === null ? state : `${state} (${cause})`, rerun, pauses);
}

/** What `stateText` says after `shownState`, for where that word stands apart. It may be empty. */
export function stateRemark(run: RunView): string {
  return stateText(run).replace(/^\w+,? ?/, "");
}

function failureWord(run: RunView): string | number | null {
  const last = run.attempts.at(-1);
  return FAILURE_WORDS[last?.outcome ?? ""] ?? last?.signal ?? run.exit_code;
}

/** `3`, `139 (SIGSEGV)`, `137 (out of memory)`. */
export function exitStatusText(run: RunView): string | null {
  if (run.exit_code === null) return null;
  const last = run.attempts.at(-1);
  // snug chooses the status of an attempt that it ended at a limit, whichever signal that took.
  const isAtLimit = last?.outcome === "out_of_memory" || last?.outcome === "timed_out";
  const cause = isAtLimit ? outcomeText(last) : last?.signal;
  return cause ? `${run.exit_code} (${cause})` : String(run.exit_code);
}

/** `running`, `out of memory`, `failed (3)`, `failed (SIGSEGV)`. */
export function outcomeText({ outcome, signal, exit_code, pauses }: AttemptView): string {
  if (outcome === null) return pauses?.is_paused ? "paused" : "running";
  const cause = outcome === "failed" ? (signal ?? exit_code) : null;
  return outcome.replaceAll("_", " ") + (cause === null ? "" : ` (${cause})`);
}

/** How long an attempt ran, or has run so far, without its pauses. */
export function elapsedMs(attempt: AttemptView, nowMs = Date.now()): number | null {
  if (attempt.outcome !== null) return attempt.runtime_ms;
  return Math.max(0, nowMs - Date.parse(attempt.started_at) - (attempt.pauses?.total_ms ?? 0));
}

export function elapsedText(attempt: AttemptView | undefined, nowMs = Date.now()): string | null {
  const ms = attempt === undefined ? null : elapsedMs(attempt, nowMs);
  return ms === null ? null : formatDuration(ms);
}

/** What an attempt uses now while it runs, and afterwards its peak. */
export function usedBytes(attempt: AttemptView): number | null {
  return attempt.outcome === null ? attempt.memory_bytes : attempt.peak_memory_bytes;
}

/** The same for CPUs. */
export function usedCpus(attempt: AttemptView): number | null {
  return attempt.outcome === null ? attempt.used_cpus : attempt.peak_cpus;
}

/** Whether it uses or used more than its grant, and was allowed to, as the grant was a guess. */
export function hasGrown(attempt: AttemptView, run: RunView): boolean {
  if (attempt.outcome !== null) return attempt.grown_to_mib !== null;
  return isOverGrant(attempt) && run.memory.startsWith("auto") && attempt.slurm_job === null;
}

function isOverGrant(attempt: AttemptView): boolean {
  return (usedBytes(attempt) ?? 0) > attempt.granted_memory_mib * MIB;
}

/** `120 MB of 256 MB`, `508 MB, past a 256 MB guess`, `260 MB, over 256 MB`, `256 MB granted`. */
export function memoryText(attempt: AttemptView, run: RunView): string {
  const bytes = usedBytes(attempt);
  const grant = formatMib(attempt.granted_memory_mib);
  if (bytes === null) return `${grant} granted`;
  const used = formatBytes(bytes);
  if (!isOverGrant(attempt)) return `${used} of ${grant}`;
  return hasGrown(attempt, run) ? `${used}, past a ${grant} guess` : `${used}, over ${grant}`;
}

/** Explains the guess that `memoryText` mentions, where there is room for a sentence. */
export function growthText(attempt: AttemptView, run: RunView): string | null {
  if (!hasGrown(attempt, run)) return null;
  const grant = formatMib(attempt.granted_memory_mib);
  return `its grant of ${grant} was only a guess, so it could grow into free memory`;
}

/** `1.9 of 2`, or `2 granted`. */
export function cpusText(attempt: AttemptView): string {
  const used = usedCpus(attempt);
  if (used === null) return `${attempt.cpu_share} granted`;
  return `${cpusUsedText(used)} of ${attempt.cpu_share}`;
}

export function cpusUsedText(cpus: number): string {
  return String(Number(cpus.toFixed(1)));
}

/** All that there is to say of an attempt beyond its figures, as clauses. */
export function attemptNotes(attempt: AttemptView, run: RunView): string[] {
  const notes = [
    attempt.slurm_job && `Slurm job ${attempt.slurm_job.id} on ${attempt.slurm_job.node}`,
    attempt.message === run.message ? null : attempt.message,
    ...attempt.notices,
    growthText(attempt, run),
    attempt.pauses && pausesText(attempt.pauses),
    mappedText(attempt),
    doubtText(attempt),
    scratchText(attempt),
  ];
  return notes.filter((note) => note !== null);
}

export function mappedText(attempt: AttemptView, leastBytes = 0): string | null {
  const bytes = attempt.peak_mapped_bytes;
  if (bytes === null || bytes < leastBytes) return null;
  return `${formatBytes(bytes)} of mapped files besides`;
}

export function doubtText({ measurement_doubt: doubt }: AttemptView): string | null {
  if (doubt === null) return null;
  const cause =
    doubt === "gap" ? "its samples have a gap" : "a daemon or another node did the work";
  return `the peak may be too low, as ${cause}`;
}

function scratchText(attempt: AttemptView): string | null {
  if (attempt.peak_inodes === null) return null;
  const peak = `its scratch peaked at ${count(attempt.peak_inodes, "inode")}`;
  if (attempt.scratch_domain === null) return peak;
  return `${peak}, of ${attempt.reserved_inodes} reserved in domain ${attempt.scratch_domain}`;
}

/** What the run declared: `memory auto, cpus 2`. */
export function askedText(run: RunView): string {
  const gpus = run.gpus > 0 ? `gpus ${run.gpus}` : null;
  return listed(`memory ${askedMemoryText(run)}`, `cpus ${run.cpus}`, gpus);
}

/** Where the request of its latest attempt came from. */
export function requestSourceText(run: RunView): string | null {
  const scope = run.memory.startsWith("auto") ? "" : "for its CPUs, ";
  if (run.request_source === "default") {
    return `${scope}a default: ${run.learn ? NOTHING_LEARNED : LEARNING_OFF}`;
  }
  if (run.request_source !== "learned") return run.request_source;
  const origin = run.request_runs ? count(run.request_runs, "run") : "an out-of-memory kill";
  return `${scope}learned from ${origin}, ${run.sizing}`;
}

/**
 * The command as typed, with any folder and input that tell it from the rest of its batch:
 * `(cd repos/a && git pull)`, `wc -c <a.txt`. `shortenAll` fits a list of these to a width.
 */
export function commandOf({ command, own_cwd: cwd, own_stdin_file: stdin }: RunView): string {
  let line = typedCommand(command);
  if (stdin) {
    const isShellText = typeof commandLineOf(command) === "string";
    line = `${isShellText ? `(${line})` : line} <${shellQuote(stdin)}`;
  }
  return cwd ? `(cd ${shellQuote(cwd)} && ${line})` : line;
}

export function lostOutputNotice(id: number): string {
  return `some output of run ${id} is lost, as it could not be stored; is snug's disk full?`;
}

export function goneOutputNotice(id: number, stream: string): string {
  return `run ${id} wrote to ${stream}, but that is gone from the server's logs folder`;
}

export function onEndText({ on_end: argv }: RunView): string | null {
  return argv === null ? null : typedCommand(argv);
}

function listed(...parts: (string | null)[]): string {
  return parts.filter((part) => part !== null).join(", ");
}

/** `1.2 GB at --reads, 3 KB at #1; 1.2 GB in all`. Null if its command named no file. */
export function foundFilesText({ found_bytes: found }: RunView): string | null {
  const { [FILES]: total, ...files } = found;
  const sizes = Object.entries(files).map(
    ([name, bytes]) => `${formatBytes(bytes)} at ${amountParts(name).place}`,
  );
  return sizes.join(", ") + (total === undefined ? "" : `; ${formatBytes(total)} in all`) || null;
}
