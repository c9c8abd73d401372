import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";

/**
 * Whether something that tests need is here. In CI a missing one is an error; elsewhere the tests
 * skip, and this says what to install.
 */
export function need(present, remedy) {
  if (present) return true;
  if (process.env.CI) throw new Error(`CI must not skip tests: ${remedy}`);
  console.warn(`skipping some tests: ${remedy}`);
  return false;
}

function isOnPath(program) {
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  return spawnSync("sh", ["-c", 'command -v "$0"', program], { env }).status === 0;
}

export function needProgram(program, debianPackage) {
  return need(isOnPath(program), `install the package ${debianPackage}`);
}

/**
 * Unlike other tools, EasyBuild may be missing in CI too, which has no package of a current one. So
 * whatever a test with EasyBuild covers in snug needs a test without it as well.
 */
export function hasEasyBuild() {
  if (isOnPath("eb")) return true;
  console.warn("skipping some tests: put EasyBuild 5's eb on PATH, with a modules tool");
  return false;
}

export function needRoot(purpose) {
  return need(process.getuid?.() === 0, `run as root to ${purpose}`);
}

/** The path of a file in the public data sets, which are not part of the project; or null. */
export function publicData(path) {
  const folder = process.env.SNUG_TEST_DATA;
  const full = folder ? resolve(folder, path) : null;
  if (full !== null && existsSync(full)) return full;
  if (full !== null) throw new Error(`SNUG_TEST_DATA has no ${path}`);
  console.warn(`skipping some tests: set SNUG_TEST_DATA to a folder that holds ${path}`);
  return null;
}
