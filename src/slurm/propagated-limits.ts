/** What of a submitter's surroundings goes with a job, as it would with `sbatch`. */
import { LIMIT_NAMES, type LimitName, type Surroundings } from "../core/surroundings.js";
import type { TextRecord } from "./read/output.js";

/** The limits that a site keeps from jobs, as a login node's are often far below a job's needs. */
export function withheldLimits(settings: TextRecord | null): LimitName[] {
  const listed = (key: string): string[] | null => {
    const value = settings?.get(key)?.toLowerCase() ?? "(null)";
    return value === "(null)" ? null : value.split(/\s*,\s*/);
  };
  const names = (list: string[], name: LimitName): boolean =>
    list.includes("all") || list.includes(name);
  const only = listed("PropagateResourceLimits");
  const except = listed("PropagateResourceLimitsExcept");
  return LIMIT_NAMES.filter((name) =>
    except === null ? only !== null && !names(only, name) : names(except, name),
  );
}

/**
 * Slurm chooses a job's CPUs and groups, so even the submitter's own host counts as another. It sets
 * `rss` to the job's memory.
 */
export function jobSurroundings(own: Surroundings, withheld: string[]): Surroundings {
  const slurms = ["rss", ...withheld];
  const limits = Object.entries(own.limits).filter(([name]) => !slurms.includes(name));
  return { ...own, host: "", limits: Object.fromEntries(limits) };
}
