/** What is worth a word once the server has taken a submission. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Receipt } from "../../api/submission.js";
import { withoutShims } from "../../system/shims.js";
import type { Invocation } from "./invocation.js";

const LOGIN_NODE_NOTICE =
  "this runs here, on what looks like a Slurm login node; --executor slurm runs it on the cluster";
const CONFIG_FILES = ["/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf"].map((folder) =>
  join(folder, "slurm.conf"),
);

export function mentionReceipt({ caller, settings }: Invocation, receipt: Receipt): void {
  for (const notice of caller.unsaid(receipt.notices)) caller.say(notice);
  if (settings.quiet) return;
  if (receipt.repeated) return caller.say(repeatNotice(receipt));
  // Only a home's first run says it, so nothing need be remembered.
  if (receipt.first_id !== 1 || settings.executor !== undefined) return;
  if (isLoginNode(caller.env)) caller.say(LOGIN_NODE_NOTICE);
}

function repeatNotice(receipt: Receipt): string {
  const name = receipt.batch_id === null ? `run ${receipt.first_id}` : `batch b${receipt.batch_id}`;
  return `${name} already has this --key, so nothing new was submitted`;
}

function isLoginNode(env: NodeJS.ProcessEnv): boolean {
  if (env.SLURM_JOB_ID || env.SNUG_SERVER) return false;
  const hasCluster = env.SLURM_CONF ?? env.SLURM_CONF_SERVER ?? CONFIG_FILES.some(existsSync);
  const folders = withoutShims(env).PATH?.split(delimiter) ?? [];
  return Boolean(hasCluster) && folders.some((folder) => existsSync(join(folder, "sbatch")));
}
