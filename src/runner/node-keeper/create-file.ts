import { mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode } from "../../system/system-error.js";

/** Creates a private file, and its folders if they are missing. */
export function createFile(path: string, flags: "wx" | "w"): number {
  // Pruning may remove an empty folder between its making and its use.
  for (let triesLeft = 3; ; triesLeft -= 1) {
    try {
      return openSync(path, flags, 0o600);
    } catch (error) {
      if (errorCode(error) !== "ENOENT" || triesLeft === 0) throw error;
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    }
  }
}
