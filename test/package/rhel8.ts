/** The libraries of RHEL 8, from conda-forge: glibc 2.28, and the libstdc++ of GCC 8. */
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { need } from "../support/needs.js";

const PREFIX = process.env.SNUG_TEST_RHEL8 ?? "";
const GLIBC = join(PREFIX, "x86_64-conda-linux-gnu/sysroot/lib64");

export function needRhel8() {
  const remedy =
    "run micromamba create -p DIR -c conda-forge -f test/package/rhel8.txt, " +
    "and set SNUG_TEST_RHEL8 to DIR";
  return process.arch === "x64" && need(PREFIX !== "" && existsSync(GLIBC), remedy);
}

/** Writes a Node that names those libraries and their loader, so that each Node it starts has them too. */
export function writeRhel8Node(path: string) {
  const patchelf = (...args: string[]) =>
    execFileSync(join(PREFIX, "bin/patchelf"), [...args, path]);
  copyFileSync(process.execPath, path);
  // In the other order, or in one call, patchelf leaves a Node that crashes.
  patchelf("--force-rpath", "--set-rpath", `${GLIBC}:${join(PREFIX, "lib")}`);
  patchelf("--set-interpreter", join(GLIBC, "ld-2.28.so"));
}

/** The file names of the shared libraries that a process has loaded. */
export function librariesOf(pid: number) {
  const names = readFileSync(`/proc/${pid}/maps`, "utf8").match(/[^/\n]+\.so[\d.]*$/gm);
  return [...new Set(names)].sort();
}
