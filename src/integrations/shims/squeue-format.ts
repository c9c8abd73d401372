/** A batch job in squeue's words. */
import type { RunView } from "../../api/views.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import { DAY_MS } from "../../core/units.js";
import { elapsedMs } from "../../shell/output/run-text.js";
import { loginName } from "../../system/login-name.js";
import type { BatchJob } from "../sbatch/job-command.js";

export const DEFAULT_FORMAT = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";

export const STATE_NAMES = {
  PD: "PENDING",
  R: "RUNNING",
  CD: "COMPLETED",
  CA: "CANCELLED",
  F: "FAILED",
  TO: "TIMEOUT",
  OOM: "OUT_OF_MEMORY",
  NF: "NODE_FAIL",
} as const;
export type StateCode = keyof typeof STATE_NAMES;

const FAILURES: Record<string, StateCode> = { timed_out: "TO", out_of_memory: "OOM", lost: "NF" };
const FIELD = /%(\.?)(\d{0,3})(.?)/g;

const FIELDS: Record<string, [title: string, textOf: (job: BatchJob) => string]> = {
  i: ["JOBID", ({ id }) => id],
  A: ["JOBID", ({ run }) => String(run.id)],
  F: ["ARRAY_JOB_ID", ({ jobId }) => String(jobId)],
  K: ["ARRAY_TASK_ID", ({ task }) => String(task?.index ?? "N/A")],
  j: ["NAME", ({ name }) => name],
  P: ["PARTITION", ({ partition }) => partition || "snug"],
  u: ["USER", userName],
  t: ["ST", ({ run }) => stateCodeOf(run)],
  T: ["STATE", ({ run }) => STATE_NAMES[stateCodeOf(run)]],
  M: ["TIME", ({ run }) => elapsedText(run)],
  D: ["NODES", () => "1"],
  N: ["NODELIST", ({ run }) => workerOf(run) ?? ""],
  R: ["NODELIST(REASON)", ({ run }) => workerOf(run) ?? "(None)"],
  Z: ["WORK_DIR", ({ run }) => run.cwd],
};

export function stateCodeOf({ state, attempts }: RunView): StateCode {
  if (state === "failed") return FAILURES[attempts.at(-1)?.outcome ?? ""] ?? "F";
  return ({ waiting: "PD", running: "R", succeeded: "CD", cancelled: "CA" } as const)[state];
}

/** A job's line, or with null the header. `%.8j` is eight wide and aligned to the right. */
export function formatLine(format: string, job: BatchJob | null): string {
  return format.replace(FIELD, (whole, right: string, digits: string, letter: string) => {
    if (letter === "%") return letter;
    const field = FIELDS[letter];
    if (field === undefined) {
      const known = Object.keys(FIELDS).map((other) => `%${other}`);
      throw new InputError(`squeue: snug has no field ${whole}; give one of ${known.join(" ")}`);
    }
    const text = job === null ? field[0] : safeText(field[1](job));
    const width = Number(digits) || text.length;
    return right ? text.slice(0, width).padStart(width) : text.slice(0, width).padEnd(width);
  });
}

/** In a container, the user may have only a number. */
export function userName(): string {
  return loginName() ?? String(process.getuid?.());
}

function workerOf({ state, attempts }: RunView): string | undefined {
  return state === "waiting" ? undefined : attempts.at(-1)?.worker;
}

function elapsedText({ attempts }: RunView): string {
  const last = attempts.at(-1);
  const ms = (last && elapsedMs(last)) ?? 0;
  const days = Math.floor(ms / DAY_MS);
  const clock = new Date(ms).toISOString().slice(11, 19);
  return days > 0 ? `${days}-${clock}` : clock.replace(/^(00:)?0?/, "");
}
