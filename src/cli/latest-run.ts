import type { Client } from "../client/client.js";
import { InputError } from "../core/errors.js";
import { parseTarget, type Target } from "../shell/selection.js";

/** How far back to look when the newest run is a follow-up. */
const SEARCHED_RUNS = 100;

export const TARGET_HELP = "a run (57) or a batch (b7); by default the latest run";

/** The run or batch that was typed, or else the run that was submitted last, and not by `--on-end`. */
export async function targetOrLatest(client: Client, word: string | undefined): Promise<Target> {
  if (word !== undefined) return parseTarget(word);
  let runs = await client.runs({ limit: 1 });
  if (runs.some((run) => run.end_of !== null)) runs = await client.runs({ limit: SEARCHED_RUNS });
  const latest = runs.findLast((run) => run.end_of === null) ?? runs.at(-1);
  if (latest !== undefined) return { kind: "run", id: latest.id };
  throw new InputError("no runs yet; start one with snug run -- COMMAND");
}
