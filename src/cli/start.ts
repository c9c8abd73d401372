/**
 * Runs a bundle from the bytecode that the build left for this Node, which starts a quick command
 * sooner. Without that, or if V8 rejects it, the source is compiled.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { openChunks } from "./chunks.js";

/** The bundle's name, which the build puts in. */
declare const BUNDLE: string;

type Loaded = { exports: unknown };
type Wrapped = (exports: unknown, require: unknown, module: Loaded, ...paths: string[]) => void;

const stem = join(__dirname, BUNDLE);
const chunks = openChunks(`${stem}.chunks`, `${stem}-${process.version}-${process.arch}.bytecode`);
const loaded = new Map<string, Loaded>();

function requireChunk(name: string): unknown {
  const known = loaded.get(name);
  if (known !== undefined) return known.exports;
  const code = chunks.codeOf(name);
  return code === undefined ? module.require(name) : load(name, code);
}

function load(name: string, code: string): unknown {
  const filename = join(__dirname, name);
  const chunk = { exports: {} };
  // The chunks that it loads require it in turn, and must not run it again.
  loaded.set(name, chunk);
  const wrapped = new Script(wrap(code), {
    filename,
    cachedData: chunks.bytecodeOf(name),
  }).runInThisContext() as Wrapped;
  wrapped(chunk.exports, requireChunk, chunk, filename, __dirname);
  return chunk.exports;
}

/** scripts/build-bytecode.js compiles the same text. */
function wrap(code: string): string {
  return `(function (exports, require, module, __filename, __dirname) { ${code}\n});`;
}

load(`./${BUNDLE}.cjs`, readFileSync(`${stem}.cjs`, "utf8"));
