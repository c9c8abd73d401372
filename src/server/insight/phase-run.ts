/** Knows the runs that `snug plan run` submits, and reads the files that they name. */
import { readdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { ReceiptView } from "../../api/plans.js";
import { receiptView } from "../../api/schemas/plans.js";
import type { Run } from "../../core/scheduler/run.js";
import { readBounded } from "../../input/bytes.js";
import { RECEIPTS_FOLDER } from "../../plans/format/folder.js";
import { segmentPath } from "../../system/log-files.js";
import type { Context } from "../context.js";

export const PLAN_JOB_PREFIX = "plan ";
const MOST_FILE_BYTES = 32 * 1024 * 1024;
const SEARCHED_RECEIPTS = 20;

export interface PhaseRef {
  planPath: string;
  planSha256: string;
  phase: string;
}

/** Null for any other run. */
export function phaseOf({ argv }: Run): PhaseRef | null {
  if (argv[2] !== "plan" || argv[3] !== "exec") return null;
  const [planPath, planSha256, phase] = ["plan", "plan-sha256", "phase"].map((name) =>
    flagIn(argv, name),
  );
  return planPath && planSha256 && phase ? { planPath, planSha256, phase } : null;
}

/** The value of one of the flags that `snug plan run` gives a phase. */
export function flagIn(argv: string[], name: string): string | undefined {
  return argv.find((argument) => argument.startsWith(`--${name}=`))?.slice(name.length + 3);
}

/** A phase prints its receipt when it ends. Until then, or if killed, it is only in its folder. */
export async function receiptOf(
  { home, store }: Pick<Context, "home" | "store">,
  run: Run,
): Promise<ReceiptView | null> {
  const phase = phaseOf(run);
  const id = run.attempts.at(-1)?.id;
  if (phase === null || id === undefined) return null;
  const printed = async (): Promise<Buffer | null> =>
    (await readPlanFile(segmentPath(home, id, "stdout", 0))) ??
    store.outputs.read({ id, stream: "stdout" });
  const filed = (await newestReceipts(phase)).map((path) => () => readPlanFile(path));
  for (const read of [printed, ...filed]) {
    const receipt = receiptView.safeParse(jsonIn(await read())).data;
    if (receipt?.run === id.run && receipt.attempt === id.number) return receipt;
  }
  return null;
}

async function newestReceipts({ planPath, phase }: PhaseRef): Promise<string[]> {
  const folder = join(dirname(planPath), RECEIPTS_FOLDER);
  const names = await readdir(folder).catch(() => []);
  const newest = names.filter((name) => name.startsWith(`${phase}.`)).sort();
  return newest
    .slice(-SEARCHED_RECEIPTS)
    .map((name) => join(folder, name))
    .reverse();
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
