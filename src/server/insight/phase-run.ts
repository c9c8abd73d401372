/** Knows the runs that `snug plan run` submits, and reads the files that they name. */
import { stat } from "node:fs/promises";
import type { Run } from "../../core/scheduler/run.js";
import { readBounded } from "../../input/bytes.js";

export const PLAN_JOB_PREFIX = "plan ";
const MOST_FILE_BYTES = 32 * 1024 * 1024;

export interface PhaseRef {
  planPath: string;
  planSha256: string;
  phase: string;
}

/** Null for any other run. */
export function phaseOf({ argv }: Run): PhaseRef | null {
  if (argv[2] !== "plan" || argv[3] !== "exec") return null;
  const [planPath, planSha256, phase] = ["--plan=", "--plan-sha256=", "--phase="].map((flag) =>
    argv.find((argument) => argument.startsWith(flag))?.slice(flag.length),
  );
  return planPath && planSha256 && phase ? { planPath, planSha256, phase } : null;
}

/** Null for what is missing, too large, or no regular file, such as a pipe that would never end. */
export async function readPlanFile(path: string): Promise<Buffer | null> {
  const stats = await stat(path).catch(() => null);
  if (!stats?.isFile()) return null;
  return readBounded(path, MOST_FILE_BYTES).catch(() => null);
}

/** Null for anything but JSON. */
export function jsonIn(bytes: Buffer | null): unknown {
  try {
    return bytes && JSON.parse(bytes.toString());
  } catch {
    return null;
  }
}
