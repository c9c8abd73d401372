import { expect, test } from "vitest";
import type { WorkerView } from "../../src/api/views.js";
import {
  workerCpusText,
  workerFreeText,
  workerMemoryText,
  workerNote,
} from "../../src/wording/worker.js";

const worker = (fields: Partial<WorkerView>) =>
  ({ name: "w", state: "ready", pause: null, memory_mib: 2048, ...fields }) as WorkerView;

test("a Slurm partition claims no free room, which only Slurm knows", () => {
  const partition = worker({ name: "slurm:main", free_memory_mib: 2048 });
  expect(workerMemoryText(partition)).toBe("up to 2 GB a job");
  expect(workerFreeText(partition, "memory")).toBe("up to 2 GB a job");
});

test("a quarantined worker's note says when it tries again", () => {
  const resting = worker({ state: "quarantined", quarantine: "no forks", trial_in_ms: 5000 });
  expect(workerNote(resting)).toContain("no forks; it tries again in 5s");
  expect(workerNote({ ...resting, trial_in_ms: 0 })).toContain("it tries again with the next run");
});

test("a ready worker has a note only while it starts nothing", () => {
  expect(workerNote(worker({}))).toBeNull();
  const full = worker({ pause: "its state disk is full" });
  expect(workerNote(full)).toBe("worker w starts nothing while its state disk is full");
});

test("parts of a CPU are not rounded", () => {
  const shared = worker({ cpus: 2, granted_cpu_share: 1.2, free_cpu_share: 0.8 });
  expect(workerCpusText(shared)).toBe("1.2 granted of 2");
  expect(workerFreeText(shared, "cpus")).toBe("0.8 of 2");
});
