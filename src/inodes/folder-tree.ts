/** Counts and removes all that is beneath a folder. */
import { opendir, rm } from "node:fs/promises";
import { errorCode } from "../system/system-error.js";
import { ask } from "./ask.js";

export interface InodeCount {
  inodes: number;
  /** False if the bound was reached or a folder could not be read. `inodes` is then a lower bound. */
  isComplete: boolean;
}

const SLASH = Buffer.from("/");

/**
 * Counts the entries beneath a folder that may be changing, up to a bound. Links are not followed.
 * Nothing is looked up file by file, which would load a metadata server, so each name of a
 * hard-linked file counts.
 */
export async function countInodes(folder: string, maxInodes: number): Promise<InodeCount> {
  const count: InodeCount = { inodes: 0, isComplete: true };
  const pending = [Buffer.from(folder)];
  for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
    try {
      // Latin-1 keeps every byte of a name that is not UTF-8.
      for await (const entry of await opendir(path, { encoding: "latin1", bufferSize: 1024 })) {
        if (count.inodes === maxInodes) return { inodes: maxInodes, isComplete: false };
        count.inodes += 1;
        if (!entry.isDirectory()) continue;
        pending.push(Buffer.concat([path, SLASH, Buffer.from(entry.name, "latin1")]));
      }
    } catch (error) {
      const hasVanished = ["ENOENT", "ENOTDIR"].includes(errorCode(error) ?? "");
      if (!hasVanished) count.isComplete = false;
    }
  }
  return count;
}

/** Removes a folder, even if a build left parts of it read-only, as Go's module cache is. */
export async function removeTree(path: string): Promise<void> {
  const options = { recursive: true, force: true, maxRetries: 2 };
  try {
    await rm(path, options);
  } catch (error) {
    if (errorCode(error) !== "EACCES") throw error;
    await ask(["chmod", "-R", "u+rwX", path]);
    await rm(path, options);
  }
}
