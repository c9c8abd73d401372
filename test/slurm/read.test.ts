import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { InputError } from "../../src/core/errors.js";
import { gpusOf } from "../../src/slurm/read/gres.js";
import { readPendingJobs } from "../../src/slurm/read/jobs.js";
import { readNodes, stateFlagsOf } from "../../src/slurm/read/nodes.js";
import { readPartitions } from "../../src/slurm/read/partitions.js";
import { fixture } from "./support.js";

const nodesIn = (text) => readNodes(text).map(({ node }) => node);
const jsonNode = (fields) => nodesIn(JSON.stringify({ nodes: [{ name: "n", ...fields }] }))[0];

describe("nodes", () => {
  test("have what the scheduler hands out, whatever the system or a reason says", () => {
    expect(nodesIn(fixture("nodes.txt"))).toMatchObject([
      {
        cpus_total: 32,
        cpus_allocatable: 30,
        cpus_allocated: 4,
        cpu_load: 3.25,
        memory_mib_total: 65534,
        memory_mib_allocatable: 63488,
        memory_mib_allocated: 8192,
        gpus_allocatable: 0,
        partitions: ["main", "whole"],
      },
      { state_flags: ["IDLE", "DRAIN"], memory_mib_allocatable: 32000, cpu_load: null },
      { gpus_allocatable: 4, gpus_allocated: 2, gpu_type: "a100", available_features: [] },
    ]);
  });

  test("read the same on several lines, after a prompt, and with keys of a newer Slurm", () => {
    const text = fixture("nodes.txt");
    const changed = text.replaceAll(" RealMemory", " Quantum=a b\r\n   RealMemory");
    expect(nodesIn(`$ scontrol show nodes\n${changed}`)).toEqual(nodesIn(text));
  });

  test("in JSON keep unknown numbers unknown, and new flags", () => {
    const node = jsonNode({
      state: ["IDLE", "ENTANGLED"],
      cpus: 65534,
      alloc_cpus: { set: false, infinite: false, number: 0 },
      real_memory: { set: true, infinite: true, number: 0 },
      alloc_memory: 2 ** 64 - 2,
      cpu_load: 4294967294,
      newer: { field: 1 },
    });
    const { name, partitions, state_flags, ...rest } = node;
    expect([name, partitions, state_flags]).toEqual(["n", [], ["IDLE", "ENTANGLED"]]);
    expect(new Set(Object.values(rest))).toEqual(new Set([null]));
  });

  test.each([
    [["DOWN*"], "DOWN NOT_RESPONDING"],
    [["IDLE+CLOUD+POWER"], "IDLE CLOUD POWERED_DOWN"],
    [["ALLOCATED+"], "ALLOCATED COMPLETING"],
    [["idle", ["DRAIN"]], "IDLE DRAIN"],
    [[[]], "UNKNOWN"],
  ])("in state %j are %s", (values, flags) => {
    expect(stateFlagsOf(...values).join(" ")).toBe(flags);
  });
});

test.each([
  ["gpu:4", 4, null],
  ["gpu:h100:4(S:0-1)", 4, "h100"],
  ["gpu:a100:2(IDX:0,2)", 2, "a100"],
  ["gpu:h100:2,gpu:h200:4", 6, null],
  ["gpu:(null):1(IDX:0)", 1, null],
  ["gres/gpu=2", 2, null],
  ["gres:gpu:2080:3", 3, "2080"],
  ["gpu:tesla", 1, "tesla"],
  ["vis:no_consume:1,gpumem:80G,shard:gpu:8", 0, null],
  ["gpu:a100:2(IDX:0", null, null],
  [undefined, null, null],
])("%s holds %s GPUs of type %s", (text, count, type) => {
  expect(gpusOf(text)).toEqual({ count, type });
});

describe("pending jobs", () => {
  test("have the demand of all their nodes and array tasks", () => {
    expect(readPendingJobs(fixture("squeue.txt"))).toMatchObject([
      { id: "1", cpus: 18, memory_mib: 5400, gpus: 0, features: [] },
      { id: "2", memory_mib: 1536, gpus: 4, gpu_type: "a100" },
      { id: "3", partitions: ["main", "gpu"], memory_mib: null, features: null },
      { id: "4", features: ["zen4", "scratch"] },
    ]);
  });

  test("are not misread for their names, or for what was cut or left out", () => {
    const line =
      "JobId=7 ArrayTaskId=1,3,5... JobName=x JobState=RUNNING UserId=me(1) JobState=PENDING " +
      "Partition=main NumCPUs=1 ReqTRES=cpu=1,mem=1G Features=(null)";
    expect(readPendingJobs(line)).toMatchObject([{ id: "7", cpus: null, gpus: 0 }]);
    expect(readPendingJobs("JOBID|STATE|PARTITION\n7|PENDING|main")).toMatchObject([
      { cpus: null, gpus: null, features: null },
    ]);
    expect(readPendingJobs("No jobs in the system\n")).toEqual([]);
  });
});

test.each([
  [readNodes, " \n", /is empty/],
  [readNodes, "slurm_load_node error: Unable to contact slurm controller", /Unable to contact/],
  [readNodes, '{"nodes": [], "errors": [{"description": "no auth"}]}', /no auth/],
  [readNodes, '{"nodes": [{"name": "a", "sta', /cut off/],
  [readNodes, '{"sinfo": []}', /no per-node view/],
  [readNodes, "NodeName=a State=IDLE\nNodeName=b CPUTot=1", /line 2 has no State/],
  [readNodes, fixture("partitions.txt"), /lists partitions, not nodes/],
  [readPartitions, '{"jobs": []}', /lists jobs, not partitions/],
  [readPendingJobs, "7|PENDING|main", /no header/],
  [readPendingJobs, "JOBID|STATE|PARTITION\n7|PENDING", /row 1 has 2 columns/],
])("output that cannot be trusted is refused by name (case %#)", (read, text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("damaged output is read or refused, and never crashes a reader", () => {
  const samples = fc.constantFrom(
    [readNodes, fixture("nodes.txt")],
    [readNodes, '{"nodes":[{"name":"n","state":["IDLE"],"gres":"gpu:1","features":["a"]}]}'],
    [readPartitions, fixture("partitions.txt")],
    [readPendingJobs, fixture("squeue.txt")],
  );
  fc.assert(
    fc.property(samples, fc.nat(), fc.nat(40), fc.string(), ([read, text], place, lost, junk) => {
      const at = place % text.length;
      let result;
      try {
        result = read(text.slice(0, at) + junk + text.slice(at + lost));
      } catch (error) {
        result = error;
      }
      expect(result).toBeOneOf([expect.any(Array), expect.any(InputError)]);
    }),
    { seed: 5, numRuns: 1000 },
  );
});
