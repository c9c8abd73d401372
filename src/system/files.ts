import {
  closeSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { orNull } from "./system-error.js";

/** Where an absolute path leads once the links among its folders are followed. It need not exist. */
export function realPlace(path: string): string {
  const folder = dirname(path);
  if (folder === path) return path;
  return join(orNull(() => realpathSync.native(folder)) ?? realPlace(folder), basename(path));
}

/**
 * Writes a private JSON file so that no reader ever sees half of it. A `durable` one is on the disk
 * before it takes the name. Only one process may write to a path.
 */
export function replaceJson(path: string, value: unknown, { durable = false } = {}): void {
  replaceText(path, JSON.stringify(value), { durable });
}

/** As `replaceJson`, for any text. */
export function replaceText(path: string, text: string, { durable = false } = {}): void {
  const draft = `${path}.new`;
  writeFileSync(draft, text, { mode: 0o600, flush: durable });
  renameSync(draft, path);
}

/** The names in a folder; none if it cannot be read. */
export function namesIn(folder: string): string[] {
  return orNull(() => readdirSync(folder)) ?? [];
}

/** The text of a file of the system's or of snug's own; empty if it cannot be read. */
export function textOrEmpty(path: string): string {
  return orNull(() => readFileSync(path, "utf8")) ?? "";
}

/** The first lines of a regular file, however large it is; empty for anything else. */
export function startOf(path: string): string {
  const descriptor = orNull(() => (statSync(path).isFile() ? openSync(path, "r") : null));
  if (descriptor === null) return "";
  const start = Buffer.alloc(256);
  const length = orNull(() => readSync(descriptor, start)) ?? 0;
  closeSync(descriptor);
  return start.toString("utf8", 0, length);
}
