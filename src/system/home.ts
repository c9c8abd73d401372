import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The folder that holds snug's state: `SNUG_HOME`, else the XDG state folder. */
export function homeFolder(env: NodeJS.ProcessEnv = process.env): string {
  if (env.SNUG_HOME) return resolve(env.SNUG_HOME);
  return join(env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "snug");
}

/** The run of a home that this process is part of, if any. */
export function enclosingRunOf(home: string, env = process.env): number | undefined {
  const { SNUG_RUN: run = "", SNUG_RUN_HOME: runHome } = env;
  return /^[1-9]\d*$/.test(run) && runHome === home ? Number(run) : undefined;
}
