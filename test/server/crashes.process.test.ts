import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { bootId } from "../../src/system/process-identity.js";
import { Home } from "../support/home.js";
import { appears, clientOf, killServer, linesOf, outcomes, until } from "./support.js";

describe.each(["keeper", "node"])("kill -9 of the server, with the %s launcher", (launcher) => {
  it("adopts what runs, and keeps the true status of what ended meanwhile", async () => {
    const home = await Home.withServer("--launcher", launcher);
    const script = (name: string, status: number) =>
      `echo ${name} >> starts; touch ${name}-began; ${until(name)}; touch ${name}-done; exit ${status}`;
    const early = await home.submit("-c", script("early", 7));
    const late = await home.submit("-c", script("late", 0));
    const waiting = await home.submit("-c", "echo waiting >> starts");
    await appears(home, "early-began");
    await appears(home, "late-began");
    await killServer(home);
    home.write("early", "");
    await appears(home, "early-done");

    expect(await home.ended(early)).toMatchObject({ state: "failed", exit_code: 7 });
    expect((await home.json("server", "status")).workers[0]).toMatchObject({
      memory_mib: 2048,
      launcher,
    });
    expect((await home.show(late)).state).toBe("running");
    home.write("late", "");
    await home.ok(["wait", String(late), String(waiting)]);
    expect(linesOf(home, "starts").sort()).toEqual(["early", "late", "waiting"]);
  });

  it("loses none of a live run's output", async () => {
    const home = await Home.withServer("--launcher", launcher);
    const run = home.startSnug(["run", "-c", `echo before; ${until("go")}; echo after; exit 3`]);
    await expect.poll(() => run.output.stdout).toBe("before\n");
    await killServer(home);
    home.write("go", "");
    expect(await run.done).toMatchObject({ status: 3, stdout: "before\nafter\n" });
  });
});

it("runs each of many short runs exactly once through repeated kills", async () => {
  const home = await Home.withServer();
  const values = Array.from({ length: 2000 }, (_, index) => String(index));
  home.write("ran", "");
  const map = home.startSnug(["map", "-c", "echo {} | tee -a ran"], { input: values.join("\n") });
  for (const done of [200, 600, 1000]) {
    await expect.poll(() => linesOf(home, "ran").length).toBeGreaterThan(done);
    await home.ok(["ls", "--limit", "1"]);
    await killServer(home);
  }
  const { status, stdout } = await map.done;
  expect(status).toBe(0);
  expect(linesOf(home, "ran").sort()).toEqual(values.sort());
  expect(stdout.trimEnd().split("\n").sort()).toEqual(values);
  await expect.poll(() => readdirSync(join(home.env.SNUG_HOME!, "attempts"))).toEqual([]);
});

it("settles a cancel that a crash interrupted", async () => {
  const home = await Home.withServer();
  const id = await home.submit("--grace", "2s", "-c", `trap "" TERM; touch began; sleep 200`);
  await appears(home, "began");
  await clientOf(home).cancel({ runs: [id] });
  await killServer(home);
  expect(outcomes(await home.ended(id))).toEqual(["cancelled"]);
});

it("starts a run again when its keeper dies, unless --no-rerun", async () => {
  const home = await Home.withServer();
  const script = "[ $SNUG_ATTEMPT = 2 ] || { kill -9 $PPID; sleep 200; }";
  expect(outcomes(await home.ended(await home.submit("-c", script)))).toEqual([
    "lost",
    "succeeded",
  ]);
  const once = await home.ended(await home.submit("--no-rerun", "-c", script));
  expect([once.state, ...outcomes(once)]).toEqual(["failed", "lost"]);
});

it("starts past a claim that a power cut left empty", async () => {
  const home = await Home.withServer("--cpus", "1");
  await home.submit("-c", `touch began; ${until("go")}`);
  const next = await home.submit("--", "true");
  await appears(home, "began");
  await killServer(home);
  home.write(`../state/attempts/${next}.1`, "");
  await home.ok(["ls"]);
  home.write("go", "");
  expect((await home.ended(next)).state).toBe("succeeded");
});

describe("an attempt that was committed and never claimed", () => {
  /** Leaves the home as a crash between the commit and the launch would. */
  async function commitUnclaimed(home: Home, options: { reboot: boolean }) {
    await home.ok(["workers", "drain", (await home.json("workers"))[0].name]);
    await home.submit("-c", "echo 1 >> starts");
    await home.submit("--no-rerun", "-c", "echo 2 >> starts");
    await home.ok(["server", "stop"]);
    await editStore(home, options.reboot);
    await home.ok(["workers", "resume", (await home.json("workers"))[0].name]);
    await home.snug(["wait", "--all"]);
    return (await home.json("ls")).map(outcomes);
  }

  it("simply starts", async () => {
    const home = await Home.withServer();
    expect(await commitUnclaimed(home, { reboot: false })).toEqual([["succeeded"], ["succeeded"]]);
  });

  it("is lost after a reboot, since it may have run", async () => {
    const home = await Home.withServer();
    expect(await commitUnclaimed(home, { reboot: true })).toEqual([
      ["lost", "succeeded"],
      ["lost"],
    ]);
    expect(linesOf(home, "starts")).toEqual(["1"]);
  });
});

/** In a process of its own, which holds the database's lock no longer than it lives. */
async function editStore(home: Home, reboot: boolean) {
  const sql = `
    insert into attempts (run_id, number, worker, granted_cpus, granted_memory_mib, gpu_devices,
        request_source, request_runs, started_at, stdout_bytes, stderr_bytes, output_lost)
      select id, 1, (select name from workers), 1, 100, '', 'default', 0, submitted_at, 0, 0, 0 from runs;
    update runs set state = 'running', lane = null;
    update meta set value_json = replace(value_json, '${bootId()}', '${reboot ? "earlier" : bootId()}');
    update workers set record_json = replace(record_json, '${bootId()}', '${reboot ? "earlier" : bootId()}');`;
  const script = `const { DatabaseSync } = require("@photostructure/sqlite");
    new DatabaseSync(process.argv[1], { timeout: 20000 }).exec(process.argv[2]);`;
  const database = join(home.env.SNUG_HOME!, "snug.db");
  const edit = home.start(process.execPath, ["-e", script, database, sql], {
    cwd: import.meta.dirname,
  });
  expect(await edit.done).toMatchObject({ status: 0, stderr: "" });
}
