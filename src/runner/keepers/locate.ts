/** Where the keepers are. This is on the path of `snug run`, so it imports little. */
import { join } from "node:path";
import { VERSION } from "../../core/version.js";
import { packagePath } from "../../system/package-path.js";

const PLATFORM = `${process.platform}-${process.arch}`;

export function packagedKeeperPath(): string {
  return packagePath(`dist/native/${PLATFORM}/snug-keeper`);
}

/** Where a keeper is compiled when the packaged one does not suit this machine. */
export function compiledKeeperPath(home: string): string {
  return join(home, "native", `${VERSION}-${PLATFORM}`, "snug-keeper");
}
