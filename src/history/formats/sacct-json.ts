import { JSONParser } from "@streamparser/json";
import { InputError } from "../../core/errors.js";
import { MIB } from "../../core/units.js";
import { at, listAt, numberAt, textAt } from "../../input/json-values.js";
import { UnknownFormatError } from "../../input/lines.js";
import { slurmExitCode } from "../endings.js";
import { HISTORY_LIMITS, limitText } from "../limits.js";
import type { Source } from "../record.js";
import { positive } from "../table/values.js";
import { limitDepth } from "./json-depth.js";
import { jobName, outcomeOfState, SacctDump } from "./sacct-job.js";
import { isStandardStep, type SacctStep } from "./sacct-steps.js";

const NOT_SACCT =
  "JSON, but neither sacct --json (a list of jobs with their steps) nor a Snakemake benchmark " +
  "(one object with max_rss on each line); give one of those";

/** What Markdown puts around code. No JSON string holds a line break. */
const FENCE = /\n```\w*/g;

/** Reads `sacct --json` of Slurm 21.08 and later, one job at a time. */
export async function readSacctJson(
  pieces: AsyncIterable<string>,
  source: Source,
  isBareList: boolean,
): Promise<void> {
  const { path } = source;
  const paths = [isBareList ? "$.*" : "$.jobs.*"];
  const parser = new JSONParser({ paths, keepStack: false, separator: "" });
  const dump = new SacctDump(source);
  let jobs = 0;
  let lengthSinceJob = 0;
  const depth = limitDepth(parser, () => new UnknownFormatError(`${path}: ${NOT_SACCT}`));
  parser.onValue = ({ value }) => {
    if (jobs === 0 && at(value, "steps") === undefined) {
      throw new UnknownFormatError(`${path}: ${NOT_SACCT}`);
    }
    jobs += 1;
    lengthSinceJob = 0;
    takeJob(value, dump, source);
  };
  for await (const piece of pieces) {
    lengthSinceJob += piece.length;
    if (lengthSinceJob > HISTORY_LIMITS.jsonJobLength) {
      const limit = limitText(HISTORY_LIMITS.jsonJobLength);
      throw new InputError(`${path}: a job of more than ${limit} characters; use sacct -P`);
    }
    try {
      parser.write(piece.replace(FENCE, "\n"));
    } catch (error) {
      if (error instanceof InputError) throw error;
      const Refusal = jobs === 0 ? UnknownFormatError : InputError;
      throw new Refusal(
        `${path}: broken JSON after ${jobs} jobs (${(error as Error).message}); dump it again`,
      );
    }
  }
  dump.end();
  if (depth() > 0) source.skip("cut_off", `${path} ends after ${jobs} whole jobs`);
  else if (jobs === 0) throw new UnknownFormatError(`${path}: no jobs; it is ${NOT_SACCT}`);
}

function takeJob(job: unknown, dump: SacctDump, source: Source): void {
  const id = jobId(job);
  const name = textAt(job, "name");
  const comment = textAt(job, "comment", "job");
  const reject = (fault: string): void =>
    source.skip("unreadable", `${source.path}: job ${id} has ${fault}`, {
      job: jobName(name, comment),
    });
  const state = textAt(job, "state", "current");
  const outcome = outcomeOfState(state);
  if (outcome === null) return reject(`the state "${state}"`);
  const steps = listAt(job, "steps").map(stepOf);
  const elapsedSeconds = numberAt(job, "time", "elapsed");
  const tooLarge = steps.some((step) => (step.maxBytes ?? 0) > HISTORY_LIMITS.memoryBytes);
  if (tooLarge || (elapsedSeconds ?? 0) > HISTORY_LIMITS.runtimeSeconds) {
    return reject("an impossible peak or runtime");
  }
  const requested = listAt(job, "tres", "requested");
  const allocated = listAt(job, "tres", "allocated");
  // `required.memory` is no substitute: before 23.02 it does not say if it is for a CPU or a node.
  const memoryMib = tres(requested, "mem") ?? tres(allocated, "mem");
  const whole = {
    id,
    name,
    comment,
    isCut: false,
    state,
    outcome,
    exitCode: exitOf(job),
    timeLimitSeconds: limitOf(job),
    nodes: tres(allocated, "node") ?? numberAt(job, "allocation_nodes"),
    totalMemoryBytes: memoryMib === null ? null : memoryMib * MIB,
    totalCpus: tres(allocated, "cpu") ?? tres(requested, "cpu"),
    cpuSeconds: cpuSecondsOf(job),
    elapsedSeconds,
    startSeconds: positive(numberAt(job, "time", "start")),
    endSeconds: positive(numberAt(job, "time", "end")),
  };
  dump.report(whole, steps);
}

/** As sacct's text has it, so that a job is the same run in both forms. */
function jobId(job: unknown): string {
  const array = positive(numberAt(job, "array", "job_id"));
  const task = numberAt(job, "array", "task_id");
  return array === null || task === null ? textAt(job, "job_id") : `${array}_${task}`;
}

/** Despite its name, `tres.requested` of a step is what it used, with memory in bytes. */
function stepOf(step: unknown): SacctStep {
  const span = {
    startSeconds: positive(numberAt(step, "time", "start")),
    elapsedSeconds: numberAt(step, "time", "elapsed") ?? 0,
  };
  const name = textAt(step, "step", "name");
  return {
    name: name || "unnamed",
    outcome: outcomeOfState(textAt(step, "state")),
    exitCode: exitOf(step),
    nodes: numberAt(step, "nodes", "count"),
    tasks: positive(numberAt(step, "tasks", "count")),
    maxBytes: tres(listAt(step, "tres", "requested", "max"), "mem"),
    totalBytes: tres(listAt(step, "tres", "requested", "total"), "mem"),
    grantedBytes: positive((tres(listAt(step, "tres", "allocated"), "mem") ?? 0) * MIB),
    grantedCpus: tres(listAt(step, "tres", "allocated"), "cpu"),
    cpuSeconds: cpuSecondsOf(step),
    span: isStandardStep(name) ? null : span,
    mayLackDigits: false,
  };
}

/** The signal's number moved to another key in 23.11. */
function exitOf(owner: unknown): number | null {
  const exit = at(owner, "exit_code");
  const signal = numberAt(exit, "signal", "id") ?? numberAt(exit, "signal", "signal_id");
  return slurmExitCode(numberAt(exit, "return_code"), signal);
}

/** Slurm writes "no limit" as a huge number of minutes. */
function limitOf(job: unknown): number | null {
  const seconds = (numberAt(job, "time", "limit") ?? 0) * 60;
  return seconds > HISTORY_LIMITS.runtimeSeconds ? null : positive(seconds);
}

function cpuSecondsOf(owner: unknown): number | null {
  const seconds = numberAt(owner, "time", "total", "seconds") ?? 0;
  return positive(seconds + (numberAt(owner, "time", "total", "microseconds") ?? 0) / 1e6);
}

function tres(list: readonly unknown[], type: string): number | null {
  const entry = list.find((candidate) => at(candidate, "type") === type);
  return positive(numberAt(entry, "count"));
}
