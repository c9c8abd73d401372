import { rmSync, writeFileSync } from "node:fs";

/** src/cli/chunks.ts reads the file, and has the same figure. */
const INDEX_BYTES = 16 * 1024;

/** Moves all but the entry of a bundle in dist/cli into one file. */
export function packChunks(bundle, output) {
  const chunks = output.filter((chunk) => !chunk.isEntry);
  const index = {};
  let offset = INDEX_BYTES;
  for (const { fileName, code } of chunks) {
    index[`./${fileName}`] = [offset, Buffer.byteLength(code)];
    offset += Buffer.byteLength(code);
    rmSync(`dist/cli/${fileName}`);
  }
  const line = `${JSON.stringify(index).padEnd(INDEX_BYTES - 1)}\n`;
  if (line.length > INDEX_BYTES)
    throw new Error(`${bundle} has too many chunks; raise INDEX_BYTES`);
  writeFileSync(`dist/cli/${bundle}.chunks`, line + chunks.map(({ code }) => code).join(""));
}
