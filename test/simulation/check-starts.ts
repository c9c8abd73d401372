/** What must hold at the moment that a command really begins. */
import { attemptKey } from "../../src/core/scheduler/attempt.js";
import { insist } from "./broken.js";
import type { Execution } from "./execution.js";
import type { User } from "./user.js";
import type { World } from "./world.js";

export function checkStart(world: World, user: User, execution: Execution) {
  const { launch, machine } = execution;
  const { runs, attempts, cleared } = world.database.stored;
  const key = attemptKey(launch.id);
  const submissionOf = (one: Execution) => user.submissions[one.script.tag]!;
  const { options, job } = submissionOf(execution);

  const twice = world.executions.some(
    (other) => other !== execution && attemptKey(other.launch.id) === key,
  );
  insist("promise 2", !twice, () => `${key} began twice`);
  const ahead = machine === world.head && launch.id.number === 1 && options!.rerun !== false;
  const recorded = attempts.has(key) || (ahead && cleared.includes(launch.id.run));
  insist("promise 3", recorded, () => `${key} began, and a crash now would leave no record`);
  for (const id of user.awaitedBy(submissionOf(execution))) {
    insist("promise 3", runs.get(id).state === "succeeded", () => `${key} began before run ${id}`);
  }

  // An attempt that was given up may overlap its replacement.
  const counts = (one: Execution) =>
    one.report === null && !attempts.get(attemptKey(one.launch.id))?.outcome;
  if (!counts(execution)) return;
  const running = world.executions.filter(counts);
  const beside = running.filter((one) => one.machine === machine);
  // check-memory.ts sees to it that the pausable ones have a safe order in what is left.
  const holders = { cpus: beside, memoryMib: beside.filter((one) => !one.launch.pausing) };
  for (const [resource, holding] of Object.entries(holders)) {
    const granted = holding.reduce((sum, one) => sum + one.launch.grant[resource], 0);
    const fits = granted <= machine.capacity[resource];
    insist("promise 4", fits, () => `${key} makes ${granted} ${resource} on ${machine.name}`);
  }
  const hasPlace = beside.length <= (machine.places?.most ?? Infinity);
  insist(
    "promise 4",
    hasPlace,
    () => `${key} is one more than ${machine.name} has descriptors for`,
  );
  const siblings = running.filter((one) => submissionOf(one).job.name === job.name).length;
  const capped = siblings <= (options!.max_running ?? Infinity);
  insist("promise 4", capped, () => `${key} makes ${siblings} running of ${job.name}`);
}
