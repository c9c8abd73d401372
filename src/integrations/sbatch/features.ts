/** `--constraint` on snug's own workers, where a feature is a value of the label `feature`. */
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import type { Invocation } from "../../shell/submit/invocation.js";
import type { Options } from "./request.js";

const LABEL = "feature";

/** Adds the labels to the run's. Like Slurm, it refuses a feature that no machine has. */
export async function requireFeatures(
  client: Client,
  { settings }: Invocation,
  options: Options,
): Promise<void> {
  const terms = options.read("constraint", parseConstraint) ?? [];
  if (terms.length === 0) return;
  settings.on = [...(settings.on ?? []), ...terms.map((term) => `${LABEL}=${term.join("|")}`)];
  if (settings.wait_for_worker) return;
  const known = new Set((await client.workers()).flatMap(({ labels }) => labels[LABEL] ?? []));
  const [lacking] = terms.find((term) => !term.some((name) => known.has(name))) ?? [];
  options.read("constraint", () => {
    if (lacking === undefined) return;
    throw new InputError(
      `Invalid feature specification: no worker has the label ${LABEL}=${lacking}; ` +
        "start one with that --label, or override the option with -C ''",
    );
  });
}

/** `a`, `a|b`, `a&b` or `a&(b|c)`, as the terms of which each needs one of its features. */
export function parseConstraint(text: string): string[][] {
  const terms = text.split(/[&,]/).filter((term) => term !== "");
  return terms.map((term) => {
    const bracketed = /^\((.*)\)$|^\[(.*)\]$/.exec(term);
    const names = (bracketed?.[1] ?? bracketed?.[2] ?? term).replace(/\*1$/, "").split("|");
    const isClear = names.length === 1 || terms.length === 1 || bracketed !== null;
    if (isClear && names.every((name) => /^[\w.:=-]+$/.test(name))) return names;
    throw new InputError("without --executor slurm, give features like a, a|b or a&(b|c)");
  });
}
