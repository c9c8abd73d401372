/** The memory of a process tree, where no cgroup counts it. */
import { MIB } from "../../core/units.js";
import {
  readMemory,
  readProcess,
  readProportionalBytes,
  type ProcessMemory,
  type ProcessReading,
} from "./proc.js";

export type Part = Pick<ProcessReading, "pid" | "pageFaults"> & ProcessMemory;

export interface TreeMemory {
  neededBytes: number;
  parts: Part[];
  /** False if the tree changed during the reading, so that it is only a lower bound. */
  settled: boolean;
}

/** When all but the largest process hold less than this, sharing cannot matter. */
export const NEGLIGIBLE_BYTES = 4 * MIB;

/** Counts a page that processes share once. */
export function readTreeMemory(members: ProcessReading[]): TreeMemory {
  if (process.platform !== "linux") {
    const neededBytes = sum(members.map((member) => member.residentBytes));
    return { neededBytes, parts: [], settled: true };
  }
  const parts = readParts(members);
  const largestBytes = largest(parts.map((part) => part.neededBytes));
  const totalBytes = sum(parts.map((part) => part.neededBytes));
  if (totalBytes - largestBytes < NEGLIGIBLE_BYTES) {
    // A living process has some memory, so a tree with none ended while it was read.
    return { neededBytes: totalBytes, parts, settled: totalBytes > 0 };
  }

  const shares = parts.map(({ pid, neededBytes }) => ({
    pid,
    neededBytes,
    shareBytes: Math.min(neededBytes, readProportionalBytes(pid) ?? neededBytes),
  }));
  // When a sharer ends mid-way its pages pass to those read after it, and would count twice.
  const stayed = shares.filter(
    ({ pid, neededBytes }) =>
      neededBytes < NEGLIGIBLE_BYTES || (readMemory(pid)?.neededBytes ?? 0) > neededBytes * 0.95,
  );
  const neededBytes = Math.max(largestBytes, sum(stayed.map((part) => part.shareBytes)));
  return { neededBytes, parts, settled: stayed.length === shares.length };
}

export function readParts(members: ProcessReading[]): Part[] {
  return withoutBorrowers(members).flatMap(({ pid }) => {
    const memory = readMemory(pid);
    // The faults are read anew and last, so that they account for all of that memory.
    const pageFaults = memory && readProcess(pid)?.pageFaults;
    return memory === null || typeof pageFaults !== "number"
      ? []
      : [{ pid, pageFaults, ...memory }];
  });
}

/** Between vfork and exec a child is in its parent's memory, and reports all of it as its own. */
function withoutBorrowers(members: ProcessReading[]): ProcessReading[] {
  const byPid = new Map(members.map((member) => [member.pid, member]));
  return members.filter((member) => {
    const parent = member.forkedOnly ? byPid.get(member.parent) : undefined;
    return (
      parent?.residentBytes !== member.residentBytes || parent.virtualBytes !== member.virtualBytes
    );
  });
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function largest(values: number[]): number {
  return values.reduce((most, value) => Math.max(most, value), 0);
}
