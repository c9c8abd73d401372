/** Works out how many attempts fit in this process's descriptors, and in the processes left to it. */
import { access, statSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../../core/scheduler/attempt.js";
import { descriptorShares } from "../../system/descriptors.js";
import { namesIn } from "../../system/files.js";
import { ownBounds } from "../../system/surroundings.js";
import { orNull } from "../../system/system-error.js";
import { lineage, ownCgroups } from "../cgroups/locate.js";
import { numberAfter, readKernelFile } from "../kernel-files.js";

/** What the kernel refused a launch. */
export type Lack = "EMFILE" | "ENFILE" | "EAGAIN";

/** The kernel counts each thread as a process. */
interface TaskLimit {
  by: "nproc" | "pids.max";
  limit: number;
  used: number;
}

/** A guess for an attempt that has yet to show its own: a keeper, a shell and two programs. */
const TASKS_PER_ATTEMPT = { keeper: 4, node: 14 } as const;
/** Left for what commands start later, for clients, and for snug's own threads. */
const SPARE_TASKS_SHARE = 0.25;
const REFUSAL_LASTS_MS = 2000;

export class PlaceGauge {
  private readonly descriptors = descriptorShares();
  /** The kernel does not hold root to it. */
  private readonly nproc = process.getuid?.() === 0 ? null : ownBounds(false).limits.nproc?.soft;
  private readonly cgroups = pidsCgroups();
  private refusal: { lack: Lack; most: number; atMs: number } | null = null;

  constructor(private readonly launcher: "keeper" | "node") {
    // Node starts its pool of threads at the first such call, and aborts if there are none left then.
    access("/", () => {});
  }

  /** `begun` is the number of attempts whose commands have been seen to run. */
  read(begun: number): Places | undefined {
    const all = this.readTaskLimits().map(({ by, limit, used }): Places => {
      const more = (limit * (1 - SPARE_TASKS_SHARE) - used) / TASKS_PER_ATTEMPT[this.launcher];
      return { most: begun + Math.floor(more), by, limit };
    });
    const tightestTasks = fewest(all);
    if (this.descriptors !== null) {
      all.push({ most: this.descriptors.attempts, by: "nofile", limit: this.descriptors.limit });
    }
    if (this.refusal !== null && performance.now() - this.refusal.atMs < REFUSAL_LASTS_MS) {
      const { lack, most } = this.refusal;
      const causes = {
        EMFILE: { by: "nofile", limit: this.descriptors?.limit ?? null },
        ENFILE: { by: "file-max", limit: null },
        EAGAIN: tightestTasks ?? { by: "nproc", limit: null },
      } as const;
      all.push({ ...causes[lack], most });
    }
    const places = fewest(all);
    // With none, nothing would ever end to make room.
    return places && { ...places, most: Math.max(1, places.most) };
  }

  /** A launch was refused while `launched` other attempts had keepers. */
  noteRefusal(lack: Lack, launched: number): void {
    this.refusal = { lack, most: launched, atMs: performance.now() };
  }

  /** Node dies without a word when it cannot start its threads, so the cause must be looked for. */
  lacksTasks(): boolean {
    const needed = TASKS_PER_ATTEMPT[this.launcher];
    return this.readTaskLimits().some(({ limit, used }) => limit - used < needed);
  }

  private readTaskLimits(): TaskLimit[] {
    const limits = this.cgroups.flatMap((path): TaskLimit[] => {
      const read = (name: string): number | null =>
        numberAfter(readKernelFile(join(path, name)), "");
      const limit = read("pids.max");
      return limit === null ? [] : [{ by: "pids.max", limit, used: read("pids.current") ?? 0 }];
    });
    const limit = this.nproc;
    if (typeof limit !== "number") return limits;
    // Far from the limit, the whole machine's count is close enough, and costs one read.
    const everyones = Number(/\/(\d+)/.exec(readKernelFile("/proc/loadavg") ?? "")?.[1]);
    const used = everyones < limit / 8 ? everyones : countOwnTasks();
    return [...limits, { by: "nproc", limit, used }];
  }
}

/** Whether a scheduler should hear of the change. Other processes come and go all the time. */
export function placesDiffer(before: Places | undefined, after: Places | undefined): boolean {
  if (before === undefined || after === undefined) return before !== after;
  return before.by !== after.by || Math.abs(before.most - after.most) > after.most / 16;
}

function fewest(all: Places[]): Places | undefined {
  return all.toSorted((a, b) => a.most - b.most)[0];
}

function pidsCgroups(): string[] {
  const { pidsV1, unified } = ownCgroups();
  const own = pidsV1 ?? unified;
  return own === null ? [] : lineage(own);
}

/** A process's folder of threads has a link for each, beside the usual two. */
function countOwnTasks(): number {
  const uid = process.getuid?.();
  let tasks = 0;
  for (const name of namesIn("/proc")) {
    const folder = /^\d/.test(name) ? orNull(() => statSync(`/proc/${name}/task`)) : null;
    if (folder !== null && folder.uid === uid) tasks += folder.nlink - 2;
  }
  return tasks;
}
