/** A home whose database is moved away or put back, or that is itself replaced. */
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, it } from "vitest";
import { identify } from "../../src/system/process-identity.js";
import { Home } from "../support/home.js";
import { appears, killServer, linesOf, until } from "./support.js";

const inState = (home, name) => join(home.env.SNUG_HOME, name);
/** Its output is too long for the database, and so stays a file. */
const TALK = "printf %5000s";

async function putBack(home, copy) {
  await home.shell(`rm -f $SNUG_HOME/snug.db*; cp ${copy} $SNUG_HOME/snug.db`);
  await home.startServer();
  await home.ok(["resume"]);
}

describe("after the database is moved away", () => {
  it.each([true, false])("no id is given again (with the home's note: %s)", async (hasNote) => {
    const home = await Home.withServer();
    await home.ok(["map", "-c", TALK, ":::", "1", "2"]);
    await home.ok(["server", "stop"]);
    await home.shell("mv $SNUG_HOME/snug.db damaged.db");
    if (!hasNote) rmSync(inState(home, "issued.json"));

    await home.startServer();
    expect(await home.ok(["run", "--", "true"])).toBe("");
    expect(await home.json("ls")).toMatchObject([{ id: 3 }]);
    expect(await home.ok(["logs", "3"])).toBe("");
  });

  it("the old logs are pruned by their age", async () => {
    const home = await Home.withServer();
    await home.ok(["run", "-c", TALK]);
    await home.ok(["server", "stop"]);
    await home.shell("mv $SNUG_HOME/snug.db damaged.db");
    await home.ok(["gc"]);
    expect(readFileSync(inState(home, "logs/0/1.1.out"), "utf8")).toHaveLength(5000);
    await home.ok(["gc", "--older-than", "0s"]);
    expect(existsSync(inState(home, "logs/0"))).toBe(false);
  });
});

it("a damaged database gives no backup", async () => {
  const home = await Home.withServer();
  await home.ok(["server", "stop"]);
  const database = new DatabaseSync(inState(home, "snug.db"));
  const sql = "select rootpage from sqlite_master where name = 'memory_traces'";
  const { rootpage } = database.prepare(sql).get();
  database.close();
  await home.shell(
    `dd if=/dev/zero of=$SNUG_HOME/snug.db bs=4096 seek=${rootpage - 1} count=1 conv=notrunc`,
  );
  const { status, stderr } = await home.snug(["backup", "copy.db"]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("snug.db is damaged")]);
  expect(existsSync(home.path("copy.db"))).toBe(false);
});

describe("after a backup is put back", () => {
  it("a new run shares nothing with a command that was running", async () => {
    const home = await Home.withServer();
    await home.ok(["backup", "copy.db"]);
    await home.submit("-c", `echo old; touch began; ${until("go")}`);
    await appears(home, "began");
    await killServer(home);
    await putBack(home, "copy.db");
    expect(await home.ok(["run", "--", "echo", "new"])).toBe("new\n");
    expect(await home.json("ls")).toMatchObject([{ id: 2 }]);
    expect((await home.snug(["wait", "1"])).stderr).toContain("database has been replaced");
    home.write("go", "");
  });

  it("a run that has run since does not show that attempt's output", async () => {
    const home = await Home.withServer();
    await home.ok(["pause"]);
    await home.submit("-c", `[ -e ran ] || ${TALK}; echo >> ran`);
    await home.ok(["backup", "copy.db"]);
    await home.ok(["resume"]);
    await home.ok(["wait", "1"]);
    await home.ok(["server", "stop"]);
    await putBack(home, "copy.db");
    await home.ok(["wait", "1"]);
    expect(readFileSync(home.path("ran"), "utf8")).toBe("\n\n");
    expect(await home.ok(["logs", "1"])).toBe("");
    expect(readdirSync(inState(home, "logs/unrecorded"))).toEqual(["1.1.out"]);
  });

  it("another home's backup is refused beside this one's logs", async () => {
    const [home, other] = [await Home.withServer(), await Home.withServer()];
    await home.ok(["run", "-c", TALK]);
    await other.ok(["run", "--", "true"]);
    await other.ok(["backup", home.path("copy.db")]);
    await home.ok(["server", "stop"]);
    await home.shell("cp copy.db $SNUG_HOME/snug.db");
    expect((await home.snug(["logs", "1"])).stderr).toContain("is another home's");
  });
});

it("a home that is moved under a waiting client spoils neither it nor the next home", async () => {
  const home = await Home.withServer();
  const { pid } = await home.json("server", "status");
  const waiting = home.startSnug(["run", "-c", `echo old; ${until("go")}; exit 3`]);
  await expect.poll(() => waiting.output.stdout).toBe("old\n");
  await home.shell("mv $SNUG_HOME old");
  await home.startServer();
  expect(await home.ok(["run", "--", "echo", "a longer line"])).toBe("a longer line\n");
  expect(await waiting.done).toMatchObject({
    status: 125,
    stdout: "old\n",
    stderr: expect.stringContaining("home was moved or replaced"),
  });
  home.write("go", "");
  await expect.poll(() => identify(pid)).toBeNull();

  await killServer(home);
  expect(await home.json("ls")).toMatchObject([{ id: 1, state: "succeeded" }]);
  const env = { SNUG_HOME: home.path("old") };
  await home.snug(["wait", "1"], { env });
  const old = await home.ok(["show", "1", "--json"], { env });
  await home.ok(["server", "stop"], { env });
  expect(JSON.parse(old).exit_code).toBe(3);
});

it("a copy of a home in use gets a server of its own, and a link to it does not", async () => {
  const home = await Home.withServer();
  await home.shell("cp -a $SNUG_HOME copy; ln -s $SNUG_HOME link");
  const [copy, link] = ["copy", "link"].map((name) => ({ env: { SNUG_HOME: home.path(name) } }));
  await home.ok(["run", "--", "true"], link);
  const listed = await home.ok(["ls", "--json"], copy);
  await home.ok(["server", "stop"], copy);
  expect(JSON.parse(listed)).toEqual([]);
  expect(await home.json("ls")).toHaveLength(1);
});

describe.each(["keeper", "node"])("with --launcher %s", (launcher) => {
  it.each(["rm -r $SNUG_HOME", "mv $SNUG_HOME old"])(
    "a command that outlives %s leaves the next home's run alone",
    async (text) => {
      const home = new Home();
      await home.startServer("--launcher", launcher);
      await home.submit("-c", `echo $PPID > keeper; ${until("go")}; echo old`);
      await appears(home, "keeper");
      await killServer(home);
      await home.shell(text);

      await home.startServer();
      expect(await home.ok(["run", "--", "echo", "new"])).toBe("new\n");
      home.write("go", "");
      await expect.poll(() => existsSync(`/proc/${linesOf(home, "keeper")[0]}/fd/2`)).toBe(false);
      expect(await home.ok(["logs", "1"])).toBe("new\n");
    },
  );
});
