/**
 * Reads the chunks of a bundle, which the build packs into one file: a line of JSON with the place
 * of each, and then their code. The file is opened as the process begins, so a chunk that is wanted
 * late is still there, and still of this build, when the package has been replaced.
 */
import { closeSync, openSync, readSync } from "node:fs";

type Index = Record<string, [offset: number, bytes: number]>;

/** scripts/build-chunks.js has the same figure. */
const INDEX_BYTES = 16 * 1024;
/** By then it is no quick command. On NFS even an open file goes when another host removes it. */
const COPY_AFTER_MS = 2000;

/** Returns what gives a chunk's code by its name, or null if the bundle has no such chunk. */
export function openChunks(path: string): (name: string) => string | null {
  const fd = openSync(path, "r");
  let copy: Buffer | null = null;
  const read = (offset: number, bytes: number): Buffer => {
    if (copy !== null) return copy.subarray(offset, offset + bytes);
    const buffer = Buffer.allocUnsafe(bytes);
    return buffer.subarray(0, readSync(fd, buffer, 0, bytes, offset));
  };
  const index = JSON.parse(read(0, INDEX_BYTES).toString()) as Index;

  setTimeout(() => {
    try {
      copy = read(0, Math.max(0, ...Object.values(index).map(([offset, bytes]) => offset + bytes)));
      closeSync(fd);
    } catch {
      // Most processes never want another chunk.
    }
  }, COPY_AFTER_MS).unref();

  return (name) => {
    const place = index[name];
    return place === undefined ? null : read(...place).toString();
  };
}
