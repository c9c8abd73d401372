/** The cgroup that holds one home's attempts. It lies beneath the one that snug was started in. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../core/errors.js";
import type { MeasuredBy } from "../../core/scheduler/attempt.js";
import { identify } from "../../system/process-identity.js";
import { orNull, systemCause } from "../../system/system-error.js";
import { writeKernelFile } from "../kernel-files.js";
import type { AttemptCgroup } from "./attempt-cgroup.js";
import { childNames, readOomKills, removeIfEmpty, removeWithin } from "./files.js";
import { ownCgroups, type OwnCgroups } from "./locate.js";
import { CgroupsUnavailable, passControllersDown, prepareUnified } from "./unified.js";

export type LimitMode = "auto" | MeasuredBy;

/**
 * While a worker lives it keeps an empty cgroup of this name in the home's, so that a keeper of an
 * earlier worker cannot remove that from under it.
 */
const HOLD_NAME = /^worker-(\d+)-\d+$/;
let holdsMade = 0;

export class HomeCgroup {
  readonly path: string;
  readonly limitsSwap: boolean;
  readonly weightPath: string | null;
  private readonly holdName = `worker-${process.pid}-${(holdsMade += 1)}`;
  private readonly release: () => void = () => {};

  /** Throws, leaving nothing behind, if this version cannot be used here. */
  constructor(
    readonly version: 1 | 2,
    home: string,
    own: OwnCgroups,
  ) {
    const name = `snug-${createHash("sha256").update(home).digest("hex").slice(0, 12)}`;
    const start = version === 1 ? own.memoryV1 : own.unified;
    if (start === null) {
      throw new CgroupsUnavailable(
        `${version === 1 ? "its memory controller" : "it"} is not mounted`,
      );
    }
    const foothold = version === 2 ? prepareUnified(start.path, name) : null;
    if (foothold !== null) this.release = () => foothold.release();
    this.path = join(foothold?.path ?? start.path, name);
    this.weightPath = null;
    try {
      this.weightPath = version === 1 ? this.makeV1(own, name) : this.makeV2();
      if (readOomKills(this.path, version) === null) {
        throw new CgroupsUnavailable("this kernel does not count out-of-memory kills");
      }
    } catch (error) {
      this.close();
      throw error;
    }
    const swapFile = version === 1 ? "memory.memsw.limit_in_bytes" : "memory.swap.max";
    this.limitsSwap = existsSync(join(this.path, swapFile));
  }

  forAttempt(key: string): AttemptCgroup {
    return {
      path: `${this.path}/${key}`,
      version: this.version,
      limitsSwap: this.limitsSwap,
      weightPath: this.weightPath === null ? null : `${this.weightPath}/${key}`,
    };
  }

  /** What must be removed once the worker and its attempts are gone, innermost first. */
  folders(): string[] {
    return this.parents().flatMap((path) => [join(path, this.holdName), path]);
  }

  /** Removes the empty cgroups that a crash left. One that is claimed may yet be needed. */
  removeLeftovers(isClaimed: (key: string) => boolean): void {
    for (const path of this.parents()) {
      removeDeadHolds(path);
      for (const name of childNames(path)) {
        if (!HOLD_NAME.test(name) && !isClaimed(name)) removeWithin(join(path, name));
      }
    }
  }

  close(): void {
    this.folders().forEach(removeIfEmpty);
    this.release();
  }

  private parents(): string[] {
    return [...new Set([this.path, this.weightPath ?? this.path])];
  }

  /** Like `makeV2`, returns the cgroup beneath which weights can be set, if there is one. */
  private makeV1(own: OwnCgroups, name: string): string | null {
    mkdirSync(this.path, { recursive: true });
    // Before Linux 5.11 a parent's limit binds its children only on request.
    orNull(() => writeKernelFile(join(this.path, "memory.use_hierarchy"), 1));
    this.hold(this.path);
    if (own.cpuV1 === null) return null;
    const weightPath = join(own.cpuV1.path, name);
    return orNull(() => this.hold(weightPath)) === null ? null : weightPath;
  }

  private makeV2(): string | null {
    this.hold(this.path);
    const hasWeights = passControllersDown(this.path);
    if (!existsSync(join(this.path, "memory.oom.group"))) {
      throw new CgroupsUnavailable("it needs Linux 4.19 or later");
    }
    return hasWeights ? this.path : null;
  }

  private hold(path: string): void {
    mkdirSync(join(path, this.holdName), { recursive: true });
  }
}

/** Opens the best cgroup that the mode allows. `passedOver` says why each better one failed. */
export function openHomeCgroup(
  home: string,
  mode: LimitMode,
): { cgroup: HomeCgroup | null; passedOver: string[] } {
  const versions = { auto: [2, 1], cgroup2: [2], cgroup1: [1], watchdog: [] } as const;
  const own = ownCgroups();
  const passedOver: string[] = [];
  for (const version of versions[mode]) {
    try {
      return { cgroup: new HomeCgroup(version, home, own), passedOver };
    } catch (error) {
      passedOver.push(`cgroup v${version} cannot be used: ${describe(error)}`);
    }
  }
  if (mode === "auto" || mode === "watchdog") return { cgroup: null, passedOver };
  throw new InputError(`limits "${mode}": ${passedOver.join("; ")}; use "auto" or "watchdog"`);
}

/** Removes the holds of workers that no longer run. */
export function removeDeadHolds(homeCgroupPath: string): void {
  for (const name of childNames(homeCgroupPath)) {
    const pid = HOLD_NAME.exec(name)?.[1];
    if (pid !== undefined && identify(Number(pid)) === null) {
      removeIfEmpty(join(homeCgroupPath, name));
    }
  }
}

function describe(error: unknown): string {
  if (error instanceof CgroupsUnavailable) return error.message;
  const { path = "its files" } = error as NodeJS.ErrnoException;
  return `this user cannot write ${path} (${systemCause(error)})`;
}
