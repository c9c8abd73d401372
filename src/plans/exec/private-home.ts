/**
 * A phase's private HOME. Tools install under HOME in too many ways to list, so whatever is not a
 * known cache counts as an install, and is never removed.
 */
import { lstat, readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { removeTree } from "../../inodes/index.js";
import { USER_CONFIG } from "./easybuild-defaults.js";

const DISPOSABLE = [
  ".cache",
  ".cargo/git",
  ".cargo/registry",
  ".ccache",
  ".gradle/caches",
  ".lmod.d/.cache",
  ".npm",
  ".nv",
  ".spack/cache",
  "go/pkg/mod",
  USER_CONFIG,
];

/** Removes the caches, and the home too unless a file or a link is left. Returns whether it is kept. */
export async function freeHome(home: string): Promise<boolean> {
  const stats = await lstat(home).catch(() => null);
  if (!stats?.isDirectory()) {
    await rm(home, { force: true });
    return false;
  }
  for (const path of DISPOSABLE) await removeWithin(home, path);
  if (await holdsFiles(home)) return true;
  await removeTree(home);
  return false;
}

/** A step may have linked `.cargo` to the real one, so no link on the way is followed. */
async function removeWithin(folder: string, path: string): Promise<void> {
  const [first = "", ...rest] = path.split("/");
  const entry = join(folder, first);
  if (rest.length === 0) return removeTree(entry);
  if (!(await lstat(entry).catch(() => null))?.isDirectory()) return;
  await removeWithin(entry, rest.join("/"));
  await rmdir(entry).catch(() => {});
}

/** A folder that cannot be read may hold anything. */
async function holdsFiles(folder: string): Promise<boolean> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => null);
  if (entries === null || entries.some((entry) => !entry.isDirectory())) return true;
  for (const { name } of entries) if (await holdsFiles(join(folder, name))) return true;
  return false;
}
