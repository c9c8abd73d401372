/** Real Slurm clients do the same work on Slurm itself, through the local shims and through `--direct`. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, type TestContext } from "vitest";
import { Home } from "../support/home.js";
import { need } from "../support/needs.js";
import { sharedCluster } from "../support/shared.js";
import { needAccounting, needSlurm } from "../support/slurm.js";

const CLIENTS = process.env.SNUG_TEST_CLIENTS ?? "";
const PYTHON = join(CLIENTS, "bin/python");
const INSTALL =
  "run `micromamba create -y -p DIR -c conda-forge -f test/clients/packages.txt`, " +
  "and set SNUG_TEST_CLIENTS to DIR";

/** Each workload asks for the first, and its tasks hold the second. */
const ASKED_MIB = 1024;
const HELD_MIB = 100;
/** For each of two tasks. snug learns from 3 of Slurm's samples, and from 10 s of a worker. */
const HOLD_SECONDS = 5;

const totals = [45, 4950];
const error = "ValueError('no such sample')";
const submitit = { cluster: "slurm", totals, states: ["COMPLETED", "COMPLETED"] };
const dask = { totals, error };
const parsl = { totals, error, states: ["RUNNING"] };
const WORKLOADS = [
  {
    client: "submitit",
    job: "submitit",
    first: {
      ...submitit,
      error: true,
      log: true,
      states: [...submitit.states, "FAILED", "CANCELLED"],
    },
    second: submitit,
  },
  { client: "dask", job: "dask-worker", first: dask, second: dask },
  { client: "parsl", job: "parsl.HighThroughputExecutor", first: parsl, second: parsl },
];

class ClientHome extends Home {
  constructor(
    private readonly client: string,
    private readonly context: TestContext,
  ) {
    super(context.onTestFinished);
    Object.assign(this.env, {
      PATH: `${this.path("shims")}:${this.env.PATH}:${CLIENTS}/bin`,
      PYTHONPATH: import.meta.dirname,
      PYTHONDONTWRITEBYTECODE: "1",
      TMPDIR: this.root,
      // Slurm's commands fail on this, so the local shims cannot lean on them.
      SLURM_CONF: "/dev/null",
    });
    context.onTestFinished(async ({ task }) => {
      if (task.result?.state !== "fail") return;
      console.error(
        (await this.shell("tail -n 20 logs/*.{out,err} runinfo/*/submit_scripts/*.std*")).stdout,
      );
    });
  }

  useSlurm() {
    this.env.SLURM_CONF = sharedCluster().env.SLURM_CONF;
  }

  /** Runs the client's workload, and returns what it computed and the ids of its jobs. */
  async round(round: "first" | "second", holdSeconds = 0) {
    const script = join(import.meta.dirname, `use_${this.client}.py`);
    const env = { HOLD_SECONDS: String(holdSeconds) };
    const { child, done } = this.start(PYTHON, [script, round], { env });
    this.context.onTestFinished(() => void child.kill());
    const { status, stdout, stderr } = await done;
    const refused = join(this.root, "refused");
    this.context.expect(existsSync(refused) ? readFileSync(refused, "utf8") : "").toBe("");
    this.context.expect(status, stderr).toBe(0);
    return JSON.parse(stdout) as { result: unknown; jobs: string[] };
  }

  /** The memory that the jobs asked of Slurm, once its accounts have the end of all their steps. */
  async requests(jobs: string[]) {
    const sacct = async (...args: string[]) =>
      (await sharedCluster().command("sacct", "-nP", "-j", jobs.join(), ...args))
        .trim()
        .split("\n");
    // A job's first record may lack what it asked for.
    const whole = jobs.map(() => expect.stringContaining("mem="));
    await this.context.expect.poll(() => sacct("-X", "-o", "ReqTRES")).toEqual(whole);
    await this.context.expect.poll(() => sacct("-o", "End")).not.toContain("Unknown");
    return (await sacct("-X", "--noconvert", "-o", "ReqMem")).map((size) => parseInt(size));
  }

  /** The memory that a job's runs were granted, oldest first, once they have all ended. */
  async grants(job: string) {
    let runs;
    await this.context.expect
      .poll(async () => (runs = await this.json("ls", "--job", job)).map((run) => run.ended_at))
      .not.toContain(null);
    return runs.sort((a, b) => a.id - b.id).map((run) => run.attempts[0].granted_memory_mib);
  }

  expectLearned(sizes: number[], count: number) {
    this.context.expect(sizes).toHaveLength(count);
    this.context.expect(Math.min(...sizes)).toBeGreaterThan(HELD_MIB);
    this.context.expect(Math.max(...sizes)).toBeLessThan(ASKED_MIB * 0.75);
  }
}

const hasClients = need(CLIENTS !== "" && existsSync(PYTHON), INSTALL);
const hasSlurm = needSlurm() && needAccounting();

describe.skipIf(!hasClients).each(WORKLOADS)("$client", ({ client, job, first, second }) => {
  test.skipIf(!hasSlurm).concurrent("works on Slurm itself, as the control", async (context) => {
    const home = new ClientHome(client, context);
    home.useSlurm();
    const { result, jobs } = await home.round("first");
    context.expect(result).toEqual(first);
    context.expect(await home.requests(jobs)).toEqual(jobs.map(() => ASKED_MIB));
  });

  test.concurrent(
    "works through the local shims, and is sized the second time",
    async (context) => {
      const home = new ClientHome(client, context);
      await home.startServer("--cpus", "4", "--memory", "8G");
      await home.ok(["shims", "--memory", "auto", "shims"]);
      const before = await home.round("first", HOLD_SECONDS);
      context.expect(before.result).toEqual(first);
      context.expect((await home.grants(job))[0]).toBe(ASKED_MIB);

      const after = await home.round("second");
      context.expect(after.result).toEqual(second);
      home.expectLearned((await home.grants(job)).slice(before.jobs.length), after.jobs.length);
    },
  );

  test
    .skipIf(!hasSlurm)
    .concurrent("works through --direct, and is sized the second time", async (context) => {
      const home = new ClientHome(client, context);
      home.useSlurm();
      await home.ok(["shims", "--direct", "--memory", "auto", "shims"]);
      const before = await home.round("first", HOLD_SECONDS);
      context.expect(before.result).toEqual(first);
      context.expect(await home.requests(before.jobs)).toEqual(before.jobs.map(() => ASKED_MIB));

      const after = await home.round("second");
      context.expect(after.result).toEqual(second);
      home.expectLearned(await home.requests(after.jobs), after.jobs.length);
    });
});
