/** Turns the options of a call into the core's settings. */
import { RUN_DEFAULTS, SLURM_JOB_DEFAULTS } from "../../api/defaults.js";
import type { RunOptions, Submission } from "../../api/submission.js";
import type { Settings, SlurmRequest } from "../../core/scheduler/settings.js";
import {
  AUTO,
  parseCpuShares,
  parseMemory,
  type ResourceRequest,
} from "../../core/sizing/request.js";
import type { SizingRules } from "../../core/sizing/size-run.js";
import { blamed, Refusal } from "../refusal.js";
import { choicesOf } from "./placement.js";
import { scratchSettingsOf } from "./scratch-settings.js";

const DEFAULT_UMASK = 0o022;
const DEFAULT_RULES: SizingRules = {
  cpus: AUTO,
  memory: AUTO,
  policy: RUN_DEFAULTS.sizing,
  learn: RUN_DEFAULTS.learn,
};

export function settingsOf(submission: Submission): Settings {
  const options = submission.options ?? {};
  const coversMapped = options.strict || options.executor === "slurm" || undefined;
  return {
    rules: rulesWith({ ...DEFAULT_RULES, coversMapped }, options),
    gpus: options.gpus ?? 0,
    choices: choicesOf(options),
    slurm: options.executor === "slurm" ? slurmRequestOf(options) : undefined,
    expireMs: options.expire_ms ?? null,
    cancelOnDisconnect: options.cancel_on_disconnect ?? false,
    inScratch: options.in_scratch ?? false,
    scratch: scratchSettingsOf(options),
    workerEnv: submission.env === undefined,
    extraEnv: submission.extra_env ?? {},
    strict: options.strict ?? RUN_DEFAULTS.strict,
    memoryMargin: options.memory_margin ?? RUN_DEFAULTS.memory_margin,
    priority: options.priority ?? RUN_DEFAULTS.priority,
    timeoutMs: options.timeout_ms ?? null,
    graceMs: options.grace_ms ?? RUN_DEFAULTS.grace_ms,
    retries: options.retries ?? RUN_DEFAULTS.retries,
    rerun: options.rerun ?? RUN_DEFAULTS.rerun,
    maxRunning: options.max_running ?? null,
    atOnce: options.at_once,
    oomExitCodes: options.oom_exit_codes ?? [],
    oomPatterns: options.oom_patterns ?? [],
    output: submission.output ?? "kept",
    reader: submission.reader,
    cwd: submission.cwd,
    umask: submission.umask ?? DEFAULT_UMASK,
    surroundings: submission.surroundings,
    stdinPath: submission.stdin ?? null,
    relay: submission.relay,
    after: submission.after ?? [],
    parent: submission.parent ?? null,
  };
}

function slurmRequestOf({ slurm = {}, on, fallback, learn_timeout }: RunOptions): SlurmRequest {
  if (on?.length || fallback?.length) {
    const remedy = "give --partition, or --sbatch-flag=--constraint=FEATURE";
    throw new Refusal("invalid", `--on and --fallback choose among workers; on Slurm, ${remedy}`);
  }
  return {
    partition: slurm.partition ?? null,
    account: slurm.account ?? null,
    qos: slurm.qos ?? null,
    flags: slurm.flags ?? [],
    memPerCpu: slurm.mem_per_cpu ?? false,
    maxInFlight: slurm.max_in_flight ?? SLURM_JOB_DEFAULTS.max_in_flight,
    pilots: slurm.pilots ?? 0,
    learnTimeout: learn_timeout ?? false,
  };
}

/** The rules with those options replaced that are given. */
export function rulesWith(rules: SizingRules, options: RunOptions): SizingRules {
  return {
    cpus: parsed("cpus", options.cpus, parseCpuShares) ?? rules.cpus,
    memory: parsed("memory", options.memory, parseMemory) ?? rules.memory,
    guess: options.memory_guess ?? (options.memory === undefined ? rules.guess : undefined),
    policy: options.sizing ?? rules.policy,
    learn: options.learn ?? rules.learn,
    coversMapped: rules.coversMapped,
  };
}

function parsed(
  key: string,
  text: string | undefined,
  parse: (text: string) => ResourceRequest,
): ResourceRequest | undefined {
  return text === undefined
    ? undefined
    : blamed(`${key} ${JSON.stringify(text)}`, () => parse(text));
}
