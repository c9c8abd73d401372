import { Refusal } from "../../src/server/refusal.js";
import { Clock, Process } from "./clock.js";
import { Database } from "./database.js";
import type { Execution } from "./execution.js";
import { Machine } from "./machine.js";
import { runWorker, startServer } from "./programs.js";
import { Random } from "./random.js";
import type { Wire } from "./wire.js";

/** What may befall any one message or commit, and how often at most. */
const MISHAPS = {
  "lost message": 0.02,
  "late message": 0.05,
  "repeated message": 0.2,
  "failed commit": 0.1,
  "crash in a commit": 0.03,
};

export const TALLIED = [
  "pause",
  "adopted pause",
  "lapsed pause",
  "overlapping start",
  "deadlock kill",
] as const;

/** One server, its workers, and all that has really happened to them. */
export class World {
  readonly clock = new Clock();
  readonly random: Random;
  readonly database = new Database(this);
  readonly head: Machine;
  readonly remotes: Machine[];
  readonly keepRuns: number;
  /** Its users submit hungry jobs, again and again. */
  readonly isBoundByMemory: boolean;
  readonly wires = new Set<Wire>();
  /** Null while none takes calls. */
  server: (Awaited<ReturnType<typeof startServer>> & { process: Process }) | null = null;
  /** While set, nothing more goes wrong. */
  calm = false;
  /** Faults that wait for so many commands to have begun. */
  readonly afterStarts: { starts: number; inflict(): void }[] = [];
  /** Faults that wait for a pause, one for each. */
  readonly afterPauses: ((machine: Machine) => void)[] = [];

  readonly executions: Execution[] = [];
  /** The attempts that were stopped before their command began. */
  readonly stoppedUnclaimed = new Set<string>();
  /** The latest time at which each worker had given the server cause to think it gone. */
  readonly troubledUntil = new Map<string, number>();
  readonly history: string[] = [];
  private readonly odds = new Map<string, number>();

  constructor(
    seed: number,
    readonly home: string,
  ) {
    const random = (this.random = new Random(seed));
    this.isBoundByMemory = seed % 3 === 2;
    const machine = (name: string) =>
      new Machine(
        this,
        name,
        this.isBoundByMemory
          ? { cpus: 4, memoryMib: random.pick([768, 1024]) }
          : { cpus: random.between(2, 4), memoryMib: random.pick([1024, 2048]) },
      );
    this.head = machine("head");
    this.remotes = ["w1", "w2"].slice(0, random.between(0, 2)).map(machine);
    this.keepRuns = random.pick([3, 10, 1000]);
    // Each seed leaves some out, since one kind of trouble can hide another.
    for (const [kind, most] of Object.entries(MISHAPS)) {
      this.odds.set(kind, random.chance(0.5) ? most * random.next() : 0);
    }
  }

  get machines() {
    return [this.head, ...this.remotes];
  }

  note(text: string) {
    this.history.push(`${String(this.clock.now).padStart(6)} ms  ${text}`);
  }

  /** Notes something that the seeds must not all miss. */
  tally(kind: (typeof TALLIED)[number], key: string) {
    this.note(`${kind}: ${key}`);
  }

  mishap(kind: keyof typeof MISHAPS) {
    if (this.calm || !this.random.chance(this.odds.get(kind)!)) return false;
    this.note(kind);
    if (kind !== "repeated message" && kind !== "crash in a commit")
      this.trouble(this.remotes, 3000);
    return true;
  }

  trouble(machines: Machine[], forMs: number) {
    for (const { name } of machines) {
      const until = Math.max(this.troubledUntil.get(name) ?? 0, this.clock.now + forMs);
      this.troubledUntil.set(name, until);
    }
  }

  began(execution: Execution) {
    const { key, machine, script, launch } = execution;
    const counted = launch.pausing
      ? `need ${launch.pausing.needMib}`
      : `grant ${launch.grant.memoryMib}`;
    this.note(`${key} begins on ${machine.name}, with peak ${script.mib} and ${counted}`);
    this.executions.push(execution);
    for (const { starts, inflict } of this.afterStarts) {
      if (starts === this.executions.length)
        this.clock.after(this.random.between(0, 30), null, inflict);
    }
  }

  paused({ key, machine }: Execution) {
    this.tally("pause", `${key}, with ${machine.uses} of ${machine.roomMib} MiB`);
    const inflict = this.afterPauses.shift();
    if (inflict) this.clock.after(this.random.between(0, 30), null, () => inflict(machine));
  }

  /** Any error but a refusal is the server's own fault. */
  refusal(error: unknown) {
    if (error instanceof Refusal) return error;
    throw error;
  }

  start(machine: Machine) {
    const process = new Process(machine);
    machine.process = process;
    this.clock.after(0, process, async () => {
      this.note(`snug starts on ${machine.name}`);
      if (machine !== this.head) return runWorker(this, machine.name);
      try {
        const server = await startServer(this);
        if (process.alive) this.server = { ...server, process };
      } catch (error) {
        this.refusal(error);
        this.crash(machine);
      }
    });
  }

  /** Kills the snug process on a machine, and starts another after a while. */
  crash(machine: Machine, { powerLoss = false, leastDownMs = 0 } = {}) {
    const { process } = machine;
    if (process === null) return;
    const downMs = Math.max(leastDownMs, this.random.pick([5, 100, 600, 3000]));
    machine.process = null;
    machine.worker = null;
    process.alive = false;
    if (machine === this.head) this.server = null;
    else if (downMs > 100) this.trouble([machine], downMs);
    for (const wire of [...this.wires]) wire.died(process, powerLoss);
    if (powerLoss) machine.losePower();
    if (powerLoss && machine === this.head) this.trouble(this.remotes, downMs);
    this.clock.after(downMs, null, () => this.start(machine));
  }
}
