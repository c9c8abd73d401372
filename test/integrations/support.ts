import { readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { Home, SNUG } from "../support/home.js";

/** A home with a server, in a project of its own, where `snug-sh` is linked as npm would link it. */
export async function toolHome(...serverFlags: string[]) {
  const home = await Home.withServer(...serverFlags);
  symlinkSync(join(dirname(SNUG), "snug-sh"), join(home.root, "bin/snug-sh"));
  home.write("snug.toml", "");
  home.env.TMPDIR = home.root;
  // Under this variable Snakemake polls every second, and not every ten.
  home.env.CI = "true";
  return home;
}

/** The pids of the helpers that `snug-sh` has started with the home's root as its `TMPDIR`. */
export async function helpersOf(home: Home) {
  const { stdout } = await home.start("pgrep", ["-f", `sh-helper ${home.root}/`]).done;
  return stdout.split("\n").filter(Boolean).map(Number);
}

/** Runs shell text that must succeed, and returns its output. */
export async function succeed(home: Home, text: string) {
  const result = await home.shell(`set -eo pipefail\n${text}`);
  expect(result.status, result.stderr).toBe(0);
  return result;
}

/** Writes a docs page's blocks that are marked `file=NAME`, and runs all its plain `sh` blocks. */
export function followPage(home: Home, page: string) {
  const text = readFileSync(join(import.meta.dirname, "../../docs", page), "utf8");
  const commands: string[] = [];
  for (const [, language, file, body] of text.matchAll(
    /^```(\w+)(?: file=(\S+))?\n([^]*?)^```/gm,
  )) {
    if (file !== undefined) home.write(file, body);
    else if (language === "sh") commands.push(body);
  }
  expect(commands).not.toEqual([]);
  return succeed(home, commands.join(""));
}

export async function runsOf(home: Home, job: string) {
  return home.json("ls", "--job", job);
}

export function outcomes(run) {
  return run.attempts.map(({ outcome }) => outcome);
}
