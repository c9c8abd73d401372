import { describe, expect, it } from "vitest";
import { unfinishedReport } from "../../../src/core/scheduler/attempt.js";
import { BUDGETS, RESTARTING } from "../../../src/core/scheduler/conclude.js";
import { attemptEnded } from "../../../src/core/scheduler/lifecycle.js";
import { cancelRun } from "../../../src/core/scheduler/steering.js";
import { stateOf } from "../../../src/core/scheduler/run.js";
import { EMPTY_HISTORY } from "../../../src/core/sizing/history.js";
import { batchJobArgv } from "../../../src/core/tool-commands.js";
import { grant, room, World } from "./world.js";

const LOST = { ending: { kind: "lost", message: "its keeper died" } };

describe("an out-of-memory kill", () => {
  it("raises the retry by half, or to what it was seen to need", () => {
    const world = new World(room(8, 8000));
    const run = world.submit({ strict: true, sizing: "percentile" });
    world.kill(run, "limit", 1250);
    expect(grant(run).memoryMib).toBe(1500);
    world.kill(run, "shortage", 4000);
    expect(grant(run).memoryMib).toBe(4000);
  });

  it.each([8192, 8200])("at %i MiB gets one try at the ceiling, then fails saying so", (mib) => {
    const world = new World(room(4, 8192));
    const run = world.submit();
    world.kill(run, "shortage_alone", mib);
    world.kill(run, "shortage_alone", mib);
    expect(run.attempts.map((attempt) => attempt.grant.memoryMib)).toEqual([2048, 8192]);
    expect(run.stage).toMatchObject({ state: "failed", exitCode: 137 });
    expect(run.message).toContain("the ceiling of the largest worker");
  });

  it("at a maximum that was its grant is not taken for growth", () => {
    const world = new World(room(1, 8000));
    const run = world.submit({ memory: "auto..100M" });
    world.kill(run, "limit", 104);
    expect([grant(run).memoryMib, run.attempts[0]!.result!.grownToMib]).toEqual([100, null]);
  });

  it("reaches the ceiling although use outside snug has crept up", () => {
    const outside = { cpus: 0, memoryMib: 1100 };
    const world = new World(room(4, 9000, { outside, usualOutsideMemoryMib: 1000 }));
    const run = world.submit();
    world.kill(run, "shortage_alone", 8000);
    expect(grant(run).memoryMib).toBe(7900);
    world.kill(run, "shortage_alone", 8000);
    expect(stateOf(run)).toBe("failed");
  });

  it.each(["500M", "auto..500M"])("at the declared maximum of %s is final", (memory) => {
    const world = new World(room(64, 8000));
    const run = world.submit({ memory, retries: 3 });
    world.kill(run, "limit", 625);
    expect(run.message).toContain("its declared maximum is 500 MB");
  });

  it("within the grant is retried with no raise", () => {
    const world = new World(room(4, 4000));
    const run = world.submit();
    world.kill(run, "shortage", 600);
    expect([run.attempts.length, grant(run).memoryMib]).toEqual([2, 1000]);
    expect(run.job.history).toBe(EMPTY_HISTORY);
  });

  it("exactly at the grant, where a cgroup stopped it, is raised", () => {
    const world = new World(room(4, 4000));
    const run = world.submit({ sizing: "percentile" });
    world.kill(run, "shortage", 1000);
    expect(grant(run).memoryMib).toBe(1500);
  });

  it("ends retries once output has gone into a pipe, and names --hold", () => {
    const world = new World(room(4, 4000));
    const run = world.submit({ strict: true, output: "piped" });
    world.kill(run, "limit", 1250);
    world.kill(run, "limit", 1900, { stdoutBytes: 1 });
    expect(run.attempts).toHaveLength(2);
    expect(run.message).toContain("--hold");
  });
});

describe("other ends", () => {
  it.each([
    ["exit 137", { exitCode: 137 }, 137],
    ["a SIGKILL from outside", { exitCode: null, signal: 9 }, 137],
    ["a timeout", { ending: { kind: "timed_out" } }, 124],
  ])("%s teaches nothing", (_, report, exitCode) => {
    const world = new World(room(4, 4000));
    const run = world.submit({ timeout_ms: 1000 });
    world.end(run, { peakMib: 900, ...report });
    expect(run).toMatchObject({ stage: { state: "failed", exitCode }, floorMib: 0 });
    expect(run.job.history).toBe(EMPTY_HISTORY);
  });

  it("each cause spends its own budget", () => {
    const world = new World(room(4, 4000));
    const run = world.submit({ retries: 1 });
    for (let lost = 0; lost < BUDGETS.lost; lost += 1) world.end(run, LOST);
    world.end(run, { exitCode: 3 });
    expect(stateOf(run)).toBe("running");
    world.end(run, LOST);
    expect(run.message).toBe("its keeper died; gave up after 5 attempts");
  });

  it.each([LOST, { exitCode: 1 }, { ending: { kind: "out_of_memory", cause: "limit" } }])(
    "--no-rerun starts at most once (%j)",
    (report) => {
      const world = new World(room(4, 4000));
      const run = world.submit({ rerun: false, retries: 5, strict: true });
      world.end(run, report);
      expect([stateOf(run), run.attempts.length]).toEqual(["failed", 1]);
    },
  );

  it("a success that beat its cancel stays a success", () => {
    const world = new World(room(4, 4000));
    const [done, failed] = [world.submit(), world.submit({ retries: 1 })];
    for (const run of [done, failed]) cancelRun(world.state, run, { message: null, graceMs: 0 }, 0);
    world.end(done);
    world.end(failed, { exitCode: 1 });
    expect([stateOf(done), stateOf(failed)]).toEqual(["succeeded", "cancelled"]);
  });

  it("a cancel overrides a restart", () => {
    const world = new World(room(4, 4000));
    const run = world.submit();
    for (const message of [RESTARTING, null])
      cancelRun(world.state, run, { message, graceMs: 0 }, 0);
    world.end(run, { ending: { kind: "stopped" } });
    expect(stateOf(run)).toBe("cancelled");
  });

  it("a late report of an earlier attempt changes nothing", () => {
    const world = new World(room(4, 4000));
    const run = world.submit();
    world.end(run, LOST);
    const late = { ...unfinishedReport(run.attempts[0], { kind: "exited" }, 5), exitCode: 0 };
    attemptEnded(world.state, "w", late);
    expect(run.attempts.map((attempt) => attempt.result?.outcome)).toEqual(["lost", undefined]);
  });
});

describe("a success", () => {
  it.each([
    { runtimeMs: 1, cpuMs: 2, peakCpus: 0.8, cpus: 1 },
    { runtimeMs: 3, cpuMs: 10, peakCpus: 0.43, cpus: 1 },
    { runtimeMs: 1000, cpuMs: 3000, peakCpus: 3.5, cpus: 3 },
  ])("of $runtimeMs ms that used $cpuMs ms teaches $cpus CPUs", ({ runtimeMs, cpus, ...used }) => {
    const world = new World(room(8, 8000));
    const run = world.submit();
    world.now += runtimeMs;
    const usage = { peakMemoryBytes: 2 ** 20, doubt: null, ...used };
    world.end(run, { usage, startedAt: 0 });
    expect(grant(world.submit()).cpus).toBe(cpus);
  });
});

describe("a batch job that is stopped", () => {
  const CANCELLED = { ending: { kind: "stopped" } };

  it.each([
    ["a worker that is cancelled", true, 10_000, CANCELLED, [300]],
    ["a worker that times out", true, 10_000, { ending: { kind: "timed_out" } }, [300]],
    ["a worker that is cancelled early", true, 9999, CANCELLED, []],
    ["a worker that fails", true, 10_000, { exitCode: 1 }, []],
    ["a worker that is lost", true, 10_000, LOST, []],
    ["another job that is cancelled", undefined, 10_000, CANCELLED, []],
  ])("teaches memory only if it served a pool, and never time: %s", (_, isWorker, ms, end, mib) => {
    const world = new World(room(4, 4000));
    const label = { origin: "sbatch", name: "x", partition: "", task: null, isWorker } as const;
    const run = world.submit({ argv: batchJobArgv(["SNUG_SBATCH_0"], label, []) });
    world.now += ms;
    if (end === CANCELLED) cancelRun(world.state, run, { message: null, graceMs: 0 }, world.now);
    world.end(run, { ...end, peakMib: 300 });
    const { samples, timings } = run.job.history;
    expect(samples.map(({ peakMemoryBytes }) => peakMemoryBytes / 2 ** 20)).toEqual(mib);
    expect(timings).toEqual([]);
  });
});
