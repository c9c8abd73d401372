import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { digest, Home } from "../support/home.js";
import { refusal, untilFile } from "./support.js";

const USER_FILE = "../.config/snug/snug.toml";

describe("snug config show", () => {
  test("gives each setting with its source, and what the job learned", async () => {
    const home = await Home.withServer();
    const file = home.write(
      "snug.toml",
      '[defaults]\ntimeout = "1h"\n[jobs.nap]\nsizing = "percentile"',
    );
    home.env.SNUG_DEFAULT_PRIORITY = "3";
    await home.ok(["map", "--job", "nap", "sleep", ":::", "0", "0", "0"]);
    expect(await home.json("config", "show", "nap", "--retries", "2")).toMatchObject({
      project: home.dir,
      settings: {
        retries: { value: 2, source: "flag" },
        sizing: { value: "percentile", source: "job", place: `${file}:4` },
        timeout_ms: { value: 3_600_000, source: "defaults", place: `${file}:2` },
        priority: { value: 3, source: "environment", place: "SNUG_DEFAULT_PRIORITY" },
        memory: { value: "auto", source: "built-in" },
      },
      learned: { runs: 3, memory_mb: 256, applied: true },
    });
    expect(await home.ok(["config", "show", "nap"])).toMatch(/timeout +1h +\S+:2[^]*from 3 runs/);
  });

  test("keeps two projects' jobs of one name apart", async () => {
    const home = await Home.withServer();
    for (const project of ["a", "b"]) home.write(`${project}/.git/HEAD`, "");
    await home.ok(["run", "--job", "build", "--cwd", "a", "true"]);
    const shownIn = (project: string) =>
      home.snug(["config", "show", "build", "--json"], { cwd: home.path(project) });
    expect(JSON.parse((await shownIn("a")).stdout).learned.runs).toBe(1);
    const other = await shownIn("b");
    expect(JSON.parse(other.stdout).learned.runs).toBe(0);
    expect(other.stderr).toContain(`there is one in ${home.path("a")}`);
  });
});

describe("snug server", () => {
  test("starts once, reports, and stops, leaving runs to the next", async () => {
    const home = new Home();
    expect(refusal(await home.snug(["server", "status"]), 1)).toContain("no server");
    expect(await home.json("server", "stop")).toEqual({ stopped: false, left_running: 0 });
    const { pid } = await home.json("server", "start", "--cpus", "3", "--memory", "1G");
    expect(await home.json("server", "status")).toMatchObject({ pid, workers: [{ cpus: 3 }] });
    expect(await home.ok(["server", "status"])).toContain("3 CPUs and 1 GB");
    expect(await home.json("server", "start", "--cpus", "3")).toMatchObject({ pid });
    expect(refusal(await home.snug(["server", "start", "--cpus", "4"]), 1)).toContain("--cpus");
    await home.until(await home.submit("-c", untilFile("go")), "running");
    expect(await home.json("server", "stop")).toEqual({ stopped: true, left_running: 1 });
    home.write("go", "");
    expect((await home.ended(1)).state).toBe("succeeded");
  });

  test("that starts itself is bound by the user's own file, and says what is wrong there", async () => {
    const home = new Home();
    const file = home.write(USER_FILE, "[server]\ncpu = 5\n");
    expect(refusal(await home.snug(["ls"]), 1)).toContain(`${file}:2: unknown key "cpu"`);
    home.write(USER_FILE, '[server]\ncpus = 5\nmemory = "3G"\nlimits = "watchdog"');
    await home.ok(["ls"]);
    expect((await home.json("server", "status")).workers).toMatchObject([
      { cpus: 5, memory_mib: 3072, measured_by: "watchdog" },
    ]);
  });

  test("in the foreground ends when it is stopped", async () => {
    const home = new Home();
    const server = home.startSnug(["server", "start", "--foreground"]);
    await expect.poll(async () => (await home.snug(["server", "status"])).status).toBe(0);
    expect((await home.json("server", "status")).pid).toBe(server.child.pid);
    await home.ok(["server", "stop"]);
    expect((await server.done).status).toBe(0);
  });
});

describe("snug doctor", () => {
  test("reports without starting a server, and fails on what is broken", async () => {
    const home = new Home();
    const { checks } = await home.json("doctor");
    const names = checks.map((check: { name: string }) => check.name);
    expect(names).toEqual(expect.arrayContaining(["node", "home", "config", "server", "logout"]));
    expect(names.length).toBeGreaterThan(5);
    expect((await home.snug(["server", "status"])).status).toBe(1);
    home.write("snug.toml", "[defaults]\ncpus = 0");
    const result = await home.snug(["doctor"]);
    expect(result.status).toBe(1);
    expect(result.stdout).toMatch(/broken +config +\S+snug.toml:2/);
  });

  test("finds damage anywhere in the database, and leaves the file as it is", async () => {
    const home = await Home.withServer();
    const databaseCheck = async () => {
      const { status, stdout } = await home.snug(["doctor", "--json"]);
      return { exit: status, ...JSON.parse(stdout).checks.find(({ name }) => name === "database") };
    };
    await home.ok(["run", "--", "true"]);
    expect(await databaseCheck()).toMatchObject({ exit: 0, status: "ok" });
    await home.ok(["server", "stop"]);

    const sound = readFileSync(home.path("../state/snug.db"));
    const lastPageWiped = Buffer.from(sound).fill(0, sound.length - 4096);
    for (const damaged of [Buffer.from("no database"), sound.subarray(0, 8192), lastPageWiped]) {
      const path = home.write("../state/snug.db", damaged);
      const detail = expect.stringContaining(`${path} is damaged: `);
      expect(await databaseCheck()).toMatchObject({ exit: 1, status: "broken", detail });
      expect(digest(readFileSync(path))).toBe(digest(damaged));
    }
  });
});
