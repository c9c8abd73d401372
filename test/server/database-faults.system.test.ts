import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Home } from "../support/home.js";
import { freePort } from "../support/ports.js";
import { killServer } from "./support.js";

const PAGE_BYTES = 4096;
const built = mkdtempSync(join(tmpdir(), "snug-test-"));
const LIBRARY = join(built, "faulty-disk.so");

beforeAll(() => {
  const source = join(import.meta.dirname, "../support/faulty-disk.c");
  execFileSync("cc", ["-shared", "-fPIC", "-o", LIBRARY, source, "-ldl"]);
});
afterAll(() => rmSync(built, { recursive: true }));

/** Makes one kind of system call fail in the home, for the programs that start from now on. */
function fail(home: Home, call: string, code: keyof typeof constants.errno) {
  home.env.LD_PRELOAD = LIBRARY;
  home.env.FAULTY_FOLDER = home.env.SNUG_HOME;
  home.env.FAULTY_ORDER = home.write("order", `${call} ${constants.errno[code]}`);
}

const databaseOf = (home: Home) => join(home.env.SNUG_HOME!, "snug.db");

async function refusalOf(home: Home, args: string[], env = {}) {
  const { status, stdout, stderr } = await home.snug(args, { env });
  expect(status, stderr).not.toBe(0);
  return stdout + stderr;
}

async function brokenChecks(home: Home) {
  const { checks } = JSON.parse((await home.snug(["doctor", "--json"])).stdout);
  return checks.filter(({ status }) => status === "broken");
}

describe.each(["ENOSYS", "ENOLCK"] as const)("where locks fail with %s", (code) => {
  const cause = `cannot be locked, as its filesystem refuses locks (${code})`;
  const remedy = "set SNUG_HOME to a folder on another filesystem, or have it mounted with locks";

  it("a command, doctor and a worker name the cause, the path and the remedy", async () => {
    const home = new Home();
    fail(home, "lock", code);
    expect(await refusalOf(home, ["ls"])).toContain(`${databaseOf(home)} ${cause}; ${remedy}`);
    expect(await brokenChecks(home)).toMatchObject([
      { detail: `${home.env.SNUG_HOME} ${cause}`, remedy: expect.stringContaining(remedy) },
    ]);
    const remote = { SNUG_SERVER: `http://127.0.0.1:${await freePort()}`, SNUG_TOKEN: "unused" };
    expect(await refusalOf(home, ["worker", "--name", "far"], remote)).toContain(
      `${home.env.SNUG_HOME}/workers/far/worker.db ${cause}; ${remedy}`,
    );

    home.write("order", "");
    await home.startServer();
  });

  it("a ledger says so too, and does not wait for the lock", async () => {
    const home = new Home();
    fail(home, "lock", code);
    home.write("snug.toml", '[domains.disk]\npath = "."\n');
    const refusal = await refusalOf(home, ["admit", "--footprint=1"], { FAULTY_FOLDER: home.dir });
    expect(refusal).toContain(`the ledger ${home.dir}/`);
    expect(refusal).toContain(cause);
  });
});

it("a lock that is really held is still another server's", async () => {
  const home = await Home.withServer();
  expect(await refusalOf(home, ["server", "start", "--foreground"])).toContain("another server");
});

it.each([
  ["write", "EDQUOT", /your disk quota for .*state is used up; free some space/],
  ["write", "EIO", /snug.db: its filesystem failed \(EIO\); have that checked/],
  ["sync", "ESTALE", /snug.db: its filesystem failed \(ESTALE\); have that checked/],
] as const)("a %s that fails with %s is called that", async (call, code, words) => {
  const home = new Home();
  fail(home, call, code);
  expect(await refusalOf(home, ["ls"])).toMatch(words);

  home.write("order", "");
  await home.startServer();
  fail(home, call, code);
  expect(await refusalOf(home, ["submit", "--", "true"])).toMatch(words);
  home.write("order", "");
  await home.ok(["run", "--", "true"]);
});

it("a page that the disk cannot read is not called mere damage", async () => {
  const home = await Home.withServer();
  await home.ok(["server", "stop"]);
  fail(home, "read", "EIO");
  expect(await refusalOf(home, ["ls"])).toMatch(/snug.db.* (its disk is failing|failed \(EIO\))/);
});

describe("a database with a zeroed page", () => {
  const pageOf = (text: string) => (path: string) =>
    Math.floor(readFileSync(path).lastIndexOf(text) / PAGE_BYTES);
  const rootOf = (table: string) => (path: string) => {
    const database = new DatabaseSync(path);
    const row = database.prepare("select rootpage from sqlite_master where name = ?").get(table);
    database.close();
    return row.rootpage - 1;
  };

  it.each([
    ["its header", pageOf("SQLite format 3"), ["ls"]],
    ["a table that a start reads", rootOf("runs"), ["ls"]],
    ["a table that only a call reads", rootOf("attempts"), ["wait", "1"]],
    ["a table that a submission writes", rootOf("environments"), ["submit", "--", "true"]],
    ["a table that a result writes", rootOf("attempts"), ["run", "--", "true"]],
    ["the end of a long value", pageOf("THE END"), ["show", "1", "--env"]],
  ])("in %s is named, with a remedy that works", async (_, find, args) => {
    const home = await Home.withServer();
    await home.ok(["run", "--", "true"], { env: { LONG: `${"x".repeat(3 * PAGE_BYTES)}THE END` } });
    await home.ok(["server", "stop"]);
    const path = databaseOf(home);
    const at = find(path) * PAGE_BYTES;
    writeFileSync(path, readFileSync(path).fill(0, at, at + PAGE_BYTES));
    await home.snug(["server", "start", "--cpus", "2", "--memory", "2G"]);

    const refusal = await refusalOf(home, args);
    expect(refusal).toContain(`${path} is damaged (`);
    const steps = /run `(.*)`/.exec(refusal)![1]!;
    expect(await brokenChecks(home)).toContainEqual(
      expect.objectContaining({ name: "database", remedy: expect.stringContaining(steps) }),
    );
    expect((await home.shell(steps)).status).toBe(0);
    expect(await home.json("ls")).toEqual([]);
  });
});

it("a backup is kept from the log of the database that it replaced", async () => {
  const home = await Home.withServer();
  await home.ok(["run", "--", "true"]);
  await home.ok(["backup", "copy.db"]);
  await home.ok(["run", "--", "true"]);
  await killServer(home);
  copyFileSync(home.path("copy.db"), databaseOf(home));

  const refusal = await refusalOf(home, ["ls"]);
  expect(refusal).toContain(`${databaseOf(home)}-wal is left from an earlier database`);
  await home.shell(/run `(.*)`/.exec(refusal)![1]!);
  expect(await home.json("ls")).toMatchObject([{ id: 1 }]);
});
