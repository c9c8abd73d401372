/**
 * Reads the chunks of a bundle, which the build packs into one file: a line of JSON with the place
 * of each, and then their code. Their bytecode is in a second file of that form. Both are opened as
 * the process begins, so a chunk that is wanted late is still there, and still of this build, when
 * the package has been replaced.
 */
import { closeSync, openSync, readSync } from "node:fs";

type Index = Record<string, [offset: number, bytes: number]>;

export interface Chunks {
  /** Undefined if the bundle has no such chunk. */
  codeOf(name: string): string | undefined;
  bytecodeOf(name: string): Buffer | undefined;
}

/** scripts/build-chunks.js has the same figure. */
const INDEX_BYTES = 16 * 1024;
/** By then it is no quick command. On NFS even an open file goes when another host removes it. */
const COPY_AFTER_MS = 2000;

export function openChunks(codePath: string, bytecodePath: string): Chunks {
  const code = new Pack(codePath);
  let bytecode = ifPossible(() => new Pack(bytecodePath));
  setTimeout(() => {
    // Most processes never want another chunk, so neither failure matters.
    ifPossible(() => code.copy());
    ifPossible(() => bytecode?.close());
    bytecode = undefined;
  }, COPY_AFTER_MS).unref();
  return {
    codeOf: (name) => code.part(name)?.toString(),
    bytecodeOf: (name) => ifPossible(() => bytecode?.part(name)),
  };
}

class Pack {
  private readonly fd: number;
  private readonly index: Index;
  private copied: Buffer | null = null;

  constructor(path: string) {
    this.fd = openSync(path, "r");
    this.index = JSON.parse(this.read(0, INDEX_BYTES).toString()) as Index;
  }

  part(name: string): Buffer | undefined {
    const place = this.index[name];
    return place && this.read(...place);
  }

  /** Goes on from memory. */
  copy(): void {
    const ends = Object.values(this.index).map(([offset, bytes]) => offset + bytes);
    this.copied = this.read(0, Math.max(0, ...ends));
    this.close();
  }

  close(): void {
    closeSync(this.fd);
  }

  private read(offset: number, bytes: number): Buffer {
    if (this.copied !== null) return this.copied.subarray(offset, offset + bytes);
    const buffer = Buffer.allocUnsafe(bytes);
    return buffer.subarray(0, readSync(this.fd, buffer, 0, bytes, offset));
  }
}

function ifPossible<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
