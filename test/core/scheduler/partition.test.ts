import { describe, expect, it } from "vitest";
import { attemptBegan } from "../../../src/core/scheduler/lifecycle.js";
import { cancelRun } from "../../../src/core/scheduler/steering.js";
import {
  MEASURING_MIB,
  partitionRequest,
  partitionRoom,
  timeLimitMs,
} from "../../../src/core/scheduler/partition.js";
import { PILOT_OWN_MIB, planPilots } from "../../../src/slurm/executor/pilot-plan.js";
import { stateOf, type Run } from "../../../src/core/scheduler/run.js";
import { MIB } from "../../../src/core/units.js";
import { grant, room, World } from "./world.js";

const MINUTE = 60_000;
const SIZES = {
  nodes: [
    { cpus: 32, memoryMib: 8192, gpus: 0 },
    { cpus: 8, memoryMib: 65_536, gpus: 0 },
    { cpus: 8, memoryMib: 4096, gpus: 2 },
  ],
  defaultMemory: { per: "cpu", mib: 1000 } as const,
  maxTimeMs: 10 * MINUTE,
};

function cluster(traits = {}) {
  const world = new World(partitionRoom({ ...SIZES, ...traits }));
  const submit = (options = {}) => world.submit({ executor: "slurm", ...options });
  const begin = (run: Run) =>
    attemptBegan(world.state, run.attempts.at(-1)!.id, { startedAt: world.now });
  const finish = (run: Run, ms: number, how = {}) => {
    begin(run);
    world.now += ms;
    world.end(run, how);
  };
  return { world, submit, begin, finish };
}

describe("a partition", () => {
  it("shares out no room, and holds runs as waiting until they begin", () => {
    const { world, submit, begin, finish } = cluster();
    const runs = [1, 2, 3].map(() => submit({ memory: "64G", slurm: { max_in_flight: 2 } }));
    expect(world.started).toEqual([1, 2]);
    expect(world.why(runs[2]!)).toContain("max_in_flight");
    begin(runs[0]!);
    expect(runs.map((run) => stateOf(run))).toEqual(["running", "waiting", "waiting"]);
    finish(runs[0]!, 1);
    expect(world.started).toEqual([1, 2, 3]);
  });

  it("keeps a cancel for an attempt that begins before the order to stop arrives", () => {
    const { world, submit, begin } = cluster();
    const run = submit();
    cancelRun(world.state, run, { message: null, graceMs: null }, world.now);
    expect(stateOf(run)).toBe("waiting");
    begin(run);
    expect(stateOf(run)).toBe("running");
    world.end(run, { ending: { kind: "stopped" } });
    expect(stateOf(run)).toBe("cancelled");
  });

  it.each([
    [{}, 1, 1000],
    [{ cpus: "3" }, 3, 3000],
    [{ cpus: "auto..6", memory: "auto..2G" }, 6, 2048],
    [{ cpus: "2..64", memory: "1G..16G" }, 8, 16_384],
    [{ memory_guess: { mib: 700, floor: true } }, 1, 700],
    [{ gpus: 1, memory: "auto..9G" }, 1, 4096],
  ])("gives %j what one node holds", (options, cpus, memoryMib) => {
    expect(grant(cluster().submit(options))).toMatchObject({ cpus, memoryMib });
  });

  it.each([
    ["keeper", { runsKeeper: true }, undefined],
    ["node", { runsKeeper: true }, { creates: ["/made"] }],
    ["node", {}, undefined],
  ] as const)("adds the %s's memory to what it learned: %j, %j", (follower, traits, files) => {
    const { submit, finish } = cluster(traits);
    for (let runs = 0; runs < 3; runs += 1) finish(submit(), 1, { peakMib: 200 });
    const run = { ...submit({ sizing: "percentile" }), files } as Run;
    const request = partitionRequest(run, { ...SIZES, ...traits });
    expect(request?.grant.memoryMib).toBe(256 + MEASURING_MIB[follower]);
  });

  it("raises only as far as the largest node that the run could use", () => {
    const { submit, finish } = cluster();
    const run = submit({ gpus: 1 });
    const ending = { kind: "out_of_memory", cause: "reported" };
    while (stateOf(run) === "waiting") finish(run, 1, { ending, peakMib: grant(run).memoryMib });
    expect(grant(run).memoryMib).toBe(4096);
    expect(run.message).toContain("the partition's largest node");
  });

  it.each([
    [3.9, 4],
    [2, 1],
  ])("learns from a peak of %d of 4 CPUs, mostly idle, to ask for %d", (peakCpus, cpus) => {
    const { submit, finish } = cluster();
    const usage = { peakMemoryBytes: MIB, peakCpus, cpuMs: MINUTE, doubt: null };
    finish(submit({ cpus: "auto..4" }), MINUTE, { usage });
    expect(grant(submit({ cpus: "auto..4" })).cpus).toBe(cpus);
  });

  it("raises a learned time limit and not memory, up to the partition's", () => {
    const { submit, finish } = cluster();
    finish(submit(), 1.5 * MINUTE);
    const run = submit({ learn_timeout: true });
    const limits = [];
    while (stateOf(run) === "waiting") {
      const limitMs = timeLimitMs(run, SIZES.maxTimeMs)!;
      limits.push(limitMs / MINUTE);
      finish(run, limitMs, { ending: { kind: "timed_out", limitMs } });
    }
    expect(limits).toEqual([3, 6, 10]);
    expect(new Set(run.attempts.map((attempt) => attempt.grant.memoryMib)).size).toBe(1);
    expect(timeLimitMs(submit(), SIZES.maxTimeMs)).toBeNull();
  });

  it("learns no runtime from time that was suspended", () => {
    const { submit, finish } = cluster();
    finish(submit(), 60 * MINUTE, { suspendedMs: 58 * MINUTE });
    expect(timeLimitMs(submit({ learn_timeout: true }), SIZES.maxTimeMs)).toBe(4 * MINUTE);
  });

  it("gives the advice on a limit that it will not raise", () => {
    const { submit, finish } = cluster();
    const run = submit();
    finish(run, MINUTE, { ending: { kind: "timed_out", limitMs: MINUTE }, advice: "give more" });
    expect(run.message).toBe("timed out after 1m00s; give more");
  });
});

describe("pilots", () => {
  it.each([
    [3, { count: 1, size: { cpus: 3, memoryMib: 3000 + PILOT_OWN_MIB } }],
    [12, { count: 2, size: { cpus: 6 } }],
    [500, { count: 4, size: { cpus: 8 }, timeLimitMs: 10 * MINUTE }],
  ])("are sized for %d waiting runs", (waiting, plan) => {
    const run = cluster().submit({ slurm: { pilots: 4 } });
    expect(planPilots(run, waiting, SIZES)).toMatchObject(plan);
  });

  it("are not planned for a run that would outlast any", () => {
    const run = cluster().submit({ slurm: { pilots: 4 }, timeout_ms: 10 * MINUTE });
    expect(planPilots(run, 100, SIZES)).toBeNull();
  });

  it("take no run that would outlast them", () => {
    const world = new World();
    world.join("pilot", room(2, 2048), [`leaves_at=${5 * MINUTE}`]);
    const long = world.submit({ job: "long", timeout_ms: 6 * MINUTE });
    const short = world.submit({ job: "short", timeout_ms: 4 * MINUTE });
    expect([stateOf(long), stateOf(short)]).toEqual(["waiting", "running"]);
    expect(world.why(long)).toBe("it may take 6m00s, and pilot leaves in 5m00s");
  });
});
