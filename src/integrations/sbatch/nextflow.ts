/** What snug knows of the scripts that Nextflow submits, and of the files that it watches. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fellShort } from "../../core/states.js";
import type { BatchJob } from "./job-command.js";

export interface NextflowTask {
  process: string;
  inputs: string[];
}

/** Newer versions write the first form. A tag in brackets tells the tasks of one process apart. */
const TASK_NAME = /^(?:### name: '|# NEXTFLOW TASK: )([^\s']+)/m;
const STAGING = /^nxf_stage\(\) \{\n([^]*?)^\}/m;
const STAGED_FILE = /^\s*(?:ln(?: -s)?|cp -fRL) ((?:\\.|[^\s\\])+) /gm;
const CANCELLED = 143;

/** Null for any other script. */
export function nextflowTaskOf(script: string): NextflowTask | null {
  const process = TASK_NAME.exec(script)?.[1];
  if (process === undefined || !script.includes("nxf_main")) return null;
  const staged = [...(STAGING.exec(script)?.[1] ?? "").matchAll(STAGED_FILE)];
  return { process, inputs: staged.map(([, path = ""]) => path.replace(/\\(.)/g, "$1")) };
}

/**
 * A task that was killed outright has written no exit file. Nextflow would wait minutes for it, and
 * then have no status for `errorStrategy` to go by.
 */
export function leaveExitFile({ origin, task, run }: BatchJob): void {
  const isUnsuccessful = fellShort(run.state);
  if (origin !== "nextflow" || task !== null || !isUnsuccessful) return;
  try {
    writeFileSync(join(run.cwd, ".exitcode"), String(run.exit_code || CANCELLED), { flag: "wx" });
  } catch {
    // The task has written its own, or its folder has been cleaned away.
  }
}
