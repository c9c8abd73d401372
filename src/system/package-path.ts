import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** Found without a look at the disk, from which an upgrade takes the package for a while. */
const ROOT = dirname(fileURLToPath(import.meta.url)).replace(/\/(dist|dist\/cli|src\/system)$/, "");

/**
 * A path in the installed package or the checkout, whether this code is bundled or not. A process
 * that lasts must read the file as it begins, or keep it with `holdProgram`.
 */
export function packagePath(path: string): string {
  return join(ROOT, path);
}
