/** How a background server is started, so that its first caller's bounds do not become its own. */
import { scopeCommand } from "./delegation.js";
import { chooseKeeper } from "./keepers/program.js";

/** The words to put before the server's command line. */
export async function freshStart(home: string): Promise<string[]> {
  const { launcher, path } = await chooseKeeper(home, "auto");
  // Where Slurm confines a job by affinity alone, wider CPUs would be other people's.
  const cpus = process.env.SLURM_JOB_ID ? "keep" : "widen";
  return [...(launcher === "keeper" ? [path, "fresh", cpus] : []), ...scopeCommand()];
}
