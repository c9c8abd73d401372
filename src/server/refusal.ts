import type { ErrorBody } from "../api/views.js";
import { InputError } from "../core/errors.js";
import type { Store } from "../store/store.js";

const REPLACED = "the database has been replaced since";

/** A call that the server will not carry out. It changed nothing. */
export class Refusal extends Error {
  override name = "Refusal";

  constructor(
    readonly code: ErrorBody["error"]["code"],
    message: string,
  ) {
    super(message);
  }
}

export async function noSuchRun(store: Store, id: number): Promise<Refusal> {
  const wasGiven = id <= (await store.meta()).lastRunId;
  const hint = wasGiven ? `it was pruned, or ${REPLACED}` : "`snug ls` lists the runs";
  return new Refusal("not_found", `there is no run ${id}; ${hint}`);
}

export async function noSuchBatch(store: Store, id: number): Promise<Refusal> {
  const wasGiven = id <= (await store.meta()).lastBatchId;
  const hint = wasGiven ? `; it was pruned, or ${REPLACED}` : "";
  return new Refusal("not_found", `there is no batch b${id}${hint}`);
}

/** Runs a parser, and turns its complaint into a refusal that names the thing. */
export function blamed<Value>(thing: string, parse: () => Value): Value {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new Refusal("invalid", `${thing}: ${error.message}`);
  }
}
