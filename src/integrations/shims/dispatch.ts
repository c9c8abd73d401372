/** Decides who answers a call of a shim: snug, or the real command that the shim hides. */
import { loadConfig, resolveRunSettings } from "../../config/config.js";
import { findProject } from "../../config/project.js";
import { InputError } from "../../core/errors.js";
import { Foreground } from "../../shell/child.js";
import { currentFolder } from "../../shell/encoding.js";
import { print } from "../../shell/output/print.js";
import { withoutShims } from "../../system/shims.js";
import { clusterVersionLine, VERSION_LINE } from "../sbatch/version.js";
import { sayBesideAnswer } from "../tool-run.js";
import { Call, OWN_NAME, printHelp, type Shim } from "./call.js";
import { ACCOUNT_COMMANDS, CLUSTER_COMMANDS, EXECUTOR_FLAG } from "./files.js";
import { sacct } from "./sacct.js";
import { scancel } from "./scancel.js";
import { isAboutCluster, scontrol } from "./scontrol.js";
import { sinfo } from "./sinfo.js";
import { squeue } from "./squeue.js";
import { sstat } from "./sstat.js";

const SHIMS = [squeue, scancel, sacct, sstat, scontrol, sinfo];

/** A word with job ids in it, like `57`, `-j57,58`, `--jobs=57_3` or `JobId=57.0`. */
const WITH_IDS = /^(?:-j|(?:--)?j\w*=)?(\d+(?:[_.,]\S*)?)$/i;
const BEFORE_OTHER_NUMBERS = /^(-[su]|--(signal|user|name))$/;

/** `words` may begin with the executor that the folder was written for. */
export async function runShim(name: string, words: string[]): Promise<number> {
  const executor = words[0]?.startsWith(EXECUTOR_FLAG)
    ? words[0].slice(EXECUTOR_FLAG.length)
    : null;
  const args = words.slice(executor === null ? 0 : 1);
  const isOnSlurm = async (): Promise<boolean> => (executor ?? (await usualExecutor())) === "slurm";
  const namesNoJob =
    CLUSTER_COMMANDS.includes(name) || (name === "scontrol" && isAboutCluster(args));
  if (isForOwnAllocation(name, args, process.env) || (namesNoJob && (await isOnSlurm()))) {
    return new Foreground().run([name, ...args], withoutShims(process.env), "inherit");
  }
  const shim = SHIMS.find((one) => one.name === name);
  if (shim === undefined) return answerWithoutShim(name, args);
  try {
    return await answer(shim, new Call(shim, args, process.env), isOnSlurm);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;
  }
}

async function answer(shim: Shim, call: Call, isOnSlurm: () => Promise<boolean>): Promise<number> {
  if (call.has("help")) printHelp(shim);
  else if (call.has("version"))
    print((await isOnSlurm()) ? await clusterVersionLine() : VERSION_LINE);
  else return shim.answer(call);
  return 0;
}

/** An empty list is the true answer about accounts, and clients then go on without one. */
function answerWithoutShim(name: string, args: string[]): number {
  if (!ACCOUNT_COMMANDS.includes(name)) {
    throw new InputError(
      `${name}: these job ids are snug's, and Slurm's ${name} would take them for other jobs; try sacct or snug show`,
    );
  }
  const verb = args.find((word) => !word.startsWith("-")) ?? "";
  if (name === "sacctmgr" && !/^(list|show)$/i.test(verb)) {
    throw new InputError("sacctmgr: snug keeps no accounts, so it takes only list and show");
  }
  sayBesideAnswer(`${name}: snug keeps no accounts, so there is nothing to list`, true);
  return 0;
}

/**
 * Inside a job of a real cluster, `SLURM_JOB_ID` is Slurm's. A call that names that job
 * is for Slurm, and so is one that snug has no answer to and that names none.
 */
export function isForOwnAllocation(name: string, args: string[], env: NodeJS.ProcessEnv): boolean {
  const { SLURM_JOB_ID: own, SLURM_CLUSTER_NAME: cluster = OWN_NAME } = env;
  if (!own || cluster === OWN_NAME) return false;
  const ids = args
    .filter((_, index) => !BEFORE_OTHER_NUMBERS.test(args[index - 1] ?? ""))
    .flatMap((word) => WITH_IDS.exec(word)?.[1]?.split(",") ?? []);
  const others = ids.filter((id) => id.split(".")[0] !== own);
  if (others.length === ids.length && ids.length > 0) return false;
  if (others.length > 0) {
    throw new InputError(`${name}: ${own} is Slurm's id and the others are snug's; give it alone`);
  }
  if (ids.length > 0) return true;
  return !CLUSTER_COMMANDS.includes(name) && !SHIMS.some((shim) => shim.name === name);
}

async function usualExecutor(): Promise<string | undefined> {
  const here = currentFolder();
  const config = await loadConfig(findProject(here, process.env), here, process.env);
  return resolveRunSettings(config, null, {}).executor?.value;
}
