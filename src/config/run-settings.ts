/**
 * Every setting of a run. This table makes the flags, the keys and the variables. An option that is
 * sent to the server as it is needs no row here, only one in RUN_OPTIONS.
 */
import { LIMITS } from "../api/limits.js";
import { RUN_OPTIONS } from "../api/run-options.js";
import { SHELL } from "../core/command-text.js";
import {
  cpusText,
  memoryText,
  parseCpuShares,
  parseMemory,
  parseMemoryGb,
} from "../core/sizing/request.js";
import { commandLine } from "./command-line.js";
import * as kinds from "./kinds.js";
import { fallbacks, labels } from "./label-kinds.js";
import { settingsFor } from "./option-settings.js";
import {
  footprint,
  inputPaths,
  posixShell,
  runOrBatch,
  runPath,
  timeLimitOrAuto,
} from "./run-kinds.js";
import type { Setting, SettingTable, ValuesOf } from "./setting.js";
import { SLURM_JOB_SETTINGS } from "./slurm-job-settings.js";

/** Leaves room for the suffix that `map` gives each part of a large submission. */
const KEY_LENGTH = LIMITS.nameLength - 12;

const ROWS = {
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
    builtIn: "auto",
    help: "CPUs: 4, 0.5, 2..8, auto or auto..8",
  },
  memory: {
    kind: { parse: (raw) => memoryText(parseMemory(kinds.scalar(raw))) },
    otherKeys: { memory_gb: { parse: (raw) => memoryText(parseMemoryGb(kinds.scalar(raw))) } },
    argument: "REQ",
    builtIn: "auto",
    help: "memory: 4G, 1G..8G, auto or auto..8G",
  },
  input: {
    kind: inputPaths,
    argument: "PATH",
    help: "a file or folder whose size predicts its needs",
    emptyHelp: "do not measure the files that the command names",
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
  after: {
    kind: kinds.listOf(runOrBatch, LIMITS.dependencies, /[\s,]+/),
    argument: "ID",
    help: "start once this run or batch has succeeded",
  },
  key: {
    kind: kinds.text(KEY_LENGTH),
    argument: "TEXT",
    help: "a repeat with this key returns the first run",
  },
  timeout: {
    kind: timeLimitOrAuto,
    argument: "DURATION",
    help: "stop an attempt after 90s, 2h, ...; on Slurm also auto",
  },
  creates: {
    kind: kinds.listOf(runPath, LIMITS.createdPaths),
    argument: "PATH",
    help: "an output to remove before a rerun",
  },
  on_end: {
    kind: commandLine,
    argument: "TEXT",
    help: "shell text to run when the run or batch ends",
  },
  max_failures: {
    kind: kinds.wholeNumber(1, LIMITS.runsPerBatch),
    argument: "N",
    help: "stop the batch after N failures",
  },
  env: { kind: kinds.variables, argument: "K=V", help: "set a variable" },
  cwd: { kind: kinds.path(LIMITS.pathLength), argument: "DIR", help: "run in this folder" },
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
  quiet: { kind: kinds.yesOrNo, short: "-q", builtIn: false, help: "say nothing if all goes well" },
  ...settingsFor(RUN_OPTIONS),
} satisfies Record<string, Setting<unknown>>;

/** Durations are in milliseconds. */
export type RunSettings = ValuesOf<typeof ROWS>;

/** The order of help. The common options stand with the command's own, under the first heading. */
const HELP = {
  "Options:": [
    "command",
    "memory",
    "cpus",
    "gpus",
    "timeout",
    "retries",
    "priority",
    "after",
    "on_end",
    "env",
    "cwd",
    "max_failures",
    "detach",
    "quiet",
  ],
  "Input and output:": ["stdin", "stdout", "stderr", "tty", "hold", "use_shell"],
  "Sizing:": [
    "input",
    "sizing",
    "learn",
    "strict",
    "pause",
    "memory_margin",
    "oom_exit_codes",
    "oom_patterns",
  ],
  "Starting and stopping:": [
    "max_running",
    "key",
    "expire",
    "grace",
    "rerun",
    "creates",
    "cancel_on_disconnect",
  ],
  "Workers:": ["on", "fallback", "wait_for_worker"],
  "Slurm:": ["executor", "partition", "account", "qos", "sbatch_flags", "pilots"],
  "Scratch:": ["in_scratch", "scratch", "scratch_inodes"],
} satisfies Record<string, (keyof RunSettings)[]>;

const PLACED = Object.entries(HELP).flatMap(([heading, keys]) =>
  keys.map((key) => [key, { ...ROWS[key], heading }] as const),
);

/** The first spread sets the order. A setting that help gives no place is among the common ones. */
export const RUN_SETTINGS: SettingTable<RunSettings> = {
  ...Object.fromEntries(PLACED),
  ...ROWS,
  ...Object.fromEntries(PLACED),
};
