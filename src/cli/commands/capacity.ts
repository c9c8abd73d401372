import { Option, type Command } from "commander";
import { CAPACITY_FLAGS } from "../../capacity/flags.js";
import { requestOfJob } from "../../capacity/job-request.js";
import {
  askFile,
  askSlurm,
  askWorkers,
  type Asked,
  type Observed,
} from "../../capacity/question.js";
import { blaming } from "../../config/blame.js";
import { valuesOf } from "../../config/setting.js";
import { DEFAULT_MAX_AGE_SECONDS, type CapacityReport } from "../../core/capacity/index.js";
import { InputError } from "../../core/errors.js";
import { freshReport } from "../../input/snapshot.js";
import { addExamples, addFlags } from "../../shell/flags.js";
import { printJson, printLines } from "../../shell/output/print.js";
import { reportLines } from "../text/capacity-report.js";

interface Options {
  snapshot?: string;
  slurm?: boolean;
  fresh?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .description("Say how many such jobs could start now: on snug's workers, or on a cluster.")
    .option("--snapshot <FILE>", "report on a snapshot; - is standard input")
    .addOption(new Option("--slurm", "report on the Slurm cluster").conflicts("snapshot"))
    .option("--fresh", "ask Slurm even if it has just answered");
  const flags = addFlags(command, CAPACITY_FLAGS);
  command.option("--json", "print JSON");
  addExamples(
    command,
    "snug capacity --cpus 2 --memory 4G --feature pool=ci",
    "snug capacity --slurm --partition gpu --job train --gpus 1",
    "snug capacity --snapshot s.json -p main --memory 8G --exclusive-node false",
  );
  command.action((options: Options) => run(valuesOf(flags.read()), options));
}

async function run(flags: Asked, options: Options): Promise<void> {
  if (flags.generated_at !== undefined && options.snapshot === undefined) {
    throw new InputError("--generated-at replays a file; give --snapshot too");
  }
  const question = await ask(await withAmounts(flags, options), options);
  const report = blaming(options.snapshot ?? "the observation", () => reportOn(question, flags));
  if (options.json) printJson({ ...report, ...question.server });
  else printLines(reportLines(report, question));
}

/** A flag beats what the job has learned. */
async function withAmounts(flags: Asked, options: Options): Promise<Asked> {
  if (flags.memory !== undefined && flags.memory_mib !== undefined) {
    throw new InputError("give --memory or --memory-mib, not both");
  }
  const job = flags.job === undefined ? null : await requestOfJob(flags.job, options);
  return {
    ...flags,
    cpus: flags.cpus ?? job?.cpus ?? undefined,
    memory_mib: flags.memory_mib ?? flags.memory ?? job?.memoryMib ?? undefined,
    gpus: flags.gpus ?? job?.gpus ?? undefined,
  };
}

function ask(asked: Asked, { snapshot, slurm, fresh = false }: Options): Promise<Observed> {
  if (snapshot !== undefined) return askFile(snapshot, asked);
  return slurm ? askSlurm(asked, fresh) : askWorkers(asked);
}

function reportOn({ snapshot, request, sha256 }: Observed, flags: Asked): CapacityReport {
  return freshReport(snapshot, request, {
    evaluatedAtMs: flags.generated_at ?? Date.now(),
    maxAgeSeconds: flags.max_age_seconds ?? DEFAULT_MAX_AGE_SECONDS,
    sha256,
  });
}
