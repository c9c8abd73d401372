/** Where the keepers are. This is on the path of `snug run`, so it imports little. */
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { VERSION } from "../../system/version.js";

const PLATFORM = `${process.platform}-${process.arch}`;

/** Found without a look at the disk, from which an upgrade takes the package for a while. */
const ROOT = dirname(fileURLToPath(import.meta.url)).replace(
  /\/(dist|dist\/cli|src\/runner\/keepers)$/,
  "",
);

/**
 * A path in the installed package or the checkout, whether this code is bundled or not. A process
 * that lasts must read the file as it begins, or keep it with `holdProgram`.
 */
export function packagePath(path: string): string {
  return join(ROOT, path);
}

export function packagedKeeperPath(): string {
  return packagePath(`dist/native/${PLATFORM}/snug-keeper`);
}

/** Where a keeper is compiled when the packaged one does not suit this machine. */
export function compiledKeeperPath(home: string): string {
  return join(home, "native", `${VERSION}-${PLATFORM}`, "snug-keeper");
}
