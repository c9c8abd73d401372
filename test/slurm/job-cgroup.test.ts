/** A job's cgroup as Node reads it, on folders laid out as Slurm's two cgroup plugins make them. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { JobCgroup } from "../../src/slurm/node/job-cgroup.js";

const GIB = 1024 * MIB;
const LAYOUTS = [
  [1, "slurm/uid_1000/job_57", "step_batch/task_0"],
  [2, "slurmstepd.scope/job_57", "step_batch/user/task_0"],
  [2, "slurmstepd.scope/s5K1KKYAYG5D00", "step_batch/user/task_0"],
] as const;

function layOut(version: 1 | 2, job: string, batch: string) {
  const mountPath = mkdtempSync(join(tmpdir(), "snug-cgroup-"));
  onTestFinished(() => rmSync(mountPath, { recursive: true }));
  const own = { version, mountPath, path: join(mountPath, job, batch) };
  mkdirSync(own.path, { recursive: true });
  const write = (v1: string, v2: string, text: string | number) =>
    writeFileSync(join(mountPath, job, version === 1 ? v1 : v2), `${text}\n`);
  const use = ({ anonymous = 0, shared = 0, cache = 0, most = 0 }) => {
    const [rss, shmem] = version === 1 ? ["total_rss", "total_shmem"] : ["anon", "shmem"];
    write("memory.stat", "memory.stat", `${rss} ${anonymous * GIB}\n${shmem} ${shared * GIB}`);
    write("memory.usage_in_bytes", "memory.current", (anonymous + shared + cache) * GIB);
    write("memory.max_usage_in_bytes", "memory.peak", most * GIB);
  };
  const kill = () => write(`${batch}/memory.oom_control`, "memory.events", "oom_kill 1");
  const cgroups = { memoryV1: null, unified: null, [version === 1 ? "memoryV1" : "unified"]: own };
  return { use, kill, find: (id = "57") => JobCgroup.find(cgroups as never, id) };
}

test.each(LAYOUTS)("version %i, %s: counts shared memory and no cache", (version, job, batch) => {
  const { use, kill, find } = layOut(version, job, batch);
  use({ anonymous: 30, shared: 20, cache: 40, most: 90 });
  const cgroup = find()!;
  const { peakBytes, besidesBytes, mostBytes, hadKill } = cgroup.finish();
  // This process's own memory is taken off.
  expect(Math.ceil(peakBytes / (10 * GIB))).toBe(5);
  expect([peakBytes + besidesBytes, mostBytes, hadKill]).toEqual([90 * GIB, 90 * GIB, false]);

  use({ cache: 40, most: 120 });
  kill();
  expect(cgroup.finish()).toMatchObject({ peakBytes, mostBytes: 120 * GIB, hadKill: true });
});

test("a cgroup is not the job's if it is another's, outside Slurm, or counts no memory", () => {
  const slurms = layOut(...LAYOUTS[1]);
  expect(slurms.find()).toBeNull();
  slurms.use({});
  expect(slurms.find("58")).toBeNull();
  const service = layOut(2, "system.slice", "slurmd.service");
  service.use({});
  expect(service.find()).toBeNull();
});
