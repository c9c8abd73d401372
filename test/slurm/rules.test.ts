/** The parts of the executor that need no cluster: its words to Slurm, and its reading of Slurm's. */
import { describe, expect, test } from "vitest";
import {
  slurmEnding,
  stepKillTexts,
  timeLimitAdvice,
  usedBytesAtKill,
} from "../../src/slurm/job-ending.js";
import { isOver, readRows } from "../../src/slurm/job-states.js";
import { plainReason } from "../../src/slurm/pending-reason.js";
import { sbatchArguments } from "../../src/slurm/sbatch.js";

const row = (state: string) => readRows(`7|${state}|1-02:03:04|N/A|snug-1.1|None`)[0]!;
const CANCELLED = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T08:06:39";
const OVER_MEMORY = `slurmstepd: error: StepId=7.batch exceeded memory limit (429277184 > 104857600), being killed\n${CANCELLED} ***`;

describe("how a job ended", () => {
  test.each([
    ["OUT_OF_MEMORY", "", "out_of_memory"],
    ["FAILED", OVER_MEMORY, "out_of_memory"],
    [null, "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.", "out_of_memory"],
    ["TIMEOUT", "", "timed_out"],
    [null, `${CANCELLED} DUE TO TIME LIMIT ***`, "timed_out"],
    ["PREEMPTED", `${CANCELLED} DUE TO PREEMPTION ***`, "lost"],
    ["NODE_FAIL", "", "lost"],
    ["CANCELLED by 1000", "", "stopped"],
    [null, `${CANCELLED} ***`, "stopped"],
    ["FAILED", "", undefined],
    [null, "", undefined],
  ])("%s with the output %j is %s", (state, output, kind) => {
    expect(slurmEnding(state === null ? null : row(state), output, 0)?.kind).toBe(kind);
  });

  test("the limit and the use are Slurm's own figures", () => {
    expect(slurmEnding(row("TIMEOUT"), "", 5)).toMatchObject({ limitMs: 93_784_000 });
    expect([usedBytesAtKill(OVER_MEMORY), usedBytesAtKill("")]).toEqual([429_277_184, null]);
  });

  test("a time limit that snug did not ask for is named, with the remedy", () => {
    const advice = (request: object, timeLimitMs: number | null = null) => {
      const order = {
        timeLimitMs,
        env: {},
        request: { partition: "short", flags: [], ...request },
      };
      return timeLimitAdvice(order as never, 1_800_000);
    };
    expect(advice({})).toMatch(
      /30m.*default limit of the partition short; give a longer --timeout/,
    );
    expect(advice({ shape: {} })).toContain("give a longer --time,");
    expect(advice({ flags: ["--time=30"] })).toContain("the limit from --time=30");
    expect(advice({}, 1_800_000)).toBeUndefined();
  });

  test.each([
    ["error: StepId=7.0 exceeded memory limit (263999488 > 209715200), being killed", true],
    ["error: Detected 1 oom-kill event(s) in StepId=7.0. Some of your processes", true],
    ["error: Detected 2 oom_kill events in StepId=7.1. Some of the step tasks", true],
    ["error: Detected 1 oom_kill event in StepId=71.0. Some of the step tasks", false],
  ])("whether %j tells of a step of job 7 is %s", (line, tells) => {
    expect(stepKillTexts("7").some((text) => line.includes(text))).toBe(tells);
  });

  test("a state or a line that is not known ends nothing", () => {
    const states = ["COMPLETING", "EXPEDITING", "FAILED"];
    expect(states.filter((state) => isOver(row(state)))).toEqual(["FAILED"]);
    expect(readRows("CLUSTER: a\n\n8_[1-4]|PENDING|5:00|N/A|other|None\n|||||")).toEqual([]);
  });
});

test("a reason keeps Slurm's word, known or not", () => {
  expect(plainReason("QOSMaxJobsPerUserLimit")).toMatch(/as many jobs.*\(QOSMaxJobsPerUserLimit\)/);
  expect(plainReason("QOSMaxMemoryPerJob")).toContain("will not start");
  expect(plainReason("Novel")).toBe("Slurm's reason is Novel");
});

test("sbatch is never asked for all memory, nor to requeue", () => {
  const request = {
    partition: "p",
    account: null,
    qos: "q",
    flags: ["--time=9"],
    memPerCpu: false,
  };
  const size = { cpus: 2, memoryMib: 0 };
  const order = { name: "n", request, size, timeLimitMs: 61_000, folder: "/h", output: "o" };
  const args = sbatchArguments(order as never);
  expect(args).toEqual(expect.arrayContaining(["--mem=1M", "--no-requeue", "--qos=q"]));
  expect(args.filter((arg) => arg.startsWith("--time"))).toEqual(["--time=9", "--time=2"]);
});
