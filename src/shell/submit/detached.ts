import { connect } from "../connect.js";
import { logoutWarning } from "../logout.js";
import { print, printJson, say } from "../output/print.js";
import type { Invocation } from "./invocation.js";
import { mentionReceipt } from "./receipt-notices.js";
import { mentionUnreadStdin } from "./stdin.js";
import { singleSubmission, withFoundFiles } from "./submission.js";

/** Queues one run, and prints its id alone. */
export async function submitDetached(invocation: Invocation, asJson: boolean): Promise<void> {
  const client = connect();
  const submission = await singleSubmission(client, invocation, "kept");
  const receipt = await client.submit(withFoundFiles(invocation, submission));
  mentionUnreadStdin(invocation);
  mentionReceipt(invocation, receipt);
  warnOfLogout();
  if (asJson)
    printJson({ id: receipt.first_id, job: invocation.job.name, repeated: receipt.repeated });
  else print(`${receipt.first_id}\n`);
}

export function warnOfLogout(): void {
  const warning = logoutWarning();
  if (warning !== null) say(`${warning.detail}; ${warning.remedy}`);
}
