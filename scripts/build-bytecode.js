import { readFileSync, writeFileSync } from "node:fs";
import { Module } from "node:module";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

/** Compiles the entry of a bundle in dist/cli ahead of time, for src/cli/start.ts. */
export function saveBytecode(bundle) {
  // V8 would compile each function only at its first call. It accepts bytecode only under the flags
  // that it was saved with, so the flag is put back before that.
  setFlagsFromString("--no-lazy");
  const script = new Script(Module.wrap(readFileSync(`dist/cli/${bundle}.cjs`, "utf8")));
  setFlagsFromString("--lazy");
  const path = `dist/cli/${bundle}-${process.version}-${process.arch}.bytecode`;
  writeFileSync(path, script.createCachedData());
}
