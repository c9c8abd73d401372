/** What snug asks for under the settings that sites have. */
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fitNode } from "../../src/core/capacity/node-fit.js";
import { jobTimeMs, maxTimeFor } from "../../src/core/scheduler/job-limits.js";
import { attemptBegan } from "../../src/core/scheduler/lifecycle.js";
import { nodesFor, partitionRoom, timeLimitMs } from "../../src/core/scheduler/partition.js";
import { covers, declaredNeed } from "../../src/core/scheduler/resources.js";
import { stateOf } from "../../src/core/scheduler/run.js";
import { chargedTo, limitsIn } from "../../src/slurm/account-limits.js";
import { snapshotOf } from "../../src/slurm/convert.js";
import { SlurmJob } from "../../src/slurm/executor/job.js";
import { reviewPending } from "../../src/slurm/executor/over-limit.js";
import { planPilots } from "../../src/slurm/executor/pilot-plan.js";
import { partitionOf, rulesOf, schedulesMemory } from "../../src/slurm/partition-rules.js";
import { readNodes } from "../../src/slurm/read/nodes.js";
import { readPartitions } from "../../src/slurm/read/partitions.js";
import { resolveRequest } from "../../src/slurm/resolve-request.js";
import { siteMemoryFlags } from "../../src/slurm/site-memory.js";
import { grant, World } from "../core/scheduler/world.js";

const MINUTE = 60_000;
const NO_LIMITS = { timeMs: null, cpus: null, memoryMib: null, gpus: null };
const record = (pairs: string) =>
  new Map(pairs.split(" ").map((pair) => pair.split(/=(.*)/, 2) as [string, string]));

/** A cluster with the partition `p`, and a node of 8 CPUs for each size. */
function clusterOf(selection: string, own = "", sizesMib = [16_000]) {
  const line = (mib: number, index: number) =>
    `NodeName=n${index} CPUAlloc=0 CPUTot=8 AvailableFeatures=a ActiveFeatures=a Gres=(null) RealMemory=${mib} AllocMem=0 State=IDLE Partitions=p`;
  const nodes = readNodes(sizesMib.map(line).join("\n"));
  const partitions = readPartitions(`PartitionName=p State=UP ${own} MaxTime=02:00:00`);
  const times = { startedAtMs: 0, endedAtMs: null, cluster: null, rawSha256: null };
  const seen = { nodes, partitions, inventoryComplete: true, jobs: null, jobsComplete: false };
  const settings = record(`SelectType=select/cons_tres SelectTypeParameters=${selection}`);
  return { ...seen, settings, problems: [], snapshot: snapshotOf({ ...times, ...seen }, {}) };
}

function site(partition = partitionOf(clusterOf("CR_CPU_MEMORY"), "p")!) {
  const world = new World(partitionRoom(partition));
  const submit = (options = {}, ...limits: object[]) => {
    const run = world.add({ executor: "slurm", ...options });
    if (limits.length > 0)
      run.spec.settings.slurm!.limits = limits.map((one) => ({ ...NO_LIMITS, ...one }));
    world.dispatch();
    return run;
  };
  const finish = (run, ms: number, how = {}) => {
    attemptBegan(world.state, run.attempts.at(-1).id, { startedAt: world.now });
    world.now += ms;
    world.end(run, how);
  };
  return { partition, submit, finish };
}

test.each([
  ["Exclusive=NO OverSubscribe=NO", false],
  ["Exclusive=NODE OverSubscribe=NO", true],
  ["Exclusive=TOPO OverSubscribe=NO", true],
  ["Exclusive=USER OverSubscribe=NO", null],
  ["ExclusiveUser=NO OverSubscribe=EXCLUSIVE", true],
])("with %s, a job's having whole nodes is %s", (own, exclusive) => {
  expect(rulesOf(clusterOf("CR_CORE_MEMORY", own), "p")!.exclusive).toBe(exclusive);
});

describe("memory", () => {
  test.each([
    ["CR_CORE_MEMORY", "", true],
    ["CR_CPU", "DefMemPerCPU=500", false],
    ["NONE", "", false],
    ["CR_CORE_MEMORY", "SelectTypeParameters=CR_CORE", false],
  ])("under %s and %j is scheduled: %s", (selection, own, isScheduled) => {
    expect(schedulesMemory(clusterOf(selection, own), "p")).toBe(isScheduled);
  });

  test.each([
    ["CR_CPU", "", [1], []],
    ["CR_CORE_MEMORY", "", [1], []],
    ["CR_CPU", "DefMemPerCPU=500", [1], ["--mem=1M"]],
    ["CR_CPU", "", [16_000], []],
    ["CR_CPU", "", [2000, 16_000], undefined],
    ["CR_CPU_MEMORY", "", [16_000], undefined],
  ])("under %s and %j, on nodes of %j, is asked for by %j", (selection, own, sizes, flags) => {
    const { partition, submit } = site(partitionOf(clusterOf(selection, own, sizes), "p")!);
    const run = submit({ memory: "4G" });
    expect(grant(run).memoryMib).toBe(4096);
    expect(siteMemoryFlags(run.spec.settings.slurm!, grant(run), partition)).toEqual(flags);
  });

  test.each([[1], [16_000]])("that is not scheduled limits no slots on nodes of %d MB", (mib) => {
    const cluster = clusterOf("CR_CPU", "", [mib]);
    const place = { partition: "p", host_target: "default", features: [], gpu_type: null };
    const sharing = { exclusive_node: null, max_slots_per_node: null };
    const ask = { ...place, ...sharing, cpus: 1, memory_mib: 9000, gpus: 0 };
    const { request, nodes } = resolveRequest(ask, cluster)!;
    expect(fitNode(nodes![0]!, request).slots).toBe(8);
  });

  test.each([
    [[], 8000],
    [[{ cpus: 3 }], 3000],
    [[{ memoryMib: 2500 }], 2500],
  ])("under MaxMemPerCPU and the limits %j is raised to %d MB", (limits, mostMib) => {
    const cluster = clusterOf("CR_CPU_MEMORY", "MaxMemPerCPU=1000");
    const { submit, finish } = site(partitionOf(cluster, "p")!);
    const run = submit({}, ...limits);
    expect(grant(run).memoryMib).toBe(1000);
    const ending = { kind: "out_of_memory", cause: "reported" };
    while (stateOf(run) === "waiting") finish(run, 1, { ending, peakMib: grant(run).memoryMib });
    expect(grant(run).memoryMib).toBe(mostMib);
    expect(run.message).toContain(mostMib === 2500 ? "another --qos" : "Slurm's limits on a job");
  });

  test.each([
    ["MaxMemPerCPU=1000", 8000, ["--cpus-per-task=8", "--mem-per-cpu=1000M"]],
    ["", 16_000, ["--cpus-per-task=3", "--mem-per-cpu=5333M"]],
  ])("by the CPU stays within a node under %j", (own, memoryMib, flags) => {
    const partition = partitionOf(clusterOf("CR_CPU_MEMORY", own), "p")!;
    const size = { cpus: 3, memoryMib };
    expect(siteMemoryFlags({ memPerCpu: true } as never, size, partition)).toEqual(flags);
  });
});

describe("a job's limits", () => {
  const accounts = {
    associations: [
      "DefaultAccount=lab Account=lab QOS=long,normal MaxWall=00:50:00 MaxTRES=cpu=4,mem=3G",
      "DefaultAccount=lab Account=class QOS=normal,short DefaultQOS=short",
      "DefaultAccount=lab Account=one QOS=short",
      "DefaultAccount=lab Account=own MaxWall=00:07:00",
      "DefaultAccount=lab Account=own Partition=p MaxWall=00:05:00",
    ].map(record),
    qoses: [
      "Name=short MaxWall=00:10:00 MaxTRES=cpu=6 MaxTRESPU=cpu=2,gres/gpu=1",
      "Name=part MaxWall=00:30:00",
      "Name=over Flags=OverPartQOS MaxWall=01:30:00",
      "Name=long Flags=DenyOnLimit,PartitionTimeLimit MaxWall=7-00:00:00",
    ].map(record),
  };
  test.each([
    ["N/A", [], { timeMs: 50 * MINUTE, cpus: 4, memoryMib: 3072, gpus: null }],
    ["N/A", ["--account=class"], { timeMs: 10 * MINUTE, cpus: 2, memoryMib: null, gpus: 1 }],
    ["N/A", ["-Aone"], { timeMs: 10 * MINUTE }],
    ["N/A", ["--account=own"], { timeMs: 5 * MINUTE }],
    ["N/A", ["--account=unknown"], { ...NO_LIMITS, timeMs: 120 * MINUTE }],
    ["N/A", ["--qos=long"], { timeMs: 7 * 1440 * MINUTE }],
    ["part", ["--qos=short"], { timeMs: 30 * MINUTE }],
    ["part", ["--qos=over"], { timeMs: 90 * MINUTE }],
  ])("under the partition's QOS %s, with %j, are %j", (qos, flags, limits) => {
    const partition = record(`PartitionName=p QoS=${qos} MaxTime=02:00:00`);
    const charged = chargedTo({ account: null, qos: null, flags }, {});
    expect(limitsIn(partition, accounts, charged)).toMatchObject(limits);
  });

  test("stop the doubling of a learned time, and bound a pilot", () => {
    const { partition, submit, finish } = site();
    finish(submit(), 2 * MINUTE);
    const options = { learn_timeout: true, slurm: { pilots: 1 } };
    const limits = { timeMs: 10 * MINUTE, cpus: 2 };
    const plan = planPilots(submit(options, limits), 100, partition);
    expect(plan).toMatchObject({ timeLimitMs: 10 * MINUTE, size: { cpus: 2 } });
    const run = submit({ learn_timeout: true }, limits);
    const asked = [];
    while (stateOf(run) === "waiting") {
      const limitMs = timeLimitMs(run, maxTimeFor(partition, run.spec.settings))!;
      asked.push(Math.ceil(jobTimeMs(limitMs, partition, run.spec.settings) / MINUTE));
      finish(run, limitMs, { ending: { kind: "timed_out", limitMs } });
    }
    expect(asked).toEqual([5, 9, 10]);
  });

  test("never cut what was declared, and are never passed by what snug adds", () => {
    const { partition, submit } = site();
    const { settings } = submit({ cpus: "3", memory: "2G" }).spec;
    const some = (max: number, unit = 1) =>
      fc.option(fc.integer({ min: 1, max }).map((amount) => amount * unit));
    const limit = {
      timeMs: some(9, MINUTE),
      cpus: some(9),
      memoryMib: some(4, 1024),
      gpus: some(1),
    };
    const each = fc.array(fc.record(limit), { minLength: 1, maxLength: 3 });
    const holds = fc.property(each, fc.integer({ min: 1, max: 20 }), (limits, halves) => {
      const limited = { ...settings, slurm: { ...settings.slurm!, limits } };
      const timeoutMs = (halves * MINUTE) / 2;
      const askedMs = jobTimeMs(timeoutMs, partition, limited);
      expect(askedMs).toBeGreaterThanOrEqual(timeoutMs);
      nodesFor(partition, limited).forEach((node, index) => {
        const { timeMs, cpus, memoryMib } = limits[index]!;
        expect(covers(node, declaredNeed(settings))).toBe(true);
        if (timeMs! >= timeoutMs) expect(askedMs).toBeLessThanOrEqual(timeMs!);
        if (cpus! >= 3) expect(node.cpus).toBeLessThanOrEqual(cpus!);
        if (memoryMib! >= 2048) expect(node.memoryMib).toBe(memoryMib);
      });
    });
    fc.assert(holds, { seed: 1 });
  });

  test.each([
    ["p", ["None", "AssocMaxMemPerJob"], true],
    ["p", ["QOSMinGRES"], true],
    ["p", ["QOSMaxCpuPerUserLimit"], false],
    ["p", ["Priority", "QOSMaxWallDurationPerJobLimit"], false],
    ["p,q", ["QOSMaxWallDurationPerJobLimit"], false],
  ])("end a job in %s whose reasons are %j: %s", (partition, reasons, isEnded) => {
    const order = { request: { partition }, size: { cpus: 1, memoryMib: 100 } };
    const job = new SlurmJob(order as never, null as never, "unsent");
    const row = (reason: string) => ({ id: "7", reason, timeLimitMs: MINUTE }) as never;
    expect(reasons.some((reason) => reviewPending(job, row(reason)))).toBe(isEnded);
  });
});
