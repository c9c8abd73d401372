import { scratchKey } from "../inodes/scratch.js";
import { labelsId } from "../queues/hash.js";
import { cpusText, memoryText } from "../sizing/request.js";
import { MIB } from "../units.js";
import { labelsOf, type Run, type Spec } from "./run.js";
import { kindFor } from "./worker-kind.js";

const specKeys = new WeakMap<Spec, string>();

/**
 * The same for runs of one queue, job and batch that ask for about the same. Inputs and raised floors
 * count within a factor of two, so that a large run hides no small one behind it.
 */
export function laneKey(run: Run): string {
  const sizes = `${inputClass(run)},${sizeClass(run.floorMib)}`;
  const batch = run.batch === null ? "" : `,b${run.batch.id}`;
  return `${queueIdOf(run)},${run.job.id},${specKey(run.spec)},${sizes}${batch}`;
}

export function queueIdOf(run: Pick<Run, "spec" | "choice">): string {
  return labelsId(labelsOf(run));
}

export function queueIdOfLane(key: string): string {
  return key.slice(0, key.indexOf(","));
}

/**
 * Files that were only found may have nothing to do with the run's memory, and each lane has its
 * cost. So they count only where memory is learned, from a megabyte up, and within a factor of four.
 */
function inputClass({ inputBytes, foundBytes, spec }: Run): number {
  if (inputBytes !== null) return sizeClass(inputBytes);
  const { memory, policy, learn } = spec.settings.rules;
  if (!foundBytes || memory.kind !== "auto" || policy !== "adaptive" || !learn) return 0;
  const bytes = Math.max(0, ...Object.values(foundBytes));
  return bytes < MIB ? 0 : 2 * Math.ceil(sizeClass(bytes) / 2);
}

function sizeClass(amount: number): number {
  return Math.ceil(Math.log2(amount + 1));
}

function specKey(spec: Spec): string {
  let key = specKeys.get(spec);
  if (key === undefined) {
    const { rules, strict, gpus, priority, maxRunning, timeoutMs, parent } = spec.settings;
    const switches = [rules.learn, strict, parent?.tied ?? false].map(Number).join("");
    const request = [
      cpusText(rules.cpus),
      memoryText(rules.memory),
      gpus,
      rules.policy[0],
      switches,
    ];
    if (rules.guess) request.push(rules.guess.floor ? rules.guess.mib : sizeClass(rules.guess.mib));
    if (spec.settings.atOnce) request.push(`j${spec.settings.atOnce}`);
    const { ownQueue } = kindFor(spec.settings);
    if (ownQueue) request.push(ownQueue.mostAttempts(spec.settings));
    if (spec.settings.scratch) request.push(scratchKey(spec.settings.scratch));
    key = [...request, priority, maxRunning, timeoutMs, parent?.run].join(",");
    specKeys.set(spec, key);
  }
  return key;
}
