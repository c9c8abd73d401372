import { rmSync, writeFileSync } from "node:fs";

/** src/cli/chunks.ts reads the file, and has the same figure. */
const INDEX_BYTES = 16 * 1024;

/** Writes one file that holds these parts, which are pairs of a name and its bytes. */
export function writePack(path, parts) {
  const index = {};
  let offset = INDEX_BYTES;
  for (const [name, bytes] of parts) {
    index[name] = [offset, bytes.length];
    offset += bytes.length;
  }
  const line = `${JSON.stringify(index).padEnd(INDEX_BYTES - 1)}\n`;
  if (line.length > INDEX_BYTES) throw new Error(`${path} has too many parts; raise INDEX_BYTES`);
  writeFileSync(path, Buffer.concat([Buffer.from(line), ...parts.map(([, bytes]) => bytes)]));
}

/** Moves all but the entry of a bundle in dist/cli into one file, with these libraries' code. */
export function packChunks(bundle, output, libraries) {
  const chunks = output.filter((chunk) => !chunk.isEntry);
  for (const { fileName } of chunks) rmSync(`dist/cli/${fileName}`);
  writePack(`dist/cli/${bundle}.chunks`, [
    ...chunks.map(({ fileName, code }) => [`./${fileName}`, Buffer.from(code)]),
    ...libraries.map(({ name, code }) => [name, Buffer.from(code)]),
  ]);
}
