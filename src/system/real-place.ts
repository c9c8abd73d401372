import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { orNull } from "./system-error.js";

/** Where an absolute path leads once the links among its folders are followed. It need not exist. */
export function realPlace(path: string): string {
  const folder = dirname(path);
  if (folder === path) return path;
  return join(orNull(() => realpathSync.native(folder)) ?? realPlace(folder), basename(path));
}
