/** `--executor slurm` on a real Slurm without accounting, as an ordinary user. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SlurmCluster } from "../support/slurm.js";
import { sharedCases } from "./shared-cases.js";
import { needSlurmUser, outcomes, SlurmUser, UNTIL_GO } from "./user.js";

const HOLD = "--sbatch-flag=--hold";

describe.skipIf(!needSlurmUser()).concurrent("runs on Slurm", () => {
  let cluster: SlurmCluster;
  beforeAll(async () => void (cluster = await SlurmCluster.open()));
  afterAll(() => cluster?.close());
  sharedCases(() => cluster);

  test("arguments, names and paths stay text", async (context) => {
    const user = new SlurmUser(cluster, context);
    user.env.SNUG_HOME = join(user.root, "it's 100%j $(touch made)");
    const job = "=a|b'; touch made #SBATCH";
    const words = ["a b", "", "$HOME", "*", "it's", "two\n#SBATCH --mem=1"];
    const stdout = await user.ok(["run", "--job", job, "--", "printf", "[%s]", ...words]);
    expect(stdout).toBe(words.map((word) => `[${word}]`).join(""));
    const { slurm_job } = (await user.show(1)).attempts[0];
    expect(await user.slurmSays(slurm_job.id, "%j")).toMatch(
      /^snug-1\.1-\w+-_a_b___touch_made__SBATCH$/,
    );
    expect(readdirSync(user.dir)).toEqual(["hog"]);
    await user.poll(() => readdirSync(join(user.env.SNUG_HOME!, "slurm"))).toEqual([]);
  });

  test("it gets the submitter's environment and its own allocation", async (context) => {
    const user = new SlurmUser(cluster, context);
    await user.ok(["server", "start"], { env: { A: "1", SLURM_CONF: undefined } });
    const report =
      'echo "${A-none} $B $SLURM_CPUS_ON_NODE ${SLURM_OLD-none} $(umask) $(cat)"; exit 3';
    const { stdout, status } = await user.shell(
      `umask 027; echo in | B=2 SLURM_OLD=1 SLURM_CPUS_ON_NODE=7 snug run --cpus 2 --stdin - -c '${report}'`,
    );
    expect({ stdout, status }).toEqual({ stdout: "none 2 2 none 0027 in\n", status: 3 });
    expect((await user.snug(["run", "--", "no-such-program"])).status).toBe(127);
  });

  test("it asks for the default or the maximum, and then for what it learned", async (context) => {
    const user = new SlurmUser(cluster, context);
    const asked = async (...flags) => {
      const run = await user.ended(await user.submit(...flags, "--", user.hog, "100", "300"));
      expect(run.attempts[0].peak_memory_bytes / 2 ** 20).toBeCloseTo(105, -1.2);
      const said = await user.slurmSays(run.attempts[0].slurm_job.id, "%C %m %l %b");
      return { said, mib: run.attempts[0].granted_memory_mib };
    };
    const bounded = ["--job=b", "--memory=auto..3G", "--cpus=auto..4", "--timeout=auto"];
    expect((await asked("--job=a", "--gpus=1")).said).toMatch(/^1 1G 1-00:00:00 gres.gpu:1$/);
    expect((await asked(...bounded)).said).toBe("4 3G 1-00:00:00 N/A");
    const learned = await asked(...bounded);
    expect(learned.said).toBe(`1 ${learned.mib}M 2:00 N/A`);
    expect(learned.mib).toBeLessThan(512);
  });

  test.for([
    ["Node", `s|'${process.execPath}'|/missing|`, 2],
    ["keeper that it can run", "s|snug-keeper|missing|g", 80],
  ] as const)(
    "a node with no %s runs jobs, which get room for snug",
    async ([, edit, mib], context) => {
      const user = new SlurmUser(cluster, context);
      user.wrap("sbatch", `sed "${edit}" | real "$@"`);
      const command = ["--job=a", "--", user.hog, "20"];
      const [first] = (await user.ended(await user.submit(...command))).attempts;
      expect(first.peak_memory_bytes / 2 ** 20).toBeCloseTo(21, -1);
      await user.poll(() => readdirSync(join(user.env.SNUG_HOME!, "slurm"))).toEqual([]);
      const [{ learned }] = await user.json("jobs");
      const job = await user.jobOf(await user.submit(HOLD, ...command));
      expect(await user.slurmSays(job, "%m")).toBe(`${learned.memory_mb + mib}M`);
    },
  );

  test("[slurm] gives the flags, and memory may go by the CPU", async (context) => {
    const user = new SlurmUser(cluster, context);
    user.write("snug.toml", '[slurm]\nmem_per_cpu = true\nflags = ["--constraint=scratch-node"]\n');
    const echo = "echo $SLURMD_NODENAME $SLURM_MEM_PER_CPU";
    expect(await user.ok(["run", "--cpus=2", "--memory=600M", "-c", echo])).toBe("node2 300\n");
  });

  test("a pending run waits, with Slurm's reason, and its clock has not begun", async (context) => {
    const user = new SlurmUser(cluster, context);
    const first = await user.submit(HOLD, "-c", "echo one");
    const second = await user.submit("--after", String(first), "-c", "echo two");
    const job = await user.jobOf(first);
    await user.poll(async () => (await user.why(first)).text).toMatch(/held.*\(JobHeldUser\)/);
    expect(await user.show(first)).toMatchObject({ state: "waiting", attempts: [] });
    expect(await user.json("server", "status")).toMatchObject({ waiting: 2, running: 0 });
    expect(await user.ok(["server", "status"])).toMatch(
      /^worker +slurm:\S+, with up to .* a job$/m,
    );

    expect(await user.json("queues")).toMatchObject([{ waiting: 1, running: 0 }]);
    await user.ok(["capacity", "--cpus=1", "--memory=1M"]);

    await user.ok(["server", "stop"]);
    expect(await user.jobOf(first)).toBe(job);
    const releasedAt = Date.now();
    await cluster.command("scontrol", "release", job);
    expect((await user.ended(second)).state).toBe("succeeded");
    expect(Date.parse((await user.show(first)).attempts[0].started_at)).toBeGreaterThanOrEqual(
      releasedAt,
    );
    expect(await user.ok(["logs", String(first)])).toBe("one\n");
  });

  test("a cancel or an expiry takes a pending job out of Slurm", async (context) => {
    const user = new SlurmUser(cluster, context);
    const id = await user.submit(HOLD, "-c", "touch ran");
    const job = await user.jobOf(id);
    await user.ok(["cancel", String(id)]);
    expect((await user.ended(id)).state).toBe("cancelled");
    await user.poll(() => user.slurmSays(job, "%T")).toBe("CANCELLED");
    const expired = await user.ended(await user.submit(HOLD, "--expire=1s", "--", "true"));
    expect(expired).toMatchObject({ state: "failed", message: expect.stringContaining("expired") });
  });

  test("a pause passes over the jobs that Slurm has, and says so", async (context) => {
    const user = new SlurmUser(cluster, context);
    const [pending, begun] = [
      await user.submit(HOLD, "--", "true"),
      await user.submit("-c", UNTIL_GO),
    ];
    await user.until(begun, "running");
    expect(await user.json("pause", `${pending}-${begun}`)).toEqual({
      changed: 0,
      skipped: [
        { id: pending, why: "it has already gone to Slurm" },
        { id: begun, why: expect.stringContaining("it runs as a Slurm job") },
      ],
    });
  });

  test("a cancel gives the command its grace, and a timeout stops it", async (context) => {
    const user = new SlurmUser(cluster, context);
    const id = await user.submit("--grace=1m", "-c", `trap 'echo bye; exit 1' TERM; ${UNTIL_GO}`);
    await user.poll(() => user.lines("starts")).toHaveLength(1);
    await user.ok(["cancel", String(id)]);
    expect(outcomes(await user.ended(id))).toEqual(["cancelled"]);
    expect(await user.ok(["logs", String(id)])).toBe("bye\n");
    expect((await user.snug(["run", "--timeout=500ms", "--", "sleep", "60"])).status).toBe(124);
  });

  test("a job that is cancelled by hand is not started again", async (context) => {
    const user = new SlurmUser(cluster, context);
    const run = await user.until(await user.submit("-c", UNTIL_GO), "running");
    await cluster.command("scancel", run.attempts[0].slurm_job.id);
    const ended = await user.ended(run.id);
    expect(ended).toMatchObject({
      state: "cancelled",
      message: expect.stringMatching(/Slurm job/),
    });
    expect(outcomes(ended)).toEqual(["cancelled"]);
  });

  test("a command's own SIGKILL raises nothing", async (context) => {
    const user = new SlurmUser(cluster, context);
    const run = await user.ended(await user.submit("-c", "kill -9 $$"));
    expect({ status: run.exit_code, outcomes: outcomes(run) }).toEqual({
      status: 137,
      outcomes: ["failed"],
    });
  });

  test("the first local run on a login node mentions Slurm", async (context) => {
    const user = new SlurmUser(cluster, context);
    const local = () => user.snug(["run", "--", "true"], { env: { SNUG_DEFAULT_EXECUTOR: "" } });
    expect((await local()).stderr).toContain("--executor slurm");
    expect((await local()).stderr).not.toContain("--executor slurm");
  });

  test("the server itself can be a job", async (context) => {
    const user = new SlurmUser(cluster, context);
    const { stderr } = await user.snug(["server", "start", "--executor=slurm"]);
    const job = /Slurm job (\d+)/.exec(stderr)![1]!;
    expect(await user.slurmSays(job, "%T %j")).toBe("RUNNING snug-server");
    expect(await user.ok(["run", "-c", "echo $SLURM_JOB_ID"])).not.toBe(`${job}\n`);
    await user.ok(["server", "stop"]);
    await user.poll(() => user.slurmSays(job, "%T")).toBe("COMPLETED");
  });

  test("what could never start is refused in one line", async (context) => {
    const user = new SlurmUser(cluster, context);
    for (const [flag, words] of [
      ["--partition=mian", /no partition "mian"; did you mean .?main/],
      ["--memory=17G", /needs 1 CPU and 17 GB on one node.*at most 8 CPUs and 16 GB/],
      ["--timeout=2d", /--timeout is .*main allows/],
      ["--sbatch-flag=--mem=0", /--mem=0 cannot be passed on; give --memory/],
      ["--sbatch-flag=--constraint=none", /Invalid feature specification/],
      ["--pilots=2", /--listen/],
      ["--on=os=linux", /--partition/],
    ] as const) {
      const { status, stderr } = await user.snug(["run", flag, "--", "true"]);
      expect({ status, last: stderr.trim().split("\n").at(-1) }).toEqual({
        status: 125,
        last: expect.stringMatching(words),
      });
    }
  });

  test("jobs in flight are capped, and one query asks about them all", async (context) => {
    const user = new SlurmUser(cluster, context);
    user.write("snug.toml", "[slurm]\nmax_in_flight = 20\n");
    user.wrap("squeue", 'case "$*" in *"-t all"*) date +%s%3N >> polls;; esac; real "$@"');
    user.wrap("sbatch", 'echo >> calls sent; real "$@"');
    await user.shell(`seq 25 | snug map --detach ${HOLD} -- true`);
    await user.poll(async () => (await user.why(20)).reason.slurm_reason).toBe("JobHeldUser");
    expect((await user.why(21)).text).toContain("20 jobs of snug's, the most that max_in_flight");
    expect(user.lines("calls")).toHaveLength(20);
    await user.poll(() => user.lines("polls").length).toBeGreaterThan(1);
    const polls = user.lines("polls").map(Number);
    expect(polls.length - 1).toBeLessThanOrEqual((polls.at(-1)! - polls[0]!) / 1900);
  });
});
