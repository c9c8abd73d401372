import type { Receipt } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { enclosingRun } from "../../shell/connect.js";
import { unsaidOf } from "../../shell/output/notices.js";
import { say } from "../../shell/output/print.js";
import { blockedNotice, isRemarkable, summaryOf } from "../../shell/output/run-text.js";

/** `sbatch --wait`: the highest exit status of the job's tasks, once all have ended. */
export async function worstStatus(client: Client, receipt: Receipt): Promise<number> {
  const { first_id: id, batch_id: batch } = receipt;
  const selection = batch === null ? { runs: [id] } : { batches: [batch] };
  let worst = 0;
  for await (const event of client.watch({ ...selection, from_run: enclosingRun() })) {
    if (event.event === "blocked") throw new Error(blockedNotice(event.id, event.on));
    if (event.event !== "ended") continue;
    unsaidOf(event.run).forEach(say);
    if (!isRemarkable(event.run)) continue;
    // The script's own output goes to its files, so the log holds only why it could not begin.
    const hasLog = (event.run.attempts.at(-1)?.stderr_bytes ?? 0) > 0;
    say(`${summaryOf(event.run)}${hasLog ? `; see snug logs ${event.run.id}` : ""}`);
    if (event.run.state !== "succeeded") worst = Math.max(worst, event.run.exit_code || 1);
  }
  return worst;
}
