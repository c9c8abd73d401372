/** `--creates`: removes what an earlier attempt made at a path, and never anything else. */
import { lstatSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Leftover } from "../core/scheduler/attempt.js";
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

/** Readies the paths for an attempt. It throws if a leftover cannot be removed. */
export async function clearLeftovers({ id, files, leftovers = [] }: Launch): Promise<Clearance> {
  const clearance: Clearance = { free: [], notices: [] };
  for (const path of files?.creates ?? []) {
    const stamp = stampOf(path);
    const known = leftovers.filter((leftover) => leftover.path === path);
    if (known.some((leftover) => leftover.stamp === stamp)) {
      await rm(path, { recursive: true }).catch((error) => {
        throw new Error(
          `cannot remove ${path}, which an earlier attempt left: ${systemCause(error)}`,
        );
      });
    } else if (stamp !== null) {
      const why = known.length > 0 ? "has changed since its last attempt" : UNKNOWN_ORIGIN;
      if (id.number > 1) clearance.notices.push(`${path} is left whole: it ${why}`);
      continue;
    }
    clearance.free.push({ path, place: placeOf(path) });
  }
  return clearance;
}

const UNKNOWN_ORIGIN = "existed before the first attempt, or no attempt was seen to make it";

/** A link that has appeared among a path's folders could lead to files that were there before. */
export function leftoversAt(free: FreePath[]): Leftover[] {
  return free.flatMap(({ path, place }) => {
    const stamp = placeOf(path) === place ? stampOf(path) : null;
    return stamp === null ? [] : [{ path, stamp }];
  });
}

/** Null if nothing is there. It leaves out the device, whose number differs from host to host. */
function stampOf(path: string): string | null {
  const stats = orNull(() => lstatSync(path, { bigint: true }));
  return stats && `${stats.ino}:${stats.mtimeNs}`;
}

function placeOf(path: string): string {
  const folder = dirname(path);
  if (folder === path) return path;
  return join(orNull(() => realpathSync(folder)) ?? placeOf(folder), basename(path));
}
