import type { Changed, SignalRequest } from "../../api/submission.js";
import { stateOf } from "../../core/scheduler/run.js";
import type { Context } from "../context.js";
import { changeAll, stateWords, steeredBy, type Change } from "./steer.js";

/** A signal is not stored, so it is sent at most once, and only to a worker that is connected. */
export async function signalRuns(
  { engine, store }: Pick<Context, "engine" | "store">,
  request: SignalRequest,
): Promise<Changed> {
  const order = { signal: request.signal, to: request.to };
  const send: Change = (run) => {
    const attempt = engine.state.running.get(run.id)?.attempt;
    if (attempt === undefined || stateOf(run) !== "running") return `it is ${stateWords(run)}`;
    const link = engine.links.get(attempt.worker);
    return link ? link.signal(attempt.id, order) : `its worker, ${attempt.worker}, is away`;
  };
  const queries = await steeredBy(store, request);
  return changeAll(engine, queries, { states: ["running"] }, send);
}
