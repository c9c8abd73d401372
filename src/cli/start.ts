/**
 * Runs a bundle from the bytecode that the build left for this Node, which saves an eighth of a
 * quick command's time. Without that, or if V8 rejects it, the source is compiled.
 */
import { existsSync, readFileSync } from "node:fs";
import { createRequire, Module } from "node:module";
import { join } from "node:path";
import { Script } from "node:vm";
import { openChunks } from "./chunks.js";

/** The bundle's name, which the build puts in. */
declare const BUNDLE: string;

type Loaded = { exports: unknown };
type Wrapped = (exports: unknown, require: unknown, module: Loaded, ...paths: string[]) => void;

const stem = join(__dirname, BUNDLE);
const chunkOf = openChunks(`${stem}.chunks`);
const nodeRequire = createRequire(__filename);
const loaded = new Map<string, Loaded>();

function requireChunk(name: string): unknown {
  const known = loaded.get(name);
  if (known !== undefined) return known.exports;
  const code = chunkOf(name);
  return code === null ? nodeRequire(name) : load(name, code);
}

function load(name: string, code: string, cachedData?: Buffer): unknown {
  const filename = join(__dirname, name);
  const chunk = { exports: {} };
  // The chunks that it loads require it in turn, and must not run it again.
  loaded.set(name, chunk);
  const wrapped = new Script(Module.wrap(code), {
    filename,
    cachedData,
  }).runInThisContext() as Wrapped;
  wrapped(chunk.exports, requireChunk, chunk, filename, __dirname);
  return chunk.exports;
}

const bytecodePath = `${stem}-${process.version}-${process.arch}.bytecode`;
const bytecode = existsSync(bytecodePath) ? readFileSync(bytecodePath) : undefined;
load(`./${BUNDLE}.cjs`, readFileSync(`${stem}.cjs`, "utf8"), bytecode);
