/** Runs and batches, as a user names them. */
import type { Command } from "commander";
import { LIMITS } from "../api/limits.js";
import type { Selection, Steering } from "../api/submission.js";
import { blaming, excerpt } from "../config/blame.js";
import { choice, listOf } from "../config/kinds.js";
import { runOrBatch } from "../config/run-kinds.js";
import { InputError } from "../core/errors.js";
import { RUN_STATES, type RunState } from "../core/states.js";
import { parseFlag } from "./flags.js";

export type Target = { kind: "run" | "batch"; id: number };

export function parseTarget(word: string): Target {
  const id = blaming(`"${excerpt(word)}"`, () => runOrBatch.parse(word, ""));
  if (id.startsWith("b")) return { kind: "batch", id: Number(id.slice(1)) };
  return { kind: "run", id: Number(id) };
}

export function parseIds(words: string[]): { runs: number[]; batches: number[] } {
  if (words.length > LIMITS.idsPerCall) {
    throw new InputError(`too many ids; give at most ${LIMITS.idsPerCall} at once`);
  }
  const targets = words.map(parseTarget);
  const idsOf = (kind: Target["kind"]): number[] => [
    ...new Set(targets.filter((target) => target.kind === kind).map(({ id }) => id)),
  ];
  return { runs: idsOf("run"), batches: idsOf("batch") };
}

/** For commands that take either ids or `--all`. */
export function parseSelection(words: string[], all: boolean | undefined): Selection {
  if (all && words.length > 0) throw new InputError("give either ids or --all, not both");
  if (!all && words.length === 0) {
    throw new InputError("give run ids such as 57, a batch such as b7, or --all");
  }
  return all ? { all } : parseIds(words);
}

export interface Filters {
  job?: string;
  state?: RunState[];
}

/** Adds `--job` and `--state`. */
export function addFilters(command: Command): Command {
  const states = listOf(choice(...RUN_STATES), 100, /[\s,]+/);
  const addStates = (text: string, earlier: RunState[] = []): RunState[] => [
    ...new Set([...earlier, ...parseFlag("--state", states, text)]),
  ];
  return command
    .option("--job <NAME>", "only this job's runs", parseJobName)
    .option("--state <STATE>", `${RUN_STATES.join(", ")}, or several with commas`, addStates);
}

function parseJobName(name: string): string {
  if (name === "") throw new InputError("--job is empty; give a job's name, as snug jobs lists it");
  return name;
}

/** Adds what a command that steers runs chooses them by: ids, ranges, batches and filters. */
export function addSelection(command: Command): Command {
  return addFilters(command.argument("[ID...]", "runs (57), ranges (5-9) or batches (b7)"));
}

/** Reads what `addSelection` has added, and `--all` where a command has it. */
export function parseSteering(words: string[], options: Filters & { all?: boolean }): Steering {
  const filters = { job: options.job, states: options.state };
  if (options.all) return { ...parseSelection(words, true), ...filters };
  if (!isChosen(words, options)) {
    throw new InputError("give runs such as 57 or 5-9, a batch such as b7, --job or --state");
  }
  if (words.length === 0) return filters;
  const ranges = words.filter(isRange).map(parseRange);
  if (ranges.length > LIMITS.rangesPerCall) {
    throw new InputError(`too many ranges; give at most ${LIMITS.rangesPerCall} at once`);
  }
  return { ...parseIds(words.filter((word) => !isRange(word))), ranges, ...filters };
}

export function isChosen(words: string[], { job, state }: Filters): boolean {
  return words.length > 0 || job !== undefined || state !== undefined;
}

export function isRange(word: string): boolean {
  return /^\s*b?\d+-/i.test(word);
}

export function parseRange(word: string): [first: number, last: number] {
  const [, first, last] = /^([1-9]\d{0,14})-([1-9]\d{0,14})$/.exec(word.trim()) ?? [];
  if (Number(first) <= Number(last)) return [Number(first), Number(last)];
  throw new InputError(`"${excerpt(word)}": a range is two run ids, the lower first, such as 5-9`);
}
