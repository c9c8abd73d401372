// Compiles the keeper, and the client of snug-sh, into dist/native/. Without a C compiler the build
// goes on, and snug uses Node for both.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, renameSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const root = resolve(import.meta.dirname, "..");

const PROGRAMS = [
  {
    name: "snug-keeper",
    folder: "native",
    without: "The keeper was not built, so snug will use its Node launcher",
  },
  {
    name: "snug-line",
    folder: "native/line",
    without: "The client of snug-sh was not built, so each line will start Node",
  },
];

// A static program runs on any Linux of this architecture, and musl's is the smallest.
const COMPILERS = [["musl-gcc", "-static"], ["cc", "-static"], ["cc"]];
const FLAGS = ["-std=gnu11", "-O2", "-s", "-Wall", "-Wextra"];

function isUpToDate(target, files) {
  const builtAt = statSync(target, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return [...files, import.meta.filename].every((file) => statSync(file).mtimeMs <= builtAt);
}

function compile({ name, folder, without }) {
  const target = join(root, "dist/native", `${process.platform}-${process.arch}`, name);
  const files = readdirSync(join(root, folder)).map((file) => join(root, folder, file));
  if (isUpToDate(target, files)) return;
  // Running processes go on with the old file.
  const partial = `${target}.${process.pid}`;
  const sources = files.filter((file) => file.endsWith(".c"));
  let complaint = "no C compiler was found";
  mkdirSync(dirname(target), { recursive: true });
  for (const [compiler, ...linking] of COMPILERS) {
    const args = [...FLAGS, ...linking, "-o", partial, ...sources];
    const result = spawnSync(compiler, args, { encoding: "utf8" });
    if (result.status === 0) {
      process.stderr.write(result.stderr);
      renameSync(partial, target);
      return;
    }
    complaint = result.stderr || complaint;
  }
  console.warn(`${without}: ${complaint}`);
}

if (process.platform === "linux") PROGRAMS.forEach(compile);
