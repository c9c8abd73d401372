/** Tells the two kinds of worker apart, so that no other file has to. */
import type { Room } from "./attempt.js";
import { leadsToPartition, PARTITION } from "./partition.js";
import type { Run } from "./run.js";
import type { Settings } from "./settings.js";
import type { WorkerKind } from "./worker.js";

/** The embedded worker, or one of `snug worker`. */
const MACHINE: WorkerKind = {
  ownQueue: null,
  holdsToGrant: false,
  fallsBack: true,
  largestName: "largest worker",
  startingChoice: (_, served) => served,
  safestChoice: (choice) => choice,
  roomFor: (room) => room,
  mayRaiseTimeLimit: () => false,
  describeDefault: () => "one CPU's share of memory",
};

export function kindOf(room: Room): WorkerKind {
  return room.partition ? PARTITION : MACHINE;
}

/** The kind that one of a run's choices leads to. The first is what it was submitted to. */
export function kindFor(settings: Settings, choice = 0): WorkerKind {
  return leadsToPartition(settings, choice) ? PARTITION : MACHINE;
}

/** Whether its memory grant is only a guess, which it may outgrow. */
export function mayGrow({ spec: { settings }, choice }: Run): boolean {
  const { rules, strict } = settings;
  return rules.memory.kind === "auto" && !strict && !kindFor(settings, choice).holdsToGrant;
}
