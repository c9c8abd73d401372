/** Tells a script that serves a pool, such as dask's or parsl's, and so runs until it is stopped. */
import type { Options } from "./request.js";

/**
 * `dask_worker`, `hq worker start` or ipyparallel's engine; but no option, variable or folder, such as
 * `--num_worker`, nor `_toil_worker`, which does one job and ends.
 */
const WORKER =
  /(?<![a-z]|toil_|(?:\s-|\$)[\w{-]{0,40})(?:worker|ipengine|ipyparallel\.engine)(?![a-z]|[\w.-]{0,40}[/=])/i;

export function isWorkerScript(options: Options, script: string): boolean {
  return WORKER.test(`${options.last("job-name")?.value ?? ""} ${commandsOf(script)}`);
}

/** Without comments, and with continued lines joined. */
export function commandsOf(script: string): string {
  return script.replaceAll("\\\n", " ").replace(/(?<!\S)#.*/g, "");
}
