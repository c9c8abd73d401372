/** What becomes of the options that only Slurm can act on. */
import { blaming } from "../../config/blame.js";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { InputError } from "../../core/errors.js";
import type { JobShape } from "../../core/scheduler/settings.js";
import type { Invocation } from "../../shell/submit/invocation.js";
import { homeFolder } from "../../system/home.js";
import type { ToolInvocation } from "../tool-run.js";
import { describeGiven, flagOf, type Given } from "./arguments.js";
import type { BatchRequest, Options } from "./request.js";
import type { Script } from "./script.js";
import { shapeOf, sizesSteps, suitsPilot } from "./shape.js";
import { parseLeastNodes } from "./values.js";

const CLUSTER_OPTIONS = ["clusters", "cluster"];
/** Their jobs name files for `SLURM_JOB_ID`, and they look for those under the id that was printed. */
const CLIENTS_OF_ONE_ID = [
  { client: "PSI/J", mark: /^export PSIJ_NODEFILE$/m, suitsArrays: false },
  { client: "submitit", mark: /^export SUBMITIT_EXECUTOR=slurm$/m, suitsArrays: true },
];

/** Adds them to a run that goes to Slurm. For any other, it names or refuses them. */
export async function applySlurmOptions(
  invocation: ToolInvocation,
  request: BatchRequest,
  options: Options,
  script: Script,
): Promise<{ isOnSlurm: boolean; notices: string[]; shape?: JobShape }> {
  const { settings } = invocation;
  if (settings.executor !== "slurm") {
    return { isOnSlurm: false, notices: noticesElsewhere(request, options) };
  }
  refuseClientOfOneId(request, script);
  const cluster = options.last(...CLUSTER_OPTIONS);
  if (cluster !== undefined) await checkOwnCluster(cluster);
  for (const given of request.forSlurm) {
    if (CLUSTER_OPTIONS.includes(given.option.name)) continue;
    blaming(describeGiven(given), () => passOn(given, settings));
  }
  if (sizesSteps(script.text)) {
    if (invocation.guess) invocation.guess.floor = true;
    else settings.learn = false;
  }
  // In a pilot, a step would be given the whole pilot.
  const mayShare = settings.pilots && suitsPilot(options) && !/\bsrun\b/.test(script.text);
  const shape = mayShare ? undefined : shapeOf(invocation, request, options);
  return { isOnSlurm: true, notices: [], shape };
}

function refuseClientOfOneId({ array }: BatchRequest, { text }: Script): void {
  const found = CLIENTS_OF_ONE_ID.find(({ mark }) => mark.test(text));
  if (found === undefined || (found.suitsArrays && array !== undefined)) return;
  throw new InputError(
    `${found.client} needs Slurm's own job ids; write the shims with --direct, not --executor slurm`,
  );
}

/** A site with several clusters may have every script, or every login, name the one that it is on. */
async function checkOwnCluster(given: Given): Promise<void> {
  const { cluster } = await (await import("../direct/site.js")).siteOf(homeFolder());
  if (given.value.toLowerCase() === cluster.toLowerCase()) return;
  throw new InputError(
    `${describeGiven(given)}: snug works only with this host's cluster, ${cluster}; leave it out, or point SLURM_CONF at the other`,
  );
}

/** The script's flags come last, so they beat those of snug.toml. */
function passOn(given: Given, settings: Invocation["settings"]): void {
  const { name } = given.option;
  if (name === "partition" || name === "account" || name === "qos") {
    settings[name] = RUN_SETTINGS[name].kind.parse(given.value, "");
  } else {
    const flags = [...(settings.sbatch_flags ?? []), flagOf(given)];
    settings.sbatch_flags = RUN_SETTINGS.sbatch_flags.kind.parse(flags, "");
  }
}

function noticesElsewhere({ forSlurm }: BatchRequest, options: Options): string[] {
  options.read("nodes", checkOneNode);
  const needed = forSlurm.find(({ option }) => option.treatment === "slurm_only");
  if (needed !== undefined) {
    throw new InputError(`${describeGiven(needed)}: only Slurm can do this; add --executor slurm`);
  }
  const notices = options.all().flatMap(gpuNotices);
  const unused = forSlurm.filter(({ option }) => option.name !== "constraint");
  if (unused.length > 0) {
    const names = unused.map(({ option }) => `--${option.name}`).join(", ");
    notices.push(`not used without --executor slurm: ${names}`);
  }
  return notices;
}

function checkOneNode(nodes: string): void {
  if (parseLeastNodes(nodes) === 1) return;
  throw new InputError("snug runs a job on one machine; give 1, or add --executor slurm");
}

function gpuNotices(given: Given): string[] {
  const { name } = given.option;
  const counts = name === "gres" ? /^(gpu(:\d+)?|none)$/i : /^\d+$/;
  if (!/^(gres$|gpus)/.test(name) || counts.test(given.value)) return [];
  const remedy = "--on KEY=VALUE chooses a machine";
  return [`${describeGiven(given)}: only the number of GPUs is used; ${remedy}`];
}
