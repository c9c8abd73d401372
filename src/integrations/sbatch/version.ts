/** What `--version` prints. Clients take the last word for Slurm's release, so snug's has no place. */
import { runSlurm } from "../../slurm/command.js";

/** The release whose options the shims take. */
export const SLURM_VERSION = "25.11.0";
export const VERSION_LINE = `slurm ${SLURM_VERSION}\n`;

const TIME_LIMIT_MS = 10_000;

/** Options are passed on to a cluster, so there a client must choose them by the cluster's release. */
export async function clusterVersionLine(): Promise<string> {
  const call = { program: "sbatch", args: ["--version"], timeLimitMs: TIME_LIMIT_MS };
  const answer = await runSlurm(call);
  return answer.ok ? answer.stdout : VERSION_LINE;
}
