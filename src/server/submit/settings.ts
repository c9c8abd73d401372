/** Turns the options of a call into the core's settings. */
import { domainFrom, wantsScratch } from "../../api/domains.js";
import { RUN_OPTIONS, SLURM_OPTIONS } from "../../api/run-options.js";
import type { RunOptions, SlurmOptions, Submission } from "../../api/submission.js";
import type { ScratchSettings } from "../../core/inodes/scratch.js";
import type { EveryKey, Settings, SlurmRequest } from "../../core/scheduler/settings.js";
import {
  AUTO,
  parseCpuShares,
  parseMemory,
  type ResourceRequest,
} from "../../core/sizing/request.js";
import type { SizingRules } from "../../core/sizing/size-run.js";
import { readBatchJob } from "../../core/tool-commands.js";
import { blamed, Refusal } from "../refusal.js";
import { choicesOf } from "./placement.js";

const DEFAULT_UMASK = 0o022;
const DEFAULT_RULES: SizingRules = {
  cpus: AUTO,
  memory: AUTO,
  policy: RUN_OPTIONS.sizing.builtIn,
  learn: RUN_OPTIONS.learn.builtIn,
};

type CamelCase<Key> = Key extends `${infer Head}_${infer Rest}`
  ? `${Head}${Capitalize<CamelCase<Rest>>}`
  : Key;

/**
 * Makes it a type error to forget an option. For `max_running`, `Stored` must have `maxRunning`,
 * and the function must write that key.
 */
type Storing<Stored, Keys extends keyof Stored> = EveryKey<Stored> & Pick<Stored, Keys>;

/** These options are not stored under their own names. */
type InRules = "cpus" | "memory" | "memory_guess" | "sizing" | "learn";
type InPlacement = "on" | "fallback" | "wait_for_worker" | "executor" | "learn_timeout";
type InScratch = "scratch_inodes" | "scratch_domains";

type StoredOption = Exclude<keyof RunOptions, InRules | InPlacement | InScratch>;

/** Equal settings are stored once, by their text, so the keys must keep their order. */
export function settingsOf(submission: Submission): Storing<Settings, CamelCase<StoredOption>> {
  const { options = {}, warning } = submission;
  const coversMapped = options.strict || options.executor === "slurm" || undefined;
  return {
    rules: rulesWith({ ...DEFAULT_RULES, coversMapped }, options),
    gpus: options.gpus ?? 0,
    choices: choicesOf(options),
    slurm: options.executor === "slurm" ? slurmRequestOf(options) : undefined,
    expireMs: options.expire_ms ?? null,
    cancelOnDisconnect: options.cancel_on_disconnect ?? RUN_OPTIONS.cancel_on_disconnect.builtIn,
    inScratch: options.in_scratch ?? RUN_OPTIONS.in_scratch.builtIn,
    scratch: scratchSettingsOf(options),
    workerEnv: submission.env === undefined,
    extraEnv: submission.extra_env ?? {},
    strict: options.strict ?? RUN_OPTIONS.strict.builtIn,
    pause: (options.pause ?? RUN_OPTIONS.pause.builtIn) && !mustKeepAnswering(submission),
    memoryMargin: options.memory_margin ?? RUN_OPTIONS.memory_margin.builtIn,
    priority: options.priority ?? RUN_OPTIONS.priority.builtIn,
    timeoutMs: options.timeout_ms ?? null,
    graceMs: options.grace_ms ?? RUN_OPTIONS.grace_ms.builtIn,
    retries: options.retries ?? RUN_OPTIONS.retries.builtIn,
    rerun: options.rerun ?? RUN_OPTIONS.rerun.builtIn,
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
    cancelIfStuck: submission.cancel_if_stuck || undefined,
    held: submission.held || undefined,
    warning: warning && { signal: warning.signal, to: warning.to, beforeMs: warning.before_ms },
    onEnd: options.on_end,
    endOf: undefined,
  };
}

/** Someone is typing at a terminal, and a batch job often has network peers that would give up on it. */
function mustKeepAnswering({ relay, commands }: Submission): boolean {
  return relay?.terminal !== undefined || commands.some(({ argv }) => readBatchJob(argv) !== null);
}

function slurmRequestOf({
  slurm = {},
  on,
  fallback,
  learn_timeout,
}: RunOptions): Storing<SlurmRequest, CamelCase<keyof SlurmOptions>> {
  if (on?.length || fallback?.length) {
    const remedy = "give --partition, or --sbatch-flag=--constraint=FEATURE";
    throw new Refusal("invalid", `--on and --fallback choose among workers; on Slurm, ${remedy}`);
  }
  return {
    partition: slurm.partition ?? null,
    account: slurm.account ?? null,
    qos: slurm.qos ?? null,
    flags: slurm.flags ?? [],
    memPerCpu: slurm.mem_per_cpu ?? SLURM_OPTIONS.mem_per_cpu.builtIn,
    maxInFlight: slurm.max_in_flight ?? SLURM_OPTIONS.max_in_flight.builtIn,
    pilots: slurm.shape ? 0 : (slurm.pilots ?? 0),
    learnTimeout: learn_timeout ?? false,
    shape: slurm.shape,
    limits: undefined,
  };
}

function scratchSettingsOf(options: RunOptions): ScratchSettings | undefined {
  if (!wantsScratch(options)) return undefined;
  if (options.executor === "slurm") {
    throw new Refusal(
      "refused",
      "--scratch does not work with --executor slurm, whose node is unknown until the job starts; " +
        "run the command under `snug admit --wait`, or as a plan",
    );
  }
  return {
    inodes: options.scratch_inodes ?? null,
    domains: options.scratch_domains?.map(domainFrom) ?? null,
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
