import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { writePack } from "./build-chunks.js";

/** The chunks of the commands whose start is most of their time. */
const QUICK = ["run", "submit", "map", "wait", "ls", "why", "show", "logs", "cancel"];

/** Compiles ahead of time what a quick command of a bundle loads, for src/cli/start.ts. */
export function saveBytecode(bundle, output, libraries) {
  const chunks = new Set(output.filter(({ isEntry, name }) => isEntry || QUICK.includes(name)));
  for (const { imports } of chunks) {
    for (const chunk of output) if (imports.includes(chunk.fileName)) chunks.add(chunk);
  }
  writePack(`dist/cli/${bundle}-${process.version}-${process.arch}.bytecode`, [
    ...[...chunks].map(({ fileName, code }) => [`./${fileName}`, bytecodeOf(code)]),
    ...libraries.map(({ name, code }) => [name, bytecodeOf(code)]),
  ]);
}

function bytecodeOf(code) {
  // V8 would compile each function only at its first call. It accepts bytecode only under the flags
  // that it was saved with, so the flag is put back before that.
  setFlagsFromString("--no-lazy");
  const script = new Script(
    `(function (exports, require, module, __filename, __dirname) { ${code}\n});`,
  );
  setFlagsFromString("--lazy");
  return script.createCachedData();
}
