/** A program of the package that can still be started once the package is replaced or away. */
import { fstatSync, openSync, statSync } from "node:fs";
import { orNull } from "../../system/system-error.js";

/** Node would look for the real path of a held script, and there is none. */
export const KEEP_SCRIPT_PATH = "--preserve-symlinks-main";

const held = new Map<string, number | null>();

/**
 * Opens the file for the life of this process, and returns what gives a path to that very file.
 * It is the file's own path while that holds, so that `ps` shows the program's name.
 */
export function holdProgram(path: string): () => string {
  const fd = held.get(path) ?? orNull(() => openSync(path, "r"));
  held.set(path, fd);
  return () => {
    // On NFS, a file that another host has removed is gone even for those who hold it.
    const own = fd === null || process.platform !== "linux" ? null : orNull(() => fstatSync(fd));
    const isInPlace = own === null || own.ino === orNull(() => statSync(path))?.ino;
    return isInPlace ? path : `/proc/${process.pid}/fd/${fd}`;
  };
}
