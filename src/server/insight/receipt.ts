import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { ReceiptView } from "../../api/plans.js";
import { receiptView } from "../../api/schemas/receipt.js";
import type { Run } from "../../core/scheduler/run.js";
import { RECEIPTS_FOLDER } from "../../plans/format/folder.js";
import { segmentPath } from "../../system/log-files.js";
import { jsonIn, phaseOf, readPlanFile, type PhaseRef } from "./phase-run.js";

const SEARCHED_RECEIPTS = 20;

/** A phase prints its receipt when it ends. Until then, or if killed, it is only in its folder. */
export async function receiptOf(home: string, run: Run): Promise<ReceiptView | null> {
  const phase = phaseOf(run);
  const id = run.attempts.at(-1)?.id;
  if (phase === null || id === undefined) return null;
  for (const path of [segmentPath(home, id, "stdout", 0), ...(await newestReceipts(phase))]) {
    const receipt = receiptView.safeParse(jsonIn(await readPlanFile(path))).data;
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
