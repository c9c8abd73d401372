/** Reads a snapshot, or Slurm's saved output, whole and within the limit. */
import { statSync } from "node:fs";
import { Readable } from "node:stream";
import { blaming } from "../config/blame.js";
import { CAPACITY_LIMITS, parseSnapshot, type Snapshot } from "../core/capacity/index.js";
import { InputError } from "../core/errors.js";
import { parseBoundedJson } from "../input/json.js";
import { isObject } from "../input/json-values.js";
import { formatBytes } from "../core/units.js";
import { asInputError, readBytes, STDIN } from "../history/files.js";
import { readText } from "../input/records-text.js";
import { say } from "../shell/output/print.js";

export interface SavedFile {
  path: string;
  /** Exactly as they are stored. */
  bytes: Buffer;
  /** Unpacked and decoded. */
  text: string;
  /** Null for a pipe. */
  modifiedAtMs: number | null;
}

export async function readSavedFile(path: string): Promise<SavedFile> {
  const modifiedAtMs = checkedModificationMs(path);
  const bytes = Buffer.concat(await allOf(readBytes(path), path));
  const source = { path, note: (_topic: string, note: string): void => say(note) };
  const text = (await allOf(readText(Readable.from([bytes]), source), path)).join("");
  return { path, bytes, text, modifiedAtMs };
}

export function snapshotIn({ path, text }: SavedFile): Snapshot {
  return blaming(path, () => {
    const document = parseDocument(text);
    if (isObject(document) && "meta" in document) throw slurmOutputError();
    return parseSnapshot(document);
  });
}

function parseDocument(text: string): unknown {
  const trimmed = text.trim();
  if (trimmed === "") throw new InputError("is empty; snug snapshot makes a snapshot");
  if (trimmed.startsWith("NodeName=")) throw slurmOutputError();
  return parseBoundedJson(trimmed);
}

function slurmOutputError(): InputError {
  return new InputError("is Slurm's own output; convert it with snug snapshot --nodes FILE");
}

/** Refuses a file that is too large before any of it is read. */
function checkedModificationMs(path: string): number | null {
  if (path === STDIN) return null;
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) throw new InputError(`${path}: is a folder; name a file`);
    if (stats.size > CAPACITY_LIMITS.fileBytes) throw tooLarge(path);
    return stats.isFile() ? Math.floor(stats.mtimeMs) : null;
  } catch (error) {
    throw asInputError(error, path);
  }
}

async function allOf<Piece extends Buffer | string>(
  pieces: AsyncIterable<Piece>,
  path: string,
): Promise<Piece[]> {
  const all: Piece[] = [];
  let length = 0;
  for await (const piece of pieces) {
    length += piece.length;
    if (length > CAPACITY_LIMITS.fileBytes) throw tooLarge(path);
    all.push(piece);
  }
  return all;
}

function tooLarge(path: string): InputError {
  const limit = formatBytes(CAPACITY_LIMITS.fileBytes);
  return new InputError(`${path}: is larger than the limit of ${limit}`);
}
