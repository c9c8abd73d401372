/** Narrow windows of the executor, staged with commands that stand in for Slurm's. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { pino } from "pino";
import { afterEach, expect, test, vi } from "vitest";
import { SlurmAttempt } from "../../src/slurm/executor/attempt.js";
import { SlurmJob } from "../../src/slurm/executor/job.js";
import { Site } from "../../src/slurm/executor/site.js";
import { AttemptFiles, slurmFolder } from "../../src/slurm/attempt-files.js";
import { partitionRoom } from "../../src/core/scheduler/partition.js";
import { stateOf } from "../../src/core/scheduler/run.js";
import { World } from "../core/scheduler/world.js";
import { Home } from "../support/home.js";
import { mockSlurm } from "./support.js";

afterEach(() => void vi.restoreAllMocks());

function standIn(sbatch: string) {
  const home = new Home();
  const command = (name: string, text: string) =>
    home.write(`../bin/${name}`, `#!/bin/sh\n${text}\n`, 0o755);
  command("sbatch", sbatch);
  command("squeue", "echo '7|PENDING|1:00|N/A|first|Priority'");
  command("scancel", `echo "$*" >> '${home.path("cancels")}'`);
  const order = (name: string, PATH = home.env.PATH!) => ({
    name,
    request: { partition: "main", account: null, qos: null, flags: [], memPerCpu: false },
    size: { cpus: 1, memoryMib: 100 },
    timeLimitMs: null,
    folder: home.dir,
    output: "out",
    argv: ["true"],
    env: { PATH },
  });
  const site = new Site(order("").env, pino({ enabled: false }));
  const send = (name: string, PATH?: string) => {
    const owner = { prepare() {}, refused: vi.fn(), observed: vi.fn() };
    const job = new SlurmJob(order(name, PATH), owner, "unsent");
    site.add(job);
    return job;
  };
  return { home, site, order, send };
}

test.each([
  ["takes it", "echo 7", "--quiet 7\n"],
  ["leaves it in doubt", "echo 'Socket timed out' >&2; exit 1", "--quiet --name=first\n"],
])("a job that is given up while sbatch %s is cancelled", async (_, sbatch, cancels) => {
  const { home, site, send } = standIn(sbatch);
  site.remove(send("first"), { cancel: true });
  // The executor ticks a site only until it is idle.
  await expect.poll(() => (site.tick(), site.isIdle)).toBe(true);
  await expect.poll(() => existsSync(home.path("cancels"))).toBe(true);
  await site.close();
  expect(readFileSync(home.path("cancels"), "utf8")).toBe(cancels);
});

test("a submitter with no Slurm on its PATH does not keep other jobs from being followed", async () => {
  const { home, site, send } = standIn("echo 7");
  const first = send("first");
  await expect.poll(() => first.id).toBe("7");
  const second = send("second", home.dir);
  await expect.poll(() => second.owner.refused).toHaveBeenCalled();

  site.tick();
  await expect.poll(() => first.owner.observed).toHaveBeenCalled();
  expect(site.problem).toBeNull();
});

/** An attempt whose claim was made on a full disk, and so is empty. */
function withEmptyClaim() {
  const { home, site, order } = standIn("echo 7");
  const nodes = [{ cpus: 1, memoryMib: 1000 }];
  const world = new World(partitionRoom({ nodes, defaultMemory: null, maxTimeMs: null }));
  const run = world.submit({ executor: "slurm" });
  const files = new AttemptFiles(home.dir, "1.1-token");
  mkdirSync(slurmFolder(home.dir));
  writeFileSync(files.path("launch"), "{}");
  writeFileSync(files.path("claim"), "");
  const engine = { state: world.state, post: (event) => event() };
  const tracked = new SlurmAttempt(
    run,
    run.attempts[0],
    { files, job: order("first") },
    site,
    engine,
  );
  return { run, files, tracked };
}

function skipMinute() {
  vi.spyOn(performance, "now").mockReturnValue(performance.now() + 61_000);
}

test("a job that could make its claim but not write it fails its run", () => {
  const { run, files, tracked } = withEmptyClaim();
  writeFileSync(files.path("out"), "snug: disk quota exceeded\n");
  const rows = [{ id: "7", name: "first", state: "FAILED", reason: "", timeLimitMs: null }];

  // Another host's write may only be slow to show.
  tracked.observed(rows);
  expect(stateOf(run)).toBe("waiting");
  skipMinute();
  tracked.observed(rows);
  expect(run.stage).toMatchObject({ state: "failed", exitCode: 125 });
  expect(run.message).toContain("disk quota exceeded");
});

test("a job that sbatch refuses fails its run, though the server cannot write its claim", () => {
  const { run, tracked } = withEmptyClaim();
  tracked.refused("Invalid account");
  tracked.look(new Set());
  expect(stateOf(run)).toBe("waiting");
  skipMinute();
  tracked.look(new Set());
  expect(run).toMatchObject({ stage: { state: "failed" }, message: "Invalid account" });
});

test("a schedule on Slurm is held to the partition's nodes, not to the server's machine", async () => {
  const home = await Home.withServer();
  mockSlurm(home);
  const apply = (memory: string) => {
    const keys = `schedule = "0 0 29 2 *"\nexecutor = "slurm"\nmemory = "${memory}"`;
    home.write("snug.toml", `[jobs.leap]\ncommand = "true"\n${keys}\n`);
    return home.snug(["schedule", "apply"]);
  };
  expect((await apply("900G")).stderr).toContain("those of main have at most");
  expect(await apply("20G")).toMatchObject({ status: 0 });
});
