import { availableParallelism } from "node:os";
import { LIMITS } from "../../api/limits.js";
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";

/** GNU parallel's `-j`: a number; or `50%`, `+2` or `-1`, of this machine's CPUs. 0 is no limit. */
export function parseJobs(text: string): number | undefined {
  const [, sign, digits, percent] = /^([+-]?)(\d+)(%?)$/.exec(text.trim()) ?? [];
  const amount = Number(digits);
  if (!(amount <= LIMITS.maxRunning) || (sign && percent)) {
    throw new InputError(
      `-j ${excerpt(text)}: give a number up to ${LIMITS.maxRunning}, or 50%, +2 or -1 of the CPUs`,
    );
  }
  if (!sign && !percent) return amount === 0 ? undefined : amount;
  const cpus = availableParallelism();
  const jobs = percent ? (cpus * amount) / 100 : cpus + Number(`${sign}${amount}`);
  return Math.min(Math.max(1, Math.floor(jobs)), LIMITS.maxRunning);
}
