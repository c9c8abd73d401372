import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, test } from "vitest";
import { contentOf, refusal, untilFile } from "../cli/support.js";
import { pair } from "../failover/support.js";
import { followPage, toolHome } from "../integrations/support.js";
import { Home } from "../support/home.js";
import { needPostgres } from "../support/postgres.js";
import { newDatabase } from "../support/shared.js";
import { killServer } from "./support.js";

const NOTE = "echo $SNUG_PERIOD >> periods";
const EACH_SECOND = 'schedule = "* * * * * *"\ntimezone = "UTC"';
// Tests that count yearly periods set the clock, so that the year cannot turn under them.
const YEAR = 2025;
const MIDYEAR_MS = Date.parse(`${YEAR}-07-01`);

function table(name: string, keys: string, command = NOTE) {
  return `[jobs.${name}]\ncommand = '${command}'\n${keys}\n`;
}

function periodsIn(home: Home) {
  return contentOf(home, "periods").split("\n").filter(Boolean);
}

async function morePeriods(home: Home) {
  const before = periodsIn(home).length;
  await expect.poll(() => periodsIn(home).length).toBeGreaterThan(before + 1);
}

function expectEachSecondOnce(home: Home) {
  const seconds = periodsIn(home).map((period) => Date.parse(period) / 1000);
  expect(seconds).toEqual(seconds.map((_, index) => seconds[0] + index));
}

/** Restarts the server as if it had stored no progress since this time. */
async function rewind(home: Home, throughMs: number) {
  await home.ok(["server", "stop"]);
  const database = new DatabaseSync(join(home.env.SNUG_HOME!, "snug.db"));
  const progress = JSON.stringify({ throughMs, open: [], last: null });
  database.prepare("update schedules set progress_json = ?").run(progress);
  database.close();
  await home.ok(["server", "start", "--cpus", "2", "--memory", "2G"]);
}

async function applied(toml: string, nowMs?: number) {
  const home = new Home();
  if (nowMs !== undefined) home.setClock(nowMs);
  await home.startServer();
  home.write("snug.toml", toml);
  await home.ok(["schedule", "apply"]);
  return home;
}

const lastOf = async (home: Home, job: string) =>
  (await home.json("schedule", "ls")).find((view) => view.job === job).last;

describe("a schedule", () => {
  test("runs each period once through a crash, and through progress that was lost", async () => {
    const home = await applied(table("tick", `${EACH_SECOND}\noverlap = "queue"\ncatch_up = 100`));
    await morePeriods(home);
    await killServer(home);
    await home.ok(["ls"]);
    await morePeriods(home);
    await rewind(home, Date.parse(periodsIn(home)[0]) - 1);
    await morePeriods(home);
    expectEachSecondOnce(home);
  });

  test("catches up only its newest periods after decades down", async () => {
    const yearly = 'schedule = "@yearly"\ntimezone = "UTC"';
    const home = await applied(
      table("three", `${yearly}\ncatch_up = 3`) + table("none", `${yearly}\ncatch_up = 0`),
      MIDYEAR_MS,
    );
    await rewind(home, 0);
    await expect.poll(() => lastOf(home, "three")).not.toBeNull();
    await home.ok(["wait", "--all"]);
    expect(periodsIn(home)).toEqual([2, 1, 0].map((ago) => `${YEAR - ago}-01-01T00:00:00+00:00`));
    expect(await lastOf(home, "none")).toMatchObject({
      skipped: "it was missed, and catch_up is 0",
    });
    expect(contentOf(home, "../state/server.log")).toMatch(/"from":"1971-01-01.*periods missed/);
  });

  test("skips, queues or allows a period while an earlier run goes on", async () => {
    const home = await Home.withServer("--cpus", "64");
    const rules = ["skip", "queue", "allow"];
    const keys = (rule) => `${EACH_SECOND}\noverlap = "${rule}"\nmemory = "16M"\ncpus = 1`;
    home.write("snug.toml", rules.map((one) => table(one, keys(one), untilFile("go"))).join(""));
    await home.ok(["schedule", "apply"]);
    const states = async (job) => (await home.json("ls", "--job", job)).map((run) => run.state);

    await expect
      .poll(async () => (await states("allow")).slice(0, 2))
      .toEqual(["running", "running"]);
    await expect
      .poll(async () => (await lastOf(home, "skip")).skipped)
      .toMatch(/run \d+ had not ended/);
    expect(await states("skip")).toEqual(["running"]);
    await expect
      .poll(async () => (await states("queue")).slice(0, 2))
      .toEqual(["running", "waiting"]);
    home.write("go", "");
    await expect.poll(async () => (await states("skip"))[1]).toBe("succeeded");
  });

  test("is listed with how its last run ended", async () => {
    const home = await applied(table("bad", 'schedule = "*/3 * * * * *"', "exit 3"));
    await expect.poll(() => home.ok(["schedule", "ls"])).toMatch(/run \d+ failed \(3\)/);
  });

  test("follows snug.toml only when applied, and keeps to its project", async () => {
    const home = await applied(
      table("a", 'schedule = "@yearly"') + table("b", 'schedule = "@yearly"'),
    );
    home.write("other/snug.toml", table("a", 'schedule = "@monthly"'));
    await home.ok(["schedule", "apply"], { cwd: home.path("other") });
    expect((await home.snug(["schedule", "ls"], { env: { NEW: "1" } })).stderr).toBe("");

    home.write("snug.toml", table("a", 'schedule = "0 0 1 6 *"'));
    expect((await home.snug(["schedule", "ls"])).stderr).toContain(
      "differs from the server for a, b",
    );
    expect((await home.snug(["schedule", "apply"])).stderr).toContain(
      'removed the schedule of "b"',
    );
    const listed = async () => (await home.json("schedule", "ls")).map((view) => view.schedule);
    expect(await listed()).toEqual(["0 0 1 6 *", "@monthly"]);
    expect(await home.ok(["config", "show", "a"])).toMatch(/schedule +0 0 1 6 \* +\S+snug.toml:3/);

    home.write("snug.toml", table("a", 'schedule = "@daily"\nmemory = "900G"'));
    expect(refusal(await home.snug(["schedule", "apply"]), 1)).toContain("could never start");
    await home.ok(["schedule", "rm", "a", "--project", "other"]);
    expect(refusal(await home.snug(["schedule", "rm", "b"]))).toContain("has no schedule");
    await killServer(home);
    expect(await listed()).toEqual(["0 0 1 6 *"]);
  });

  test.each([
    [
      table("a", 'schedule = "61 * * * *"'),
      ':3: schedule = "61 * * * *": Invalid value for minute',
    ],
    [table("a", 'schedule = "daily"'), ':3: schedule = "daily": give minute, hour'],
    [table("a", 'schedule = "0 0 30 2 *"'), "no date matches it"],
    [
      table("a", 'schedule = "@daily"\ntimezone = "Paris"'),
      ':4: timezone = "Paris": unknown time zone',
    ],
    [table("a", 'schedule = "@daily"\nkey = "k"'), ":4: a scheduled job cannot have after or key"],
    ['[jobs.a]\nschedule = "@daily"', ":2: a job with a schedule needs a command"],
    ['[defaults]\ntimezone = "UTC"', "put it under [jobs.NAME]"],
  ])("%j is refused in one line, and starts nothing", async (toml, words) => {
    const home = new Home();
    home.write("snug.toml", toml);
    expect(refusal(await home.snug(["schedule", "apply"]))).toContain(words);
    expect(existsSync(home.env.SNUG_HOME!)).toBe(false);
  });

  test.runIf(needPostgres())(
    "runs each period once through a failover, which a pause outlasts",
    async () => {
      const { first, second, client } = await pair(await newDatabase());
      const { home } = first;
      home.write("snug.toml", table("tick", `${EACH_SECOND}\noverlap = "queue"\ncatch_up = 100`));
      await home.ok(["schedule", "apply"]);
      await morePeriods(home);
      expect(refusal(await home.snug(["backup", "copy.db"]), 1)).toContain("use pg_dump");

      // An attempt on the killed server would be lost, and rightly run again.
      await home.ok(["pause"]);
      await expect.poll(async () => (await client.status()).running).toBe(0);
      first.kill();
      await second.becomes("leader");
      expect(await second.home.json("resume")).toMatchObject({ changed: true });
      const resumedMs = Date.now();
      await expect.poll(() => Date.parse(periodsIn(home).at(-1)!)).toBeGreaterThan(resumedMs);
      expectEachSecondOnce(home);
    },
  );
});

describe("fill", () => {
  test("runs the periods that have no run, and all runs teach one history", async () => {
    const home = await applied(table("year", 'schedule = "@yearly"\ntimezone = "UTC"'), MIDYEAR_MS);
    await rewind(home, 0);
    await expect.poll(() => lastOf(home, "year")).toMatchObject({ run: 1 });
    const fill = (...flags) => home.json("fill", "year", "--from", `${YEAR - 2}-01-01`, ...flags);

    const existing = [{ period: `${YEAR}-01-01T00:00:00+00:00`, run: 1 }];
    expect(await fill()).toEqual({ batch: "b1", submitted: 2, existing });
    expect(await fill()).toMatchObject({ batch: null, submitted: 0 });
    expect(await fill("--again")).toEqual({ batch: "b2", submitted: 3, existing: [] });
    await home.ok(["wait", "--all"]);
    const years = periodsIn(home).map((period) => YEAR - Number(period.slice(0, 4)));
    expect(years).toEqual([0, 2, 1, 2, 1, 0]);

    await home.ok(["run", "year"]);
    expect(await home.json("jobs")).toMatchObject([{ job: "year", learned: { runs: 7 } }]);
    expect(refusal(await home.snug(["fill", "yaer", "--from", "2020-01-01"]))).toContain("year?");
  });

  test("prints what wait needs to cover every period, however many had a run", async () => {
    const home = await Home.withServer();
    const command = `command = '[ "$SNUG_PERIOD" != 2022-01-01T00:00:00+00:00 ]'`;
    home.write("snug.toml", `[jobs.year]\n${command}\nschedule = "@yearly"\ntimezone = "UTC"`);
    const fillTo = (year: number) => `snug fill year --from 2020-01-01 --to ${year}-01-01`;
    const fillAndWait = (year: number) =>
      home.shell(`ids=$(${fillTo(year)}); echo $ids; snug wait $ids`);

    expect(await fillAndWait(2021)).toMatchObject({ status: 0, stdout: "b1\n" });
    expect(await fillAndWait(2021)).toMatchObject({ status: 0, stdout: "1 2\n" });
    expect(await fillAndWait(2022)).toMatchObject({ status: 1, stdout: "b2 1 2\n" });
    expect(await fillAndWait(2023)).toMatchObject({ status: 1, stdout: "b3 1 2 3\n" });
  });

  test("fires once on the days that New York changes its clocks", async () => {
    const home = await Home.withServer();
    const zone = 'timezone = "America/New_York"';
    const [gap, fold] = ['schedule = "30 2 * * *"', 'schedule = "30 1 * * *"'];
    home.write("snug.toml", table("gap", `${gap}\n${zone}`) + table("fold", `${fold}\n${zone}`));
    await home.ok(["fill", "gap", "--from", "2025-03-09", "--to", "2025-03-09"]);
    await home.ok(["fill", "fold", "--from", "2025-11-02", "--to", "2025-11-02"]);
    await home.ok(["wait", "--all"]);
    expect(periodsIn(home).sort()).toEqual([
      "2025-03-09T03:00:00-04:00",
      "2025-11-02T01:30:00-04:00",
    ]);
  });
});

test("the commands of docs/schedules.md work", async () => {
  const home = await toolHome();
  const { stdout } = await followPage(home, "schedules.md");
  expect(stdout).toContain("2026-03-07T02:30:00-05:00\n2026-03-08T03:00:00-04:00\n");
  expect(contentOf(home, "report-2026-03-08.txt")).toBe("report for 2026-03-08\n");
  expect(await home.json("schedule", "ls")).toEqual([]);
});
