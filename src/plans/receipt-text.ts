import { dirname, join } from "node:path";
import type { ReceiptView } from "../api/plans.js";
import type { RunView } from "../api/views.js";
import type { Client } from "../client/client.js";
import { RECEIPTS_FOLDER } from "./format/folder.js";

/** That of the run's latest attempt, if it is a phase of a plan and passed the contract. */
export async function receiptOf(client: Client, run: RunView): Promise<ReceiptView | null> {
  const isPhase = run.command.some((word) => word.startsWith("--plan-sha256"));
  return isPhase ? (await client.runDetail(run.id)).receipt : null;
}

export function receiptText({ plan, phase_id, placement, host, run }: ReceiptView): string {
  const storage = placement === null ? "" : `, on ${placement} storage`;
  const copy = join(dirname(plan), RECEIPTS_FOLDER);
  return `${phase_id} was verified on ${host}${storage}; see \`snug logs ${run}\`, or ${copy}`;
}
