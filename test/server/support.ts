import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { connectLocal } from "../../src/client/local.js";
import { isRunning, identify } from "../../src/system/process-identity.js";
import type { Home } from "../support/home.js";

/** Shell text that waits until a file exists. */
export const until = (file: string) => `until [ -e ${file} ]; do sleep 0.05; done`;

export async function appears(home: Home, file: string) {
  await expect.poll(() => existsSync(home.path(file))).toBe(true);
}

export function linesOf(home: Home, file: string) {
  return readFileSync(home.path(file), "utf8").trimEnd().split("\n");
}

export function outcomes(run) {
  return run.attempts.map((attempt) => attempt.outcome);
}

export function grants(run) {
  return run.attempts.map((attempt) => attempt.granted_memory_mib);
}

export async function killServer(home: Home) {
  const server = identify((await home.json("server", "status")).pid)!;
  process.kill(server.pid, "SIGKILL");
  await home.poll(() => isRunning(server)).toBe(false);
}

/** Mounts a filesystem as the home, and unmounts it once its server has stopped. */
export function mountHome(
  home: Home,
  program: string,
  args: string[],
  onFinished = onTestFinished,
) {
  const path = home.env.SNUG_HOME!;
  mkdirSync(path);
  execFileSync(program, [...args, path]);
  onFinished(async () => {
    await home.snug(["server", "stop", "--cancel"]);
    execFileSync("umount", ["--lazy", path]);
  });
  return path;
}

/** A client of a server that is already up. */
export function clientOf(home: Home) {
  const serverCommand = () => Promise.reject(new Error("the test's server is not running"));
  return connectLocal({ home: home.env.SNUG_HOME!, serverCommand });
}
