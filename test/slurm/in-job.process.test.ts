/** What follows a command inside its job, run by hand as Slurm would: the keeper, and Node. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test, type TestContext } from "vitest";
import { batchJobArgv } from "../../src/core/tool-commands.js";
import { MIB } from "../../src/core/units.js";
import { packagedKeeperPath } from "../../src/runner/keepers/locate.js";
import { AttemptFiles, slurmFolder } from "../../src/slurm/attempt-files.js";
import { reportOfFigures } from "../../src/slurm/figures.js";
import { keeperOrder } from "../../src/slurm/keeper-order.js";
import { packagePath } from "../../src/system/package-path.js";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { hogPath } from "../support/hog.js";

const GIB = 1024 * MIB;
const UNTIL_GO = "touch began; until [ -e go ]; do sleep 0.02; done";

type Follower = "the keeper" | "Node";

class Job {
  readonly home = fs.mkdtempSync(join(tmpdir(), "snug-job-"));
  readonly files = new AttemptFiles(this.home, "1.1-token");
  /** Texts of the keeper's order, each with what is to stand in its place. */
  readonly edits: [string, string][] = [];

  constructor(
    private readonly follower: Follower,
    private readonly context: TestContext,
  ) {
    fs.mkdirSync(slurmFolder(this.home));
    context.onTestFinished(() => fs.rmSync(this.home, { recursive: true, force: true }));
  }

  path(name: string) {
    return join(this.home, name);
  }

  began() {
    return this.context.expect.poll(() => fs.existsSync(this.path("began"))).toBe(true);
  }

  start(script: string, given = {}, slurms = {}) {
    const { files, home } = this;
    const env = { PATH: process.env.PATH!, HOG: hogPath() };
    const launch = {
      ...{ id: { run: 1, number: 1 }, argv: ["sh", "-c", script], env, attemptEnv: {} },
      ...{ cwd: home, inScratch: false, umask: 0o022, stdinPath: null, timeoutMs: 60_000 },
      ...{ graceMs: 60_000, oomExitCodes: [], oomPatterns: [], overflow: "drop" as const },
      ...{ grant: { cpus: 1, memoryMib: 500 }, limitMib: 550, mayGrow: false, rerunnable: true },
      ...{ note: "", ...given },
    };
    const order = { launch, launcher: "auto" as const, logMaxBytes: MIB };
    // The first release wrote only the launch, and its jobs start Node.
    files.write("launch", order);
    let argv = [process.execPath, packagePath("dist/cli/slurm-attempt.cjs"), home, files.token];
    if (this.follower === "the keeper") {
      const text = keeperOrder(files, order);
      files.writeOrder(this.edits.reduce((all, [old, made]) => all.replace(old, made), text));
      argv = [packagedKeeperPath(), "job", files.path("claim"), files.path("order")];
    }
    const options = { env: { ...env, SLURM_JOB_ID: "57", ...slurms }, detached: true };
    const child = spawn(argv[0]!, argv.slice(1), { ...options, stdio: "inherit" });
    const ended = once(child, "exit").then(async ([status]) => {
      const figures = files.read("figures");
      const job = { id: "57", startedAt: 0 };
      const made = figures ? await reportOfFigures(files, launch, figures, job) : null;
      const { report, disturbed } = made ?? files.read("report") ?? {};
      return { ...report!, status, disturbed };
    });
    return { pid: child.pid!, ended };
  }

  run(script: string, given = {}, slurms = {}) {
    return this.start(script, given, slurms).ended;
  }
}

describe.concurrent.for(["the keeper", "Node"] as const)("a job that %s follows", (follower) => {
  test("counts shared pages once, and a spike between samples", async (context) => {
    const shared = await new Job(follower, context).run("$HOG 40 700 --fork 2; exit 3");
    expect(shared).toMatchObject({ status: 3, exitCode: 3, disturbed: false });
    expect(shared.usage.peakMemoryBytes! / MIB).toBeCloseTo(42, -1);
    const spike = await new Job(follower, context).run("$HOG 60");
    expect(spike.usage.peakMemoryBytes! / MIB).toBeCloseTo(61, -1);
  });

  test("holds its command to a limit that follows what Slurm gave", async (context) => {
    const small = { grant: { cpus: 1, memoryMib: 20 }, limitMib: 22 };
    const over = await new Job(follower, context).run("$HOG 40 60000", small);
    expect(over).toMatchObject({ status: 1, ending: { kind: "out_of_memory", cause: "reported" } });
    const given = { SLURM_CPUS_ON_NODE: "4", SLURM_MEM_PER_CPU: "20" };
    expect((await new Job(follower, context).run("$HOG 40 300", small, given)).status).toBe(0);
  });

  test("obeys the server's file, and takes SIGTERM to its group for Slurm's", async (context) => {
    const [told, ended] = [new Job(follower, context), new Job(follower, context)];
    const [first, second] = [told.start(`trap '' TERM; ${UNTIL_GO}`), ended.start(UNTIL_GO)];
    await Promise.all([told.began(), ended.began()]);
    told.files.write("stop", { graceMs: 0 });
    process.kill(first.pid, "SIGURG");
    process.kill(-second.pid, "SIGTERM");
    const ending = { kind: "stopped" };
    expect(await first.ended).toMatchObject({ ending, signal: 9, disturbed: false });
    expect(await second.ended).toMatchObject({ ending, signal: 15, disturbed: true });
  });

  test("gives Slurm's variables, and its own bounds on niceness", async (context) => {
    const job = new Job(follower, context);
    const surroundings = { host: "", niceness: -20, cpus: null, groups: [] };
    const limits = { nofile: { soft: 99, hard: 99 } };
    const given = { attemptEnv: { OWN: "snug" }, surroundings: { ...surroundings, limits } };
    const script = "echo $OWN $ADDED $(ulimit -Sn) > said; [ $(ulimit -Hn) != 99 ]";
    const report = await job.run(script, given, { OWN: "slurm", ADDED: "slurm" });
    expect(fs.readFileSync(job.path("said"), "utf8")).toBe("snug slurm 99\n");
    expect(report.exitCode).toBe(0);
    expect(report.notices).toEqual([expect.stringMatching(/commands get niceness \d+, not -20$/)]);
  });

  test("searches only what its own attempt added to a script's output", async (context) => {
    const kill = "srun: error: Detected 1 oom_kill event in StepId=57.0.";
    const label = { origin: "sbatch", name: "a", partition: "", task: null } as const;
    const argv = batchJobArgv(
      ["SNUG_SBATCH_0"],
      { ...label, output: "%N", openMode: "append" },
      [],
    );
    const endingAfter = async (line: string) => {
      const job = new Job(follower, context);
      const output = job.path(hostname().split(".")[0]!);
      fs.writeFileSync(output, `${kill}\n`);
      const attemptEnv = { SNUG_SBATCH_0: `echo ${line} >> ${output}; exit 1` };
      return (await job.run("", { argv, attemptEnv })).ending.kind;
    };
    expect(await Promise.all([kill, "other"].map(endingAfter))).toEqual([
      "out_of_memory",
      "exited",
    ]);
  });

  test("names a program that sized itself, and doubts a daemon's client", async (context) => {
    const script = (name: string, rest: string) => `cp $HOG ${name}; exec ./${name} ${rest}`;
    const [sort, docker] = await Promise.all([
      new Job(follower, context).run(script("sort", "40 60000"), { limitMib: 20 }),
      new Job(follower, context).run(script("docker", "1 1000")),
    ]);
    expect(sort.advice).toContain("such as -S 300M");
    expect(docker.usage.doubt).toBe("daemon");
  });

  test("is lost if its keeper dies, even during a stop", async (context) => {
    const script = "trap 'kill -9 $PPID' TERM; $HOG 40 60000 & wait; sleep 60";
    const report = await new Job(follower, context).run(script, { limitMib: 20 });
    expect(report).toMatchObject({ ending: { kind: "lost" }, status: 1, disturbed: true });
  });

  test.runIf(follower === "the keeper")("ends its command if it is killed", async (context) => {
    const job = new Job(follower, context);
    const { pid } = job.start(`echo $$ > pid; ${UNTIL_GO}`);
    await job.began();
    const command = identify(Number(fs.readFileSync(job.path("pid"), "utf8")))!;
    process.kill(pid, "SIGKILL");
    await context.expect.poll(() => isRunning(command)).toBe(false);
  });

  test("runs nothing if another has the claim", async (context) => {
    const job = new Job(follower, context);
    job.files.claim({ job: null, startedAt: 0 });
    expect(await job.run("touch began")).toEqual({ status: 0 });
    expect(fs.existsSync(job.path("began"))).toBe(false);
  });
});

describe.concurrent("the keeper, with folders laid out as Slurm's cgroups", () => {
  function layOut(context: TestContext, version: number, name: string, batch: string) {
    const job = new Job("the keeper", context);
    const folder = job.path(`a mount/${name}`);
    fs.mkdirSync(join(folder, batch), { recursive: true });
    const [controllers, type] = version === 1 ? ["cpu,memory", "cgroup"] : ["", "cgroup2"];
    const mount = `9 8 0:7 /top ${job.path("a\\040mount")} rw - ${type} none rw,${controllers}`;
    fs.writeFileSync(job.path("cgroup"), `3:pids:/\n2:${controllers}:/top/${name}/${batch}\n`);
    fs.writeFileSync(job.path("mountinfo"), `8 1 0:6 / / rw - ext4 disk rw\n${mount}\n`);
    for (const file of ["cgroup", "mountinfo"])
      job.edits.push([`/proc/self/${file}`, job.path(file)]);
    const write = (v1: string, v2: string, text: string | number) =>
      fs.writeFileSync(join(folder, version === 1 ? v1 : v2), `${text}\n`);
    const [rss, shmem] = version === 1 ? ["total_rss", "total_shmem"] : ["anon", "shmem"];
    write("memory.stat", "memory.stat", `${rss} ${30 * GIB}\n${shmem} ${20 * GIB}`);
    write("memory.usage_in_bytes", "memory.current", 90 * GIB);
    const mark = (gib: number) => write("memory.max_usage_in_bytes", "memory.peak", gib * GIB);
    const kills = (count: number) =>
      write(`${batch}/memory.oom_control`, "memory.events", `oom_kill ${count}`);
    mark(90);
    kills(1);
    return { job, mark, kills };
  }

  test.for([
    [1, "slurm/uid_1000/job_57", "step_batch/task_0"],
    [2, "slurmstepd.scope/job_57", "step_batch/user/task_0"],
    [2, "slurmstepd.scope/s5K1KKYAYG5D00", "step_batch/user/task_0"],
  ] as const)("version %i, %s", async ([version, name, batch], context) => {
    expect(await layOut(context, version, name, batch).job.run("true")).toMatchObject({
      ending: { kind: "exited" },
      usage: { peakMemoryBytes: 50 * GIB, measuredBy: `cgroup${version}`, doubt: null },
    });

    const { job, mark, kills } = layOut(context, version, name, batch);
    const { ended } = job.start(UNTIL_GO);
    await job.began();
    mark(120);
    kills(2);
    fs.writeFileSync(job.path("go"), "");
    expect(await ended).toMatchObject({
      ending: { kind: "out_of_memory" },
      usage: { doubt: "gap" },
    });
  });

  test.for([
    ["slurmstepd.scope/job_58", "step_batch/user"],
    ["system.slice", "slurmd.service"],
  ] as const)("%s is not the job's", async ([name, batch], context) => {
    const { usage } = await layOut(context, 2, name, batch).job.run("true");
    expect(usage.measuredBy).toBe("watchdog");
  });
});
