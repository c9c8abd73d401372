import { spawnSync } from "node:child_process";
import { existsSync, fstatSync } from "node:fs";
import { awaitPackage } from "../system/await-package.js";
import { homeFolder } from "../system/home.js";
import { packagePath } from "../system/package-path.js";
import { compiledKeeperPath, packagedKeeperPath } from "./keepers/locate.js";

/** Waits for `rewindFile`'s keeper, if an upgrade has taken it away. */
export async function awaitRewinder(): Promise<void> {
  if (!existsSync(packagedKeeperPath())) await awaitPackage(packagePath("dist/cli/snug.cjs"));
}

/**
 * Cuts a regular file back to `offset`, and moves the position that every holder of the descriptor
 * shares to there. Says whether it did. Node cannot seek, so the C keeper does it.
 */
export function rewindFile(fd: number, offset: number): boolean {
  const file = fstatSync(fd);
  if (!file.isFile() || offset > file.size) return false;
  return [packagedKeeperPath(), compiledKeeperPath(homeFolder())].some((keeper) => {
    const args = ["rewind", String(offset)];
    return spawnSync(keeper, args, { stdio: ["ignore", fd, "ignore"] }).status === 0;
  });
}
