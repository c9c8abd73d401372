/** Runs and batches, as a user names them. */
import { LIMITS } from "../api/limits.js";
import type { Selection } from "../api/submission.js";
import { blaming, excerpt } from "../config/blame.js";
import { runOrBatch } from "../config/run-kinds.js";
import { InputError } from "../core/errors.js";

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
