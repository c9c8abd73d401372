/** `--creates`: removes what an earlier attempt made at a path, and never anything else. */
import { lstatSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import type { Leftover } from "../core/scheduler/attempt.js";
import { realPlace } from "../system/files.js";
import { orNull, systemCause } from "../system/system-error.js";
import type { Launch } from "./launch.js";

/** A path at which there was nothing. `place` is where the links in its folders led then. */
export interface FreePath {
  path: string;
  place: string;
}

export interface Clearance {
  free: FreePath[];
  notices: string[];
}

/** A file's times come from a coarser clock than an attempt's, which may lag by a tick or two. */
const LAG_MS = 25;
/** Within this time of an attempt's end, what is at its paths is as the attempt left it. */
const PROMPT_MS = 250;

const UNKNOWN_ORIGIN = "existed before the first attempt, or no attempt was seen to make it";
const CHANGED = "has changed since its last attempt";
const MOVED_IN = "holds something older than its last attempt";

/** Readies the paths for an attempt. It throws if a leftover cannot be removed. */
export async function clearLeftovers({ id, files, leftovers = [] }: Launch): Promise<Clearance> {
  const clearance: Clearance = { free: [], notices: [] };
  for (const path of files?.creates ?? []) {
    const known = leftovers.findLast((leftover) => leftover.path === path);
    const kept = inodeOf(path) === null ? null : await removeIfOwn(path, known);
    if (kept === null) clearance.free.push({ path, place: realPlace(path) });
    else if (id.number > 1) clearance.notices.push(`${path} is left whole: it ${kept}`);
  }
  return clearance;
}

/** A link that has appeared among a path's folders could lead to files that were there before. */
export function leftoversAt(free: FreePath[], startedAt: number, endedAt: number): Leftover[] {
  return free.flatMap(({ path, place }) => {
    const inode = realPlace(path) === place ? inodeOf(path) : null;
    if (inode === null) return [];
    // A file server's clock may be ahead of this one.
    const isPrompt = Date.now() - endedAt < PROMPT_MS;
    const changedAt = isPrompt ? orNull(() => Math.floor(lstatSync(path).ctimeMs)) : null;
    return [{ path, inode, startedAt, endedAt: Math.max(endedAt, changedAt ?? 0) }];
  });
}

/** Returns why it was kept, or null. */
async function removeIfOwn(path: string, known: Leftover | undefined): Promise<string | null> {
  if (known === undefined) return UNKNOWN_ORIGIN;
  if (known.inode !== inodeOf(path)) return CHANGED;
  try {
    const foreign = await findForeign(Buffer.from(path), known);
    if (foreign === null) await rm(path, { recursive: true });
    return foreign;
  } catch (error) {
    throw new Error(`cannot remove ${path}, which an earlier attempt left: ${systemCause(error)}`);
  }
}

/** Whether anything at or beneath a path was changed after the attempt, or was born before it. */
async function findForeign(path: Buffer, attempt: Leftover): Promise<string | null> {
  const stats = await lstat(path);
  if (Math.floor(stats.ctimeMs) > attempt.endedAt) return CHANGED;
  // A filesystem may record a birth in whole seconds, or as 0 if not at all.
  const bornBy = stats.birthtimeMs + (stats.birthtimeMs % 1000 === 0 ? 1000 : 0) + LAG_MS;
  const isOlder = stats.birthtimeMs > 0 && bornBy < attempt.startedAt;
  const hasOtherName = !stats.isDirectory() && stats.nlink > 1;
  if (isOlder && !hasOtherName) return MOVED_IN;
  for (const name of stats.isDirectory() ? await readdir(path, "buffer") : []) {
    const foreign = await findForeign(Buffer.concat([path, Buffer.from("/"), name]), attempt);
    if (foreign !== null) return foreign;
  }
  return null;
}

/** Null if nothing is there. It leaves out the device, whose number differs from host to host. */
function inodeOf(path: string): string | null {
  return orNull(() => String(lstatSync(path, { bigint: true }).ino));
}
