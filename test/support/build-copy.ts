import { cpSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "../..");

/** Copies the built package into a new folder, for a test to alter, and returns its dist/cli. */
export function copyBuild(folder: string) {
  cpSync(join(ROOT, "dist"), join(folder, "dist"), { recursive: true });
  cpSync(join(ROOT, "package.json"), join(folder, "package.json"));
  return join(folder, "dist/cli");
}
