/**
 * Runs the bundle of main.ts from the bytecode that the build left for this Node, which saves an
 * eighth of a quick command's time. Without that, or if V8 rejects it, the source is compiled.
 */
import { existsSync, readFileSync } from "node:fs";
import { createRequire, Module } from "node:module";
import { join } from "node:path";
import { Script } from "node:vm";

type Wrapped = (exports: unknown, require: unknown, module: Module, ...paths: string[]) => void;

const filename = join(__dirname, "main.cjs");
const bytecodePath = join(__dirname, `main-${process.version}-${process.arch}.bytecode`);
const script = new Script(Module.wrap(readFileSync(filename, "utf8")), {
  filename,
  cachedData: existsSync(bytecodePath) ? readFileSync(bytecodePath) : undefined,
});

// The chunks that it loads later require it in turn, and must not run it again.
const main = new Module(filename);
const mainRequire = createRequire(filename);
mainRequire.cache[filename] = main;
(script.runInThisContext() as Wrapped)(main.exports, mainRequire, main, filename, __dirname);
main.loaded = true;
