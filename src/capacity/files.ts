/** Reads a snapshot, or Slurm's saved output, whole and within the limit. */
import { statSync } from "node:fs";
import { Readable } from "node:stream";
import { blaming } from "../config/blame.js";
import { CAPACITY_LIMITS, type Snapshot } from "../core/capacity/index.js";
import { InputError } from "../core/errors.js";
import { gather, readChunks, STDIN } from "../input/bytes.js";
import { isObject } from "../input/json-values.js";
import { parseBoundedJson } from "../input/json.js";
import { recordsText } from "../input/records-text.js";
import { parseSnapshot } from "../input/snapshot.js";
import { say } from "../shell/output/print.js";
import { orNull } from "../system/system-error.js";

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
  const { fileBytes } = CAPACITY_LIMITS;
  const stats = path === STDIN ? null : orNull(() => statSync(path));
  const chunks = await gather(readChunks(path), path, fileBytes);
  const pieces = recordsText(Readable.from(chunks).iterator(), path, (_, note) => say(note));
  const text = (await gather(pieces, path, fileBytes)).join("");
  const bytes = Buffer.concat(chunks);
  return { path, bytes, text, modifiedAtMs: stats?.isFile() ? Math.floor(stats.mtimeMs) : null };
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
