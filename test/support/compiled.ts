import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";

const CACHE = resolve(import.meta.dirname, "../../node_modules/.cache/snug");

/** The path of the program that one C file makes. Compiles it if need be. */
export function compiled(source: string) {
  const program = join(CACHE, basename(source, ".c"));
  const builtAt = statSync(program, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (builtAt < statSync(source).mtimeMs) {
    // Test files run side by side, so none may see half a program.
    const partial = `${program}.${process.pid}`;
    mkdirSync(CACHE, { recursive: true });
    execFileSync("cc", ["-O1", "-Wall", "-Wextra", "-o", partial, source]);
    renameSync(partial, program);
  }
  return program;
}
