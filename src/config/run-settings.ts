/** Every setting of a run. This table makes the flags, their help, the keys and the variables. */
import { RUN_DEFAULTS } from "../api/defaults.js";
import { LIMITS } from "../api/limits.js";
import type { RunOptions } from "../api/submission.js";
import { SHELL, type CommandLine } from "../core/command-text.js";
import {
  cpusText,
  memoryText,
  parseCpuShares,
  parseMemory,
  parseMemoryGb,
  SIZING_POLICIES,
  type SizingPolicy,
} from "../core/sizing/request.js";
import { commandLine } from "./command-line.js";
import * as kinds from "./kinds.js";
import { fallbacks, labels } from "./label-kinds.js";
import { footprint, posixShell, runOrBatch, runPath, timeLimitOrAuto } from "./run-kinds.js";
import type { SettingTable } from "./setting.js";
import { SLURM_JOB_SETTINGS, type SlurmJobSettings } from "./slurm-job-settings.js";

export interface RunSettings extends SlurmJobSettings {
  command: CommandLine;
  use_shell: string;
  cpus: string;
  memory: string;
  gpus: number;
  sizing: SizingPolicy;
  strict: boolean;
  learn: boolean;
  input: string[];
  memory_margin: number;
  oom_exit_codes: number[];
  oom_patterns: string[];
  executor: "local" | "slurm";
  on: string[];
  fallback: NonNullable<RunOptions["fallback"]>;
  wait_for_worker: boolean;
  priority: number;
  after: string[];
  max_running: number;
  key: string;
  /** Durations are in milliseconds. */
  expire: number;
  timeout: number | "auto";
  grace: number;
  retries: number;
  rerun: boolean;
  creates: string[];
  max_failures: number;
  env: Record<string, string>;
  cwd: string;
  in_scratch: boolean;
  scratch: boolean;
  scratch_inodes: number;
  stdin: string;
  stdout: string;
  stderr: string;
  tty: boolean;
  hold: boolean;
  detach: boolean;
  cancel_on_disconnect: boolean;
  quiet: boolean;
}

/** Leaves room for the suffix that `map` gives each part of a large submission. */
const KEY_LENGTH = LIMITS.nameLength - 12;
const INPUT_PATHS = 10_000;

export const RUN_SETTINGS: SettingTable<RunSettings> = {
  command: { kind: commandLine, flag: null, help: "the job's command" },
  use_shell: {
    kind: posixShell,
    argument: "SHELL",
    builtIn: SHELL,
    help: "the shell for text, such as bash",
  },
  cpus: {
    kind: { parse: (raw) => cpusText(parseCpuShares(kinds.scalar(raw))) },
    argument: "REQ",
    builtIn: RUN_DEFAULTS.cpus,
    help: "CPUs: 4, 0.5, 2..8, auto or auto..8",
  },
  memory: {
    kind: { parse: (raw) => memoryText(parseMemory(kinds.scalar(raw))) },
    otherKeys: { memory_gb: { parse: (raw) => memoryText(parseMemoryGb(kinds.scalar(raw))) } },
    argument: "REQ",
    builtIn: RUN_DEFAULTS.memory,
    help: "memory: 4G, 1G..8G, auto or auto..8G",
  },
  gpus: { kind: kinds.wholeNumber(0, LIMITS.gpus), argument: "N", help: "GPUs" },
  sizing: {
    kind: kinds.choice(...SIZING_POLICIES),
    argument: "POLICY",
    builtIn: RUN_DEFAULTS.sizing,
    help: `learn by ${SIZING_POLICIES.join(" or ")}`,
  },
  strict: {
    kind: kinds.yesOrNo,
    builtIn: RUN_DEFAULTS.strict,
    help: "enforce a learned request like a declared one",
  },
  learn: {
    kind: kinds.yesOrNo,
    builtIn: RUN_DEFAULTS.learn,
    help: "do not size it from the job's history",
  },
  input: {
    // A path that begins with `map`'s placeholder is only known once the value is, and
    // resolving one would fold `{//}` into `{/}`.
    kind: kinds.listOf(
      kinds.path(LIMITS.pathLength, (typed) => /^\{[-\d./#]*\}|\/\/\}/.test(typed)),
      INPUT_PATHS,
    ),
    argument: "PATH",
    help: "a file or folder whose size predicts its needs",
  },
  memory_margin: {
    kind: kinds.fraction(LIMITS.memoryMargin),
    argument: "SHARE",
    builtIn: RUN_DEFAULTS.memory_margin,
    help: "how far it may pass its limit",
  },
  oom_exit_codes: {
    kind: kinds.listOf(kinds.wholeNumber(1, 255), LIMITS.oomRules, /[\s,]+/),
    flag: "--oom-exit-code",
    argument: "N",
    help: "an exit code that means out of memory",
  },
  oom_patterns: {
    kind: kinds.listOf(kinds.text(LIMITS.oomPatternLength), LIMITS.oomRules),
    flag: "--oom-pattern",
    argument: "TEXT",
    help: "output that means out of memory",
  },
  executor: {
    kind: kinds.choice("local", "slurm"),
    argument: "WHERE",
    builtIn: "local",
    help: "run on snug's workers, or on slurm",
  },
  ...SLURM_JOB_SETTINGS,
  on: {
    kind: labels,
    argument: "KEY=VALUE",
    help: "a label that its worker must have; a|b is either",
  },
  fallback: {
    kind: fallbacks,
    argument: "WAIT:KEY=VALUE",
    help: "labels to settle for after a wait",
  },
  wait_for_worker: {
    kind: kinds.yesOrNo,
    builtIn: false,
    help: "queue it even if no known worker could take it",
  },
  priority: {
    kind: kinds.wholeNumber(-LIMITS.priority, LIMITS.priority),
    argument: "N",
    builtIn: RUN_DEFAULTS.priority,
    help: "higher starts first",
  },
  after: {
    kind: kinds.listOf(runOrBatch, LIMITS.dependencies, /[\s,]+/),
    argument: "ID",
    help: "start once this run or batch has succeeded",
  },
  max_running: {
    kind: kinds.wholeNumber(1, LIMITS.maxRunning),
    argument: "N",
    help: "run at most N of this job at once",
  },
  key: {
    kind: kinds.text(KEY_LENGTH),
    argument: "TEXT",
    help: "a repeat with this key returns the first run",
  },
  expire: {
    kind: kinds.duration(1, LIMITS.timeoutMs),
    argument: "DURATION",
    help: "fail it if it has not started by then",
  },
  timeout: {
    kind: timeLimitOrAuto,
    argument: "DURATION",
    help: "stop an attempt after 90s, 2h, ...; on Slurm also auto",
  },
  grace: {
    kind: kinds.duration(0, LIMITS.graceMs),
    argument: "DURATION",
    builtIn: RUN_DEFAULTS.grace_ms,
    help: "time from SIGTERM to SIGKILL",
  },
  retries: {
    kind: kinds.wholeNumber(0, LIMITS.retries),
    argument: "N",
    builtIn: RUN_DEFAULTS.retries,
    help: "try again after a failure",
  },
  rerun: {
    kind: kinds.yesOrNo,
    builtIn: RUN_DEFAULTS.rerun,
    help: "start at most once, whatever happens",
  },
  creates: {
    kind: kinds.listOf(runPath, LIMITS.createdPaths),
    argument: "PATH",
    help: "an output to remove before a rerun",
  },
  max_failures: {
    kind: kinds.wholeNumber(1, LIMITS.runsPerBatch),
    argument: "N",
    help: "stop the batch after N failures",
  },
  env: { kind: kinds.variables, argument: "K=V", help: "set a variable" },
  cwd: { kind: kinds.path(LIMITS.pathLength), argument: "DIR", help: "run in this folder" },
  in_scratch: { kind: kinds.yesOrNo, builtIn: false, help: "run in an empty folder of its own" },
  scratch: {
    kind: kinds.yesOrNo,
    builtIn: false,
    help: "give it a TMPDIR within the inode budget",
  },
  scratch_inodes: {
    kind: footprint,
    argument: "N",
    help: "--scratch with this footprint, not a learned one",
  },
  stdin: {
    kind: kinds.path(LIMITS.pathLength, (typed) => typed === "-"),
    argument: "FILE",
    help: "read this file, or with - snug's own input",
  },
  stdout: { kind: runPath, argument: "FILE", help: "write its stdout to this file, not the log" },
  stderr: { kind: runPath, argument: "FILE", help: "write its stderr to this file, not the log" },
  tty: { kind: kinds.yesOrNo, builtIn: false, help: "give it a terminal, with input and resizing" },
  hold: { kind: kinds.yesOrNo, builtIn: false, help: "show only the last attempt's output" },
  detach: { kind: kinds.yesOrNo, builtIn: false, help: "print the id and return" },
  cancel_on_disconnect: {
    kind: kinds.yesOrNo,
    builtIn: false,
    help: "cancel it if this command dies",
  },
  quiet: { kind: kinds.yesOrNo, short: "-q", builtIn: false, help: "say nothing if all goes well" },
};
