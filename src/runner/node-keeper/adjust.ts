/** Node cannot set a child's niceness, limits or CPUs before it runs, so other programs do. */
import { existsSync } from "node:fs";
import { getPriority } from "node:os";
import type { Adjustments } from "../../core/surroundings.js";

const FOLDERS = ["/usr/bin", "/bin", ...(process.env.PATH?.split(":") ?? [])];

export interface Wrapping {
  /** To put before the command. Each program in them becomes the next. */
  words: string[];
  /** A program that was needed is not installed. */
  unmet: boolean;
}

export function wrappingFor(adjustments: Adjustments | undefined): Wrapping {
  const wrapping: Wrapping = { words: [], unmet: false };
  if (adjustments === undefined) return wrapping;
  const wrap = (name: string, ...args: string[]): void => {
    const program = FOLDERS.map((folder) => `${folder}/${name}`).find((path) => existsSync(path));
    if (program === undefined) wrapping.unmet = true;
    else wrapping.words.push(program, ...args);
  };
  const { niceness, limits, cpus } = adjustments;
  const flags = Object.entries(limits).map(
    ([name, { soft, hard }]) => `--${name}=${soft ?? "unlimited"}:${hard ?? "unlimited"}`,
  );
  if (niceness !== null) wrap("nice", "-n", String(niceness - getPriority()), "--");
  if (cpus !== null) wrap("taskset", "-c", cpus.join(","));
  if (flags.length > 0) wrap("prlimit", ...flags, "--");
  return wrapping;
}
