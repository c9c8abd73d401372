/** Notices a program that takes its size from the machine's memory, and knows nothing of a grant. */
import { textOrEmpty } from "../../system/files.js";
import type { Terms } from "../keepers/claim.js";
import type { ProcessReading } from "./proc.js";

interface Starved {
  /** What it prints as it gives up. */
  sign: string;
  advice: string;
}

interface Habit {
  /** Found in its arguments or its environment, once its user has given it a size. */
  sized: RegExp;
  /** For one that heeds a cgroup's limit, and may then take too little. */
  starved?: Starved;
  advice(mib: number): string;
}

const HABITS = new Map<string, Habit>([
  [
    "java",
    {
      sized: /-Xmx|-XX:Max(RAM|HeapSize)/,
      starved: {
        sign: "java.lang.OutOfMemoryError",
        advice:
          "java took only a quarter of the run's memory limit for its heap, so give it -Xmx, or -XX:MaxRAMPercentage=70",
      },
      advice: (mib) =>
        `java sized its heap from the whole machine's memory, so give it a bound, such as -Xmx${mib}m`,
    },
  ],
  [
    "sort",
    {
      sized: /\0(-[a-zA-Z]*S|--buffer-size)/,
      advice: (mib) =>
        `sort sized its buffer from the whole machine's memory, so give it a bound, such as -S ${mib}M`,
    },
  ],
]);

export const SELF_SIZING_PROGRAMS = [...HABITS.keys()];

/** A program that sizes itself needs memory besides what it is told to use. */
const ADVISED_SHARE = 0.6;

export class SelfSizing {
  private largest: { pid: number; name: string; habit: Habit | null } | null = null;

  /** A process's arguments must be read while it lives. */
  sample(members: ProcessReading[]): void {
    const { pid, name } = members.reduce((a, b) => (b.residentBytes > a.residentBytes ? b : a));
    if (pid === this.largest?.pid && name === this.largest.name) return;
    const read = (file: string): string => textOrEmpty(`/proc/${pid}/${file}`);
    this.note({ pid, name }, () => read("cmdline") + read("environ"));
  }

  /** `readWords` gives the arguments and the environment of what is now the largest process. */
  note({ pid, name }: { pid: number; name: string }, readWords: () => string): void {
    const habit = HABITS.get(name);
    this.largest = { pid, name, habit: habit && !habit.sized.test(readWords()) ? habit : null };
  }

  /** What to look for in the output of an attempt that failed. */
  starved({ cgroup }: Terms): Starved | undefined {
    return cgroup === null ? undefined : this.largest?.habit?.starved;
  }

  /** For an attempt that ran out of memory. */
  advice({ cgroup, grant }: Terms): string | undefined {
    const habit = this.largest?.habit;
    if (!habit || (habit.starved && cgroup !== null)) return undefined;
    return habit.advice(Math.ceil(grant.memoryMib * ADVISED_SHARE));
  }
}
