import { appendFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call, listening } from "../api/support.js";
import { contentOf, fileAppears, isAlive, refusal, untilFile } from "../cli/support.js";
import { followPage, toolHome } from "../integrations/support.js";
import { killServer, linesOf, outcomes } from "./support.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";

const hasPromtool = needProgram("promtool", "prometheus");

function logOf(home: Home) {
  return linesOf(home, "../state/server.log").map((line) => JSON.parse(line));
}

test("a pause holds runs through a crash, leaves running ones alone, and is the reason", async () => {
  const home = await Home.withServer();
  const running = await home.submit("-c", untilFile("go"));
  await home.until(running, "running");
  expect(await home.json("pause")).toEqual({ paused: true, changed: true, running: 1 });
  const held = await home.submit("--", "true");
  await killServer(home);
  home.write("go", "");
  expect((await home.ended(running)).state).toBe("succeeded");
  expect(await home.json("why", String(held))).toMatchObject({ reason: { kind: "server_paused" } });
  expect(await home.ok(["server", "status"])).toMatch(/paused +yes/);
  await home.ok(["resume"]);
  expect((await home.ended(held)).state).toBe("succeeded");
});

test("a backup of a busy server restores what was learned, and reruns nothing unasked", async () => {
  const home = await Home.withServer();
  await home.ok(["run", "--job", "known", "--", "echo", "hi"]);
  const again = await home.submit("-c", `echo >> starts; ${untilFile("go")}`);
  const once = await home.submit("--no-rerun", "-c", untilFile("go"));
  await home.until(once, "running");
  await fileAppears(home, "starts");
  await home.ok(["backup", "copy.db"]);
  expect(statSync(home.path("copy.db")).mode & 0o777).toBe(0o600);
  expect(refusal(await home.snug(["backup", "copy.db"]))).toContain("it exists");
  expect(refusal(await home.snug(["backup", "nowhere/copy.db"]))).toContain("no such file");
  expect(readdirSync(home.dir).sort()).toEqual(["copy.db", "starts"]);
  home.write("go", "");
  await home.ok(["wait", "--all"]);

  const restored = new Home();
  restored.write("../state/snug.db", readFileSync(home.path("copy.db")));
  expect((await restored.json("jobs")).find(({ job }) => job === "known").learned.runs).toBe(1);
  expect(await restored.show(once)).toMatchObject({ state: "failed" });
  expect((await restored.json("why", String(again))).reason.kind).toBe("server_paused");
  expect(contentOf(home, "starts")).toBe("\n");
  await restored.ok(["resume"]);
  expect(outcomes(await restored.ended(again))).toEqual(["lost", "succeeded"]);
});

describe("on_end", () => {
  test("is called once for each end, and gets users' text only as data", async () => {
    const home = new Home();
    const hook = 'cat > run-$SNUG_ENDED_RUN; echo "$SNUG_ENDED_STATE $SNUG_ENDED_JOB" >> ends';
    await home.startServer("--on-end", `cd '${home.dir}'; ${hook}`);
    const job = `a'b"; $(echo c) \`echo d\``;
    const first = await home.submit("--job", job, "-c", untilFile("go"));
    const second = await home.submit("--job", "next", "--after", String(first), "--", "true");
    await home.ok(["cancel", String(second)]);
    home.write("go", "");
    const ended = await home.ended(first);
    await home.ok(["server", "stop"]);
    expect(linesOf(home, "ends").sort()).toEqual(["cancelled next", `succeeded ${job}`]);
    expect(JSON.parse(contentOf(home, `run-${first}`))).toEqual(ended);
  });

  test("runs four at a time, and the scheduler does not wait for it", async () => {
    const home = new Home();
    const hook = `cd '${home.dir}'; echo $SNUG_ENDED_RUN >> began; ${untilFile("go")}`;
    await home.startServer("--on-end", hook, "--on-end-timeout", "1h");
    await home.ok(["map", "--", "true", ":::", ..."12345678"]);
    await expect.poll(() => contentOf(home, "began").match(/\n/g)?.length).toBe(4);
    await home.ok(["run", "--", "true"]);
    expect(linesOf(home, "began")).toHaveLength(4);
    home.write("go", "");
    await expect.poll(() => linesOf(home, "began")).toHaveLength(9);
  });

  test("is killed with its children at its timeout, and the log says so", async () => {
    const hook = "sleep 600 & echo $! >&2; wait";
    const home = await Home.withServer("--on-end", hook, "--on-end-timeout", "2s");
    await home.ok(["run", "--", "true"]);
    const failure = () => logOf(home).find(({ msg }) => msg === "on_end failed");
    await expect.poll(failure).toMatchObject({ level: "warn", run: 1, cause: "it timed out" });
    expect(failure().stderr).toMatch(/^\d+\n$/);
    await expect.poll(() => isAlive(Number(failure().stderr))).toBe(false);
  });
});

test("the log names a failed run, and is set aside when it is full", async () => {
  const home = await Home.withServer();
  appendFileSync(home.path("../state/server.log"), `${" ".repeat(4 * 1024 * 1024)}\n`);
  await home.snug(["run", "--job", "bad job", "-c", "exit 3"]);
  await home.ok(["pause"]);
  expect(logOf(home)).toMatchObject([
    { level: "warn", msg: "run failed", run: 1, job: "bad job", exit_code: 3 },
    { level: "info", msg: "paused" },
  ]);
  expect(contentOf(home, "../state/server.log.1")).toContain('"msg":"started"');
});

test.runIf(hasPromtool)(
  "promtool accepts the metrics, which count runs in fixed series",
  async () => {
    const { home, url, tokens } = await listening();
    const scrape = async () => (await call(`${url}/v1/metrics`, { token: tokens.read })).text;
    const series = (text: string) => text.match(/^[a-z]\S+/gm)!;
    const before = await scrape();
    await home.snug(["map", "--", "test", "1", "=", ":::", "1", "1", "2"]);
    await home.ok(["pause"]);
    await home.submit("--", "true");

    const text = await scrape();
    const checked = await home.start("promtool", ["check", "metrics"], { input: text }).done;
    expect(checked).toMatchObject({ status: 0, stderr: "" });
    expect(series(text)).toEqual(series(before));
    expect(text.split("\n")).toEqual(
      expect.arrayContaining([
        "snug_runs_submitted_total 4",
        'snug_runs_ended_total{state="succeeded"} 2',
        'snug_attempts_ended_total{outcome="failed"} 1',
        'snug_runs{state="waiting"} 1',
        'snug_workers{state="ready"} 1',
        "snug_paused 1",
      ]),
    );
    const page = readFileSync(new URL("../../docs/operations.md", import.meta.url), "utf8");
    for (const name of text.match(/^snug_\w+/gm)!) expect(page).toContain(`\`${name}`);
  },
);

const hasTools = hasPromtool && needProgram("curl", "curl") && needProgram("jq", "jq");

test.runIf(hasTools)("the commands of docs/operations.md work", async () => {
  const home = await toolHome();
  const { stdout } = await followPage(home, "operations.md");
  expect(stdout).toContain("waiting: the server is paused");
  expect(stdout).toContain("snug_paused 0");
  expect(contentOf(home, "../failures.txt")).toBe("run 2 of nightly failed\n");
  expect((await home.json("ls")).map((run) => run.state)).toEqual(["succeeded", "failed"]);
  expect((await home.shell("promtool check config prometheus.yml")).status).toBe(0);
});
