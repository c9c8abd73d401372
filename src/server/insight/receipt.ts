import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { ReceiptView } from "../../api/plans.js";
import type { Run } from "../../core/scheduler/run.js";
import { RECEIPTS_FOLDER } from "../../plans/format/folder.js";
import { segmentPath } from "../../system/log-files.js";
import { jsonIn, phaseOf, readBounded, type PhaseRef } from "./phase-run.js";

const SEARCHED_RECEIPTS = 20;
const text = z.string();
const figure = z.number().nullable();

export const receiptView = z.object({
  plan: text,
  plan_sha256: text,
  phase_id: text,
  placement: text.nullable(),
  run: figure,
  attempt: figure,
  host: text,
  roots: z.array(
    z.object({ role: text, path: text, filesystem: text, backing: text, evidence: text }),
  ),
  admissions: z.array(
    z.object({
      domain: text,
      available_inodes: figure,
      footprint_inodes: figure,
      margin_inodes: figure,
      left_inodes: figure,
    }),
  ),
  steps: z.array(
    z.object({ id: text, exit_code: z.number(), duration_ms: z.number(), peak_inodes: figure }),
  ),
}) satisfies z.ZodType<ReceiptView>;

/** A phase prints its receipt when it ends. Until then, or if killed, it is only in its folder. */
export async function receiptOf(home: string, run: Run): Promise<ReceiptView | null> {
  const phase = phaseOf(run);
  const id = run.attempts.at(-1)?.id;
  if (phase === null || id === undefined) return null;
  for (const path of [segmentPath(home, id, "stdout", 0), ...(await newestReceipts(phase))]) {
    const receipt = receiptView.safeParse(jsonIn(await readBounded(path))).data;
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
