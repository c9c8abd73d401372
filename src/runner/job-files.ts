/** The files to which a batch script sends its output, in place of its log. */
import { statSync } from "node:fs";
import { appendFile, stat } from "node:fs/promises";
import { hostname } from "node:os";
import { resolve } from "node:path";
import { jobFileName } from "../core/batch-files.js";
import type { AttemptReport } from "../core/scheduler/attempt.js";
import { readBatchJob, type JobLabel } from "../core/tool-commands.js";
import { loginName } from "../system/login-name.js";
import { orNull } from "../system/system-error.js";
import { localClock } from "../system/time-zone.js";
import type { OutputFile } from "./kept-output.js";
import type { Launch } from "./launch.js";

/** Notes how they are before the attempt begins, so that no earlier output is taken for its own. */
export function jobFilesOf(launch: Launch): OutputFile[] | undefined {
  const paths = jobPathsOf(launch);
  if (paths.length === 0) return undefined;
  return paths.map((path) =>
    outputFileOf(
      launch,
      path,
      orNull(() => statSync(path)),
    ),
  );
}

/** None unless it is a batch job. */
export function jobPathsOf(launch: Launch, host?: string): string[] {
  const label = readBatchJob(launch.argv)?.label;
  if (label === undefined) return [];
  return [
    ...new Set([pathOf(launch, label, "output", host), pathOf(launch, label, "error", host)]),
  ];
}

export function outputFileOf(
  launch: Launch,
  path: string,
  before: { size: number; mtimeMs: number } | null,
): OutputFile {
  const appends = readBatchJob(launch.argv)?.label.openMode === "append";
  return appends ? { path, fromByte: before?.size } : { path, staleAtMs: before?.mtimeMs };
}

export function jobErrorPathOf(launch: Launch, host?: string): string | undefined {
  const label = readBatchJob(launch.argv)?.label;
  return label && pathOf(launch, label, "error", host);
}

/** Slurm's line for a killed script's stderr, by which people and tools tell what it ran out of. */
export function killLineOf({ id, ending, endedAt }: AttemptReport, host?: string): string | null {
  if (ending.kind === "timed_out") {
    return `*** JOB ${id.run} ON ${host ?? hostname()} CANCELLED AT ${localClock(endedAt)} DUE TO TIME LIMIT ***`;
  }
  if (ending.kind !== "out_of_memory") return null;
  return `Detected 1 oom_kill event in StepId=${id.run}.batch. Some of the step tasks have been OOM Killed.`;
}

/** The attempt has its result whether or not the file takes the line. */
export async function appendKillLine(path: string, line: string): Promise<void> {
  const isFile = (await stat(path).catch(() => null))?.isFile();
  if (isFile) await appendFile(path, `slurmstepd: error: ${line}\n`).catch(() => {});
}

function pathOf(
  { id, cwd }: Launch,
  label: JobLabel,
  stream: "output" | "error",
  host = hostname(),
): string {
  const place = { run: id.run, user: loginName() ?? "", host };
  return resolve(cwd, jobFileName(label, stream, place));
}
