/** Turns a launch into the terms of its claim and the request to its keeper. */
import { realpathSync } from "node:fs";
import { bashHint } from "../core/bash-hint.js";
import { SHELL } from "../core/command-text.js";
import type { MeasuredBy } from "../core/scheduler/attempt.js";
import { warningAfterMs } from "../core/signals.js";
import { logFolder, longLogFolder, segmentBytes } from "../system/log-files.js";
import { bootId } from "../system/process-identity.js";
import { orNull } from "../system/system-error.js";
import { cgroupRequest, weightOf, type AttemptCgroup } from "./cgroups/attempt-cgroup.js";
import type { Inherited } from "./inheritance.js";
import { jobErrorPathOf, jobFilesOf } from "./job-files.js";
import type { Terms } from "./keepers/claim.js";
import type { KeeperRequest } from "./keepers/protocol.js";
import type { Launch } from "./launch.js";
import { readOwnOomScoreAdj } from "./measure/proc.js";
import type { RunningAttempt } from "./running-attempt.js";

/** The program is kept only for messages. */
const PROGRAM_LENGTH = 1024;

/** Added to snug's own score, these make the kernel kill a growing attempt before anything else. */
const OOM_SCORE_RISE = { rerunnable: 500, notRerunnable: 250 } as const;
const MOST_OOM_SCORE = 1000;

const checkedEnvs = new WeakSet<Launch["env"]>();
let isShellBash: boolean | undefined;
let ownOomScore: number | null | undefined;

export function termsOf(
  launch: Launch,
  { adjustments, notices }: Inherited,
  measuredBy: MeasuredBy,
  cgroup: AttemptCgroup | null,
): Terms {
  return {
    boot: bootId(),
    note: launch.note,
    program: launch.argv[0]?.slice(0, PROGRAM_LENGTH) ?? "",
    cwd: launch.cwd,
    stdinPath: launch.stdinPath,
    stdoutPath: launch.files?.stdout,
    stderrPath: launch.files?.stderr,
    jobFiles: launch.oomPatterns.length === 0 ? undefined : jobFilesOf(launch),
    jobErrorPath: jobErrorPathOf(launch),
    adjustments,
    notices,
    bashHint: hintFor(launch),
    grant: launch.grant,
    cpuWeight: launch.cpuWeight,
    gpuDevices: launch.gpuDevices,
    limitMib: launch.limitMib,
    mayGrow: launch.mayGrow,
    rerunnable: launch.rerunnable,
    pausing: launch.pausing,
    expectedMs: launch.expectedMs,
    parentRun: launch.parentRun,
    graceMs: launch.graceMs,
    warning: warningOf(launch),
    oomExitCodes: launch.oomExitCodes,
    oomPatterns: launch.oomPatterns,
    measuredClient: launch.measuredClient,
    measuredBy,
    cgroup,
  };
}

export function requestOf(
  launch: Launch,
  attempt: RunningAttempt,
  logs: { home: string; logMaxBytes: number },
): KeeperRequest {
  const { cgroup } = attempt.terms;
  return {
    claimPath: attempt.claimPath,
    terms: JSON.stringify(attempt.terms),
    argv: launch.argv,
    cwd: launch.cwd,
    env: launch.env,
    attemptEnv: launch.attemptEnv,
    umask: launch.umask,
    adjustments: attempt.terms.adjustments,
    stdinPath: launch.stdinPath,
    stdoutPath: launch.files?.stdout,
    stderrPath: launch.files?.stderr,
    relay: launch.relay,
    timeoutMs: launch.timeoutMs,
    graceMs: launch.graceMs,
    logPrefix: `${logFolder(logs.home, launch.id.run)}/${attempt.key}`,
    longLogPrefix: `${longLogFolder(logs.home)}/${attempt.key}`,
    segmentBytes: segmentBytes(launch.logMaxBytes ?? logs.logMaxBytes),
    overflow: launch.overflow,
    oomScoreAdj: oomScoreOf(launch),
    cgroup: cgroup && cgroupRequest(cgroup, attempt.cgroupLimitBytes, weightOf(attempt.terms)),
  };
}

/** Why no system could start this launch; null if there is no such reason. */
export function findFlaw(launch: Launch): string | null {
  if (launch.argv.length === 0) return "the command is empty";
  const hasZero = (text: string | null): boolean => text?.includes("\0") ?? false;
  const envHasZero = (env: Launch["env"]): boolean =>
    Object.entries(env).some((variable) => variable.some(hasZero));
  if (launch.argv.some(hasZero)) return "an argument holds a zero byte";
  if (hasZero(launch.cwd) || hasZero(launch.stdinPath)) return "a path holds a zero byte";
  if (envHasZero(launch.attemptEnv) || (!checkedEnvs.has(launch.env) && envHasZero(launch.env))) {
    return "an environment variable holds a zero byte";
  }
  checkedEnvs.add(launch.env);
  return null;
}

function warningOf({ warning, timeoutMs }: Launch): Terms["warning"] {
  if (warning === undefined || timeoutMs === null) return undefined;
  return { signal: warning.signal, to: warning.to, afterMs: warningAfterMs(warning, timeoutMs) };
}

function hintFor({ argv, env }: Launch): string | undefined {
  isShellBash ??= orNull(() => realpathSync(SHELL))?.endsWith("/bash") ?? false;
  return (isShellBash && argv[0] === SHELL ? null : bashHint(argv, env)) ?? undefined;
}

function oomScoreOf(launch: Launch): number | null {
  if (ownOomScore === undefined) ownOomScore = readOwnOomScoreAdj();
  if (!launch.mayGrow || ownOomScore === null) return null;
  const rise = launch.rerunnable ? OOM_SCORE_RISE.rerunnable : OOM_SCORE_RISE.notRerunnable;
  return Math.min(MOST_OOM_SCORE, Math.max(0, ownOomScore) + rise);
}
