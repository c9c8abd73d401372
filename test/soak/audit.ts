import { readFileSync } from "node:fs";
import type { RunView } from "../../src/api/views.js";
import type { Expected, Load } from "./load.js";
import type { Site } from "./site.js";

/** Holds the server's records against the ledger that the commands wrote themselves. */
export async function audit(site: Site, load: Load) {
  const runs = await site.client.runs({ limit: load.total + 1 });
  const ledger = readFileSync(site.ledger, "utf8").trimEnd().split("\n");
  const began = new Set(ledger);
  const byId = new Map(runs.map((run) => [run.id, run]));
  const faults: string[] = [];

  const seen = new Set<string>();
  for (const key of ledger) {
    const [run, number] = key.split(".").map(Number);
    if (seen.has(key)) faults.push(`attempt ${key} ran twice`);
    if (!byId.get(run)?.attempts[number - 1]) faults.push(`attempt ${key} ran without a record`);
    seen.add(key);
  }
  for (const { id } of runs) {
    if (!load.acknowledged.has(id)) faults.push(`run ${id} exists, and was never acknowledged`);
  }
  for (const [id, expected] of load.acknowledged) {
    const fault = faultOf(byId.get(id), expected, began);
    if (fault !== null) faults.push(`run ${id} ${fault}`);
  }

  const attempts = runs.flatMap((run) => run.attempts);
  const lost = new Map<string, number>();
  for (const { outcome, message } of attempts) {
    if (outcome === "lost") lost.set(message!, (lost.get(message!) ?? 0) + 1);
  }
  const pauses = attempts.reduce((sum, attempt) => sum + (attempt.pauses?.count ?? 0), 0);
  if (pauses === 0) faults.push("no attempt was paused");
  const memoryKills = attempts.filter(({ outcome }) => outcome === "out_of_memory").length;
  return { faults, executions: ledger.length, lost, pauses, memoryKills };
}

function faultOf(
  run: RunView | undefined,
  { exitCode, rerun, isHungry }: Expected,
  began: Set<string>,
) {
  if (run === undefined) return "was acknowledged, and is gone";
  const { id, attempts, state } = run;
  const last = attempts.at(-1);
  const outcomes = attempts.map(({ outcome }) => outcome).join(", ");
  if (run.ended_at === null || !last?.outcome) return `is ${state}, after: ${outcomes}`;
  if (!isHungry && attempts.some(({ pauses }) => pauses)) return "is declared, and was paused";
  // Hungry runs grow unchecked while their worker is dead, so the next worker may have to kill one.
  const causes = isHungry ? ["lost", "out_of_memory"] : ["lost"];
  if (
    attempts.slice(0, -1).some(({ outcome, message }) => !causes.includes(outcome!) || !message)
  ) {
    return `started again without a cause: ${outcomes}`;
  }
  const executions = attempts.filter((_, index) => began.has(`${id}.${index + 1}`)).length;
  if (!rerun && executions > 1) return `ran ${executions} times under --no-rerun`;
  if (last.outcome === "lost") {
    const gaveUp = state === "failed" && (!rerun || attempts.length > 3);
    return gaveUp ? null : `is ${state}, after: ${outcomes}`;
  }
  if (!began.has(`${id}.${attempts.length}`)) return `has a result, and never ran: ${last.message}`;
  const isTrue = run.exit_code === exitCode && state === (exitCode === 0 ? "succeeded" : "failed");
  return isTrue ? null : `exited with ${exitCode}, and is ${state} with ${run.exit_code}`;
}
