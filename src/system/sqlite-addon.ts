/**
 * Loads SQLite's native module from the package, where scripts/build-sqlite.js put it. The build
 * gives this file to `@photostructure/sqlite` in place of its own loader.
 */
import { existsSync, readFileSync } from "node:fs";
import { InputError } from "../core/errors.js";
import { packagePath } from "./package-path.js";
import { errorMessage, orNull } from "./system-error.js";

/** Names the module for a program that runs from an open descriptor, and so has no package. */
export const ADDON_VARIABLE = "SNUG_SQLITE_ADDON";

const PLATFORM = `${process.platform}-${process.arch}`;

export function addonPath(): string {
  const isMusl = orNull(() => readFileSync("/proc/self/maps", "latin1").includes("/ld-musl-"));
  const onMusl = isMusl ?? existsSync("/etc/alpine-release");
  return packagePath(`dist/native/${PLATFORM}/sqlite${onMusl ? "-musl" : ""}.node`);
}

export default function loadAddon(): unknown {
  const addon = { exports: {} };
  try {
    process.dlopen(addon, process.env[ADDON_VARIABLE] ?? addonPath());
  } catch (error) {
    throw new InputError(
      `cannot load SQLite on ${PLATFORM} (${errorMessage(error)}); snug needs x64 or arm64, ` +
        "glibc 2.28 or musl, and a whole install on a filesystem that is not mounted noexec",
    );
  }
  return addon.exports;
}
