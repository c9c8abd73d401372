import { describe, expect, test } from "vitest";
import { batchJobName } from "../../src/integrations/sbatch/job-name.js";
import { Options } from "../../src/integrations/sbatch/request.js";
import { parseScript } from "../../src/integrations/sbatch/script.js";
import { Call } from "../../src/integrations/shims/call.js";
import { isForOwnAllocation } from "../../src/integrations/shims/dispatch.js";
import { jobsNamed, parseJobId } from "../../src/integrations/shims/find-jobs.js";
import { parseStates } from "../../src/integrations/shims/job-facts.js";
import { hostsOf } from "../../src/integrations/shims/nodes.js";
import {
  cpuClock,
  parseTime,
  shortClock,
  sizeText,
  timeText,
} from "../../src/integrations/shims/notation.js";
import { parseFields } from "../../src/integrations/shims/sacct-fields.js";
import { isInWindow, namingTasks, sacct, windowOf } from "../../src/integrations/shims/sacct.js";
import { verboseLines } from "../../src/integrations/shims/scancel.js";
import { isAboutCluster } from "../../src/integrations/shims/scontrol.js";
import { configLines } from "../../src/integrations/shims/scontrol-show.js";
import { sinfo, sinfoLines } from "../../src/integrations/shims/sinfo.js";
import { squeue } from "../../src/integrations/shims/squeue.js";
import { workName } from "../../src/core/generated-names.js";
import { batchJobArgv } from "../../src/core/tool-commands.js";

const local = (text: string) => new Date(text).getTime();
const NOW = local("2026-03-10T12:30:00");
const callOf = (shim, line: string, env = {}) =>
  new Call(shim, line.split(" ").filter(Boolean), env);

describe("options", () => {
  test("are abbreviated, joined, repeated, and beat variables", () => {
    const call = callOf(squeue, "--job 1,2_[3,4] -hrj5 --users=ann -tR", {
      SQUEUE_STATES: "all",
      SQUEUE_SORT: "i",
    });
    expect(["jobs", "user", "states", "sort"].map((name) => call.list(name))).toEqual([
      ["1", "2_[3,4]", "5"],
      ["ann"],
      ["R"],
      ["i"],
    ]);
  });

  test.each([
    ["--json", "snug cannot do --json"],
    ["-i 5", "snug cannot do --iterate"],
    ["--st all", "could be"],
    ["57", "is no option"],
    ["--constructor", "unknown option"],
  ])("%s is refused", (line, cause) => {
    expect(() => callOf(squeue, line)).toThrow(cause);
  });

  test("name any of Slurm's states", () => {
    expect(parseStates(["pd", "Out_Of_Memory", "RQ", "special_exit"])).toEqual(["PD", "OOM"]);
    expect(() => parseStates(["asleep"])).toThrow("is no state");
  });

  test("name sacct's fields by their beginnings", () => {
    const fields = ["job", "sta", "state%-20", "Elap"].flatMap(parseFields);
    expect(fields.map(({ name, width }) => `${name} ${width}`)).toEqual([
      "JobID -12",
      "Start 19",
      "State -20",
      "Elapsed 10",
    ]);
    for (const bad of ["zz", "%5", "state%x"])
      expect(() => parseFields(bad)).toThrow("Invalid field");
  });
});

describe("what clients read", () => {
  test("scancel -v says which cancels came too late", () => {
    const [over, first, second] = [NOW, NOW, null].map((ended, id) => ({ ended, run: { id } }));
    const named = new Map([
      [parseJobId("7"), [over]],
      [parseJobId("8"), [first, second]],
    ]);
    expect(verboseLines(named, [over, first, second], null)).toEqual([
      "scancel: Terminating job 7",
      "scancel: Terminating job 8",
      "scancel: error: Kill job error on job id 7: Job/step already completing or completed",
    ]);
  });

  test("of the settings has the intervals that Toil polls by", () => {
    expect(configLines(NOW).join("\n")).toMatch(/^SchedulerTimeSlice += 5 sec$/m);
  });

  test("under --noconvert is a request in M and a peak in bytes", () => {
    const job = { memoryMib: 1024, attempt: { peak_memory_bytes: 66_633_728 } };
    const cell = (name: string, isStep: boolean) =>
      parseFields(name)[0].valueOf({ job, isStep, unit: "M", hasPeakInBytes: true });
    expect([cell("ReqMem", false), cell("MaxRSS", true)]).toEqual(["1024M", "66633728"]);
  });
});

describe("a script's name", () => {
  test.each([
    ...["tmpk3_x9abq", "tmpk3_x9abq.sh", "tmp.Zx81kQpL0a", "file3b1f6c2a9d.job", "jl_Xk29aB"],
    ...["1a2b3c4d5e.sh", "45cb4106-0cb0-4118-b4a5-f1daaa206fce.job"],
  ])("%s is made up", (name) => {
    expect(workName(name, "")).toBeNull();
  });

  test.each([
    ["single", "/opt/align 3", "align"],
    ["srun", "2 python3 fit.py", "python3 fit.py"],
  ])("under PSI/J's %s launcher is that of its work", (launcher, work, job) => {
    const id = "45cb4106-0cb0-4118-b4a5-f1daaa206fce";
    const launch = `/bin/bash /w/${launcher}_launch.sh ${id} '' '' '' /dev/null 'a b' /dev/null ${work}`;
    const text = `#!/bin/bash\nhostname\n${launch} \n\necho "$?" > 1.ec\n`;
    const script = parseScript(text, `${id}.job`);
    expect(batchJobName(script, new Options([]))).toBe(job);
  });

  test.each(["tmp.sh", "tmp_statistics.sh", "filed.sh", "job"])("%s is kept", (name) => {
    expect(workName(name, "")).toBe(name);
  });
});

describe("an id", () => {
  /** The array 10 has the tasks 2, 4, 6 and 8, and its first run has been pruned. */
  const runs = [1, 2, 3].map((position) => ({
    ...{
      id: 10 + position,
      batch: "b1",
      state: "waiting",
      attempts: [],
      cpus: "1",
      memory: "auto",
    },
    command: batchJobArgv(
      ["SNUG_SBATCH_0"],
      { origin: "sbatch", name: "a", partition: "", task: { index: 2 + 2 * position, position } },
      [],
    ),
  }));
  const client = {
    runs: async ({ above = 0, limit }) => runs.filter(({ id }) => id > above).slice(0, limit),
  };

  test.each([
    ["10", ["10_4", "10_6", "10_8"]],
    ["10_*", ["10_4", "10_6", "10_8"]],
    ["10_6", ["10_6"]],
    ["10_[0-8:4%2]", ["10_4", "10_8"]],
    ["10_[1,5-6]", ["10_6"]],
    ["12", ["10_6"]],
    ["12_6", []],
    ["9", []],
    ["14", []],
  ])("%s names %j", async (text, ids) => {
    const [jobs] = (await jobsNamed(client, [parseJobId(text)])).values();
    expect(jobs.map(({ id }) => id)).toEqual(ids);
  });

  test.each(["0", "x", "1_", "1_[2-]", "1_[1-5:0]", "1+0", "9".repeat(16)])(
    "%s is refused",
    (text) => {
      expect(() => parseJobId(text)).toThrow("Invalid job id");
    },
  );

  test("that is raw never stands alone for a task", () => {
    const row = { job: { id: "10_2", run: { id: 10 } }, isStep: false };
    const cells = (...names: string[]) =>
      namingTasks(names.flatMap(parseFields)).map(({ valueOf }) => valueOf(row));
    expect([cells("JobIdRaw"), cells("JobID", "JobIdRaw")]).toEqual([["10_2"], ["10_2", "10"]]);
  });

  test("is Slurm's only inside that job of a real cluster", () => {
    const env = { SLURM_JOB_ID: "10", SLURM_CLUSTER_NAME: "site" };
    const isReal = (line: string, changes = {}) =>
      isForOwnAllocation(line.split(" ")[0], line.split(" ").slice(1), { ...env, ...changes });
    const real = [
      "squeue -j10",
      "scontrol update JobId=10",
      "sacct --jobs=10.0",
      "scancel -s 15 10",
      "sbcast a b",
    ];
    expect(real.filter((line) => !isReal(line))).toEqual([]);
    expect(["squeue", "scancel -s 10 4", "sstat 4"].filter((line) => isReal(line))).toEqual([]);
    expect(isReal("scancel 10", { SLURM_CLUSTER_NAME: "snug" })).toBe(false);
    expect(() => isReal("scancel 10 4")).toThrow("give it alone");
  });

  test("never goes to the cluster's scontrol with other calls", () => {
    const isReal = (line: string) => isAboutCluster(line.split(" "));
    expect(["-M a show part", "-a show -o nodes", "ping", "show reservation"].every(isReal)).toBe(
      true,
    );
    expect(["show job", "show step 5", "update jobid=5", "suspend 5"].some(isReal)).toBe(false);
  });
});

describe("Slurm's notation", () => {
  test.each([
    ["2026-03-01", "2026-03-01T00:00"],
    ["2026-03-01T08:00", "2026-03-01T08:00"],
    ["2026-03-01-08:00:30", "2026-03-01T08:00:30"],
    ["0301", "2026-03-01T00:00"],
    ["03/01/25-8:00", "2025-03-01T08:00"],
    ["1:15 PM", "2026-03-10T13:15"],
    ["today", "2026-03-10T00:00"],
    ["now-2hours", "2026-03-10T10:30"],
    ["now-60", "2026-03-10T12:29"],
  ])("%s is %s", (text, time) => {
    expect(parseTime(text, NOW)).toBe(local(time));
  });

  test.each(["", "soon", "2026-02-30", "25:00", "now-2years"])("%j is no time", (text) => {
    expect(() => parseTime(text, NOW)).toThrow("is no time");
  });

  test("writes times, durations and sizes", () => {
    expect([timeText(NOW, "standard"), timeText(5000, "%s")]).toEqual(["2026-03-10T12:30:00", "5"]);
    expect(() => timeText(NOW, "relative")).toThrow("SLURM_TIME_FORMAT");
    expect([0, 3_600_000, 93_600_000].map(shortClock)).toEqual(["0:00", "1:00:00", "1-02:00:00"]);
    expect([0, 65_250, 3_600_000].map(cpuClock)).toEqual(["00:00:00", "01:05.250", "01:00:00"]);
    expect([3156, 1500 * 1024, 1536 * 1024, 2 ** 21].map((kib) => sizeText(kib))).toEqual([
      "3156K",
      "1500M",
      "1.50G",
      "2G",
    ]);
  });

  test("expands lists of hosts, within a limit", () => {
    expect(hostsOf("r[1-2]n[09-10],x")).toEqual(["r1n09", "r1n10", "r2n09", "r2n10", "x"]);
    for (const bad of ["a[", "a[2-1]", "a[1-999][1-999]"])
      expect(() => hostsOf(bad)).toThrow("Invalid hostlist");
  });
});

describe("sacct's window", () => {
  const at = (submitted: string, started: string, ended?: string) => ({
    code: ended ? "CD" : "R",
    submitted: local(submitted),
    started: local(started),
    ended: ended ? local(ended) : null,
  });
  const jobs = {
    yesterday: at("2026-03-09T08:00", "2026-03-09T09:00", "2026-03-09T10:00"),
    overnight: at("2026-03-09T08:00", "2026-03-09T23:00", "2026-03-10T01:00"),
    running: at("2026-03-10T08:00", "2026-03-10T09:00"),
  };

  test.each([
    ["", "overnight running"],
    ["-j 1", "yesterday overnight running"],
    ["-s R", "running"],
    ["-s CD", ""],
    ["-s CD -S today -E now", "overnight"],
    ["-s PD -S 2026-03-09T12:00", "overnight"],
    ["-S 2026-03-01 -E 2026-03-09T08:00", "yesterday overnight"],
  ])("sacct %s has: %s", (line, names) => {
    const window = windowOf(callOf(sacct, line), NOW);
    expect(
      Object.keys(jobs)
        .filter((name) => isInWindow(jobs[name], window))
        .join(" "),
    ).toBe(names);
  });
});

describe("sinfo", () => {
  const workers = [
    { name: "a", state: "ready", running: 0, granted_cpus: 0, cpus: 4 },
    { name: "b", state: "ready", running: 1, granted_cpus: 0.5, cpus: 8 },
    { name: "c", state: "ready", running: 0, granted_cpus: 0, cpus: 4 },
    { name: "d", state: "away", running: 0, granted_cpus: 0, cpus: 2 },
  ];

  test.each([
    ["-o %P", ["snug*"]],
    ["-o %%P|%%.3D|100%%|", ["snug*|  4|100%|"]],
    ["-o %t:%D:%N", ["idle:2:a,c", "mix:1:b", "down:1:d"]],
    ["-o %C,%F -p long", ["1/15/2/18,1/2/1/4"]],
    ["-N -t IDLE,mixed -S -c -O nodehost:|,cpus:", ["b|8", "a|4", "c|4"]],
  ])("%s", (line, lines) => {
    expect(sinfoLines(callOf(sinfo, `-h ${line}`), workers)).toEqual(lines);
  });
});
