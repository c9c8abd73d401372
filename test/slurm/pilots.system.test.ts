/** Pilots on a real Slurm, as an ordinary user. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { endWell, GROW, HOLD, pausedFor } from "../packing/standoff.js";
import { SlurmCluster } from "../support/slurm.js";
import { needSlurmUser, outcomes, SlurmUser, UNTIL_GO } from "./user.js";

describe.skipIf(!needSlurmUser()).concurrent("pilots", () => {
  let cluster: SlurmCluster;
  beforeAll(async () => void (cluster = await SlurmCluster.open()));
  afterAll(() => cluster?.close());

  async function listening(context) {
    const user = new SlurmUser(cluster, context);
    user.wrap("sbatch", 'real "$@" | tee -a jobs');
    await user.ok(["server", "start", "--listen=127.0.0.1:0"]);
    return user;
  }

  test("many runs share a few jobs, which leave when idle", async (context) => {
    const user = await listening(context);
    const echo = "echo $MINE $SLURM_JOB_ID # {}";
    const { stdout, status } = await user.shell(
      `seq 60 | MINE=yes snug map --pilots 2 -c '${echo}'`,
    );
    const jobs = user.lines("jobs");
    expect(status).toBe(0);
    expect(jobs.length).toBeLessThanOrEqual(2);
    expect(stdout).toMatch(new RegExp(`^(yes (${jobs.join("|")})\n){60}$`));
    for (const job of jobs) {
      await user.poll(() => user.slurmSays(job, "%T")).toMatch(/COMPLETED|CANCELLED/);
    }
    await user.poll(() => user.ok(["workers"])).not.toContain("pilot");
  });

  test("a pilot that joins after it was withdrawn is not listed once it has left", async (context) => {
    const user = await listening(context);
    await user.ok(["run", "--", "true"]);
    const { token } = await user.json("token", "create", "--role=worker");
    const { url } = await user.json("server", "status");
    const late = user.startSnug(["worker", "--name=pilot-late", "--label=pool=pilots:late"], {
      env: { SNUG_HOME: user.path("late"), SNUG_SERVER: url, SNUG_TOKEN: token },
    });
    context.onTestFinished(() => void late.child.kill());
    await user.poll(() => late.output.stderr).toContain("joined as pilot-late");
    late.child.kill();
    await late.done;
    await user.poll(() => user.ok(["workers"])).not.toContain("pilot");
  });

  test("a run that outgrows its pilot gets a job of its own", async (context) => {
    const user = await listening(context);
    await user.ok(["run", "--job=grows", "--", user.hog, "10", "300"]);
    const script = `[ $SNUG_ATTEMPT = 1 ] && hold=60000 || hold=0; exec ./hog 400 $hold`;
    const run = await user.ended(await user.submit("--job=grows", "--pilots=1", "-c", script));
    expect(run.state).toBe("succeeded");
    expect(run.attempts[0].worker).toMatch(/^pilot-/);
    expect(run.attempts.at(-1).worker).toBe("slurm:sandbox/main");
  });

  test("a pilot pauses one of two runs that cannot both peak in it", async (context) => {
    const user = await listening(context);
    // The pilot is sized for the runs that wait, and so gets a room of 400 MB.
    const flags = ["--job=pair", "--pilots=1", "--memory=auto..200M"];
    await user.ok(["pause"]);
    const holder = await user.submit(...flags, "-c", HOLD);
    const grower = await user.submit(...flags, "-c", GROW);
    await user.ok(["resume"]);
    await pausedFor(user, grower, 0);
    // A pause by hand takes the place of one for room.
    expect((await user.json("pause", String(grower))).changed).toBe(1);
    expect((await user.why(grower)).pause).toMatchObject({ by_hand: true });
    expect((await user.show(grower)).attempts[0].pid).toBe(Number(user.lines("grower")[0]));
    await user.ok(["resume", String(grower)]);
    expect((await endWell(user, { holder, grower })).worker).toMatch(/^pilot-/);
  });

  test("a run that is too long for any pilot starts none", async (context) => {
    const user = await listening(context);
    await user.ok(["run", "--pilots=1", "--partition=hidden", "--timeout=1h", "--", "true"]);
    expect(user.lines("jobs")).toEqual([(await user.show(1)).attempts[0].slurm_job.id]);
  });

  test("a pending pilot is explained, kept over a restart, and withdrawn", async (context) => {
    const user = await listening(context);
    const id = await user.submit("--pilots=1", "--sbatch-flag=--hold", "--", "true");
    const job = await user.jobOf(id);
    await user.killServer();
    await user.poll(async () => (await user.why(id)).text).toMatch(/for a pilot.*JobHeldUser/);
    await user.ok(["cancel", String(id)]);
    await user.poll(() => user.slurmSays(job, "%T")).toBe("CANCELLED");
    expect(user.lines("jobs")).toEqual([job]);
  });

  test("a run is started again when its pilot is killed", async (context) => {
    const user = await listening(context);
    const id = await user.submit("--pilots=1", "-c", `[ $SNUG_ATTEMPT = 2 ] || { ${UNTIL_GO}; }`);
    await user.poll(() => user.lines("starts")).toHaveLength(1);
    await cluster.command("scancel", user.lines("jobs")[0]!);
    expect(outcomes(await user.ended(id))).toEqual(["lost", "succeeded"]);
  });

  test("runs get jobs of their own where a pilot cannot start", async (context) => {
    const user = await listening(context);
    user.wrap(
      "sbatch",
      'case "$*" in *snug-pilot*) echo "no such jobs" >&2; exit 1;; esac; real "$@"',
    );
    expect(await user.ok(["run", "--pilots=1", "--", "echo", "ran"])).toBe("ran\n");
  });
});
