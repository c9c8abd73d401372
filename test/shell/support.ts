import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { UserHome, type User } from "../support/users.js";

/** A home with a server of 4 CPUs and 1 GB, unless the flags say otherwise. */
export async function served(user: User, ...flags: string[]) {
  const home = new UserHome(user);
  await home.startServer("--cpus", "4", "--memory", "1G", ...flags);
  return home;
}

/** Runs text in bash, expects it to succeed, and returns its stdout. */
export async function stdoutOf(home: UserHome, text: string) {
  const { status, stdout, stderr } = await home.shell(text);
  expect(status, stderr).toBe(0);
  return stdout;
}

/** Builds a C program of this folder into the home's. */
export function compile(home: UserHome, name: string) {
  execFileSync("cc", ["-O1", "-o", home.path(name), `${import.meta.dirname}/${name}.c`]);
}

/** The first of the CPUs that the tests may use. */
export const FIRST_CPU = /\d+/.exec(
  execFileSync("sh", ["-c", "grep Cpus_allowed_list /proc/self/status"], { encoding: "utf8" }),
)![0];

export function times(text: string, part: string) {
  return text.split(part).length - 1;
}
