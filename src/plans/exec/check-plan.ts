/** The first check: this is the plan, the phase and the list that were planned. */
import { constants, existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { excerpt } from "../../config/blame.js";
import { didYouMean } from "../../system/suggest.js";
import { stagesOf, type PlanPhase } from "../format/plan-file.js";
import { readInput } from "../inputs/input-file.js";
import { openPlan, type OpenPlan, type Task } from "../tasks.js";
import { Breach, under } from "./breach.js";

export function checkPlan(path: string, expectedSha256: string): OpenPlan {
  const file = readInput(path);
  if (file.sha256 !== expectedSha256.toLowerCase()) {
    throw new Breach(
      "plan digest",
      `${path} has the SHA-256 ${file.sha256}, not ${excerpt(expectedSha256, 70)}; give the ` +
        "digest of the whole file as it was planned, or plan again",
    );
  }
  return openPlan(file);
}

export function checkPhase(plan: OpenPlan, name: string): PlanPhase {
  const phases = stagesOf(plan.document).flat();
  const phase = phases.find((candidate) => candidate.name === name);
  if (phase === undefined) {
    const names = phases.map((known) => known.name);
    const remedy = didYouMean(name, names, `it has ${excerpt(names.join(", "), 200) || "none"}`);
    throw new Breach("phase", `the plan has no phase ${excerpt(name)}; ${remedy}`);
  }
  const { storage, placement } = phase;
  const isConsistent =
    storage === undefined
      ? placement === undefined && plan.document.storage_policy === undefined
      : storage.phase_id === name &&
        storage.requires_node_local_disk === (placement === "node-local") &&
        storage.execution_list_file === phase.execution_list_file &&
        storage.execution_list_sha256 === phase.execution_list_sha256;
  if (!isConsistent) throw new Breach("phase", `the storage of ${name} is not its own; plan again`);
  return phase;
}

/** `given` is the list that the caller is about to use, which must be the bound one itself. */
export function checkLists(plan: OpenPlan, phase: PlanPhase, given: string | null): void {
  const bound = join(plan.folder, phase.execution_list_file);
  if (given !== null && placeOf(given) !== bound) {
    throw new Breach("execution list", `${phase.name} is bound to ${bound}, not to ${given}`);
  }
  checkFile(bound, phase.execution_list_sha256);
  if (phase.file !== phase.execution_list_file) {
    checkFile(join(plan.folder, phase.file), phase.list_sha256);
  }
}

export function checkCopies(tasks: Task[]): void {
  for (const { copy } of tasks) if (copy !== null) checkFile(copy.path, copy.sha256);
}

/** Links to the folder are resolved, but not one that stands in for the file. */
function placeOf(path: string): string | null {
  return existsSync(dirname(path)) ? join(realpathSync(dirname(path)), basename(path)) : null;
}

function checkFile(path: string, expectedSha256: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false) {
    throw new Breach("execution list", `${path} is an alias, not a file of its own; plan again`);
  }
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW;
  if (under("execution list", () => readInput(path, flags)).sha256 !== expectedSha256) {
    throw new Breach("execution list", `${path} was edited after planning; plan again`);
  }
}
