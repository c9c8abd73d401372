/**
 * Makes a version 2 cgroup able to hold limited ones. The kernel lets a cgroup other than the root
 * pass controllers down only while it holds no process, so snug first steps into a leaf.
 */
import { accessSync, constants, existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { orNull } from "../../system/system-error.js";
import { readKernelFile, writeKernelFile } from "../kernel-files.js";
import { readProcess } from "../measure/proc.js";
import { childNames, readPids, removeIfEmpty } from "./files.js";

/** Why a kind of cgroup cannot be used here, as a clause. */
export class CgroupsUnavailable extends Error {}

export interface Foothold {
  /** The cgroup beneath which snug makes its own. */
  path: string;
  /** Undoes the preparation, unless other cgroups still rely on it. */
  release(): void;
}

const CONTROLLERS = ["memory", "cpu"];

export function prepareUnified(ownPath: string, name: string): Foothold {
  const leafName = `${name}-self`;
  // An earlier worker of this process may have had to leave it in the leaf.
  const path = basename(ownPath) === leafName ? dirname(ownPath) : ownPath;
  if (!listed(path, "cgroup.controllers").includes("memory")) {
    throw new CgroupsUnavailable(`${path} does not have the memory controller`);
  }
  if (orNull(() => accessSync(join(path, "cgroup.procs"), constants.W_OK)) === null) {
    throw new CgroupsUnavailable(`${path} is not delegated to this user`);
  }
  const isRoot = !existsSync(join(path, "cgroup.type"));
  if (!isRoot) return stepIntoLeaf(path, leafName);
  if (!listed(path, "cgroup.subtree_control").includes("memory")) {
    throw new CgroupsUnavailable("the root cgroup does not pass the memory controller down");
  }
  return { path, release: () => {} };
}

/** Gives a cgroup's children its controllers, and says whether `cpu` is among them. */
export function passControllersDown(path: string): boolean {
  const control = join(path, "cgroup.subtree_control");
  writeKernelFile(control, "+memory");
  return orNull(() => writeKernelFile(control, "+cpu")) !== null;
}

function stepIntoLeaf(path: string, leafName: string): Foothold {
  const leaf = join(path, leafName);
  if (!(readPids(path) ?? []).every(isOwnProcess)) {
    throw new CgroupsUnavailable(`${path} also holds processes that are not snug's`);
  }
  const release = (): void => {
    if (childNames(path).some((name) => name !== leafName)) return;
    for (const controller of CONTROLLERS) {
      orNull(() => writeKernelFile(join(path, "cgroup.subtree_control"), `-${controller}`));
    }
    moveOwnProcesses(leaf, path);
    removeIfEmpty(leaf);
  };
  try {
    mkdirSync(leaf, { recursive: true });
    moveOwnProcesses(path, leaf);
    passControllersDown(path);
  } catch (error) {
    release();
    throw error;
  }
  return { path, release };
}

function moveOwnProcesses(from: string, to: string): void {
  for (const pid of (readPids(from) ?? []).filter(isOwnProcess)) {
    orNull(() => writeKernelFile(join(to, "cgroup.procs"), pid));
  }
}

function isOwnProcess(pid: number): boolean {
  return pid === process.pid || readProcess(pid)?.parent === process.pid;
}

function listed(path: string, file: string): string[] {
  return readKernelFile(join(path, file))?.trim().split(" ") ?? [];
}
