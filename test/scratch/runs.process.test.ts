import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { lockDatabase } from "../../src/inodes/locked-database.js";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { Fleet } from "../support/fleet.js";
import { Home } from "../support/home.js";
import { canMount, read, tmpfs } from "../plans/support.js";

const HOLD = 'echo "$TMPDIR" > "at-$SNUG_RUN"; while [ -e latch ]; do sleep 0.05; done';
const fill = (files: number) => `(cd "$TMPDIR" && seq ${files} | xargs touch)`;

function domain(name: string, more = "") {
  return `[domains.${name}]\npath = "${name}"\nmargin_inodes = 50\n${more}\n`;
}

async function withSmallDomain(...flags: string[]) {
  const home = await Home.withServer(...flags);
  tmpfs(home, "small", 3000);
  home.write("snug.toml", domain("small"));
  home.write("latch", "");
  return home;
}

function folders(home: Home, name = "small") {
  return readdirSync(home.path(name)).filter((entry) => !entry.startsWith("."));
}

async function holders(home: Home) {
  return (
    JSON.stringify(await home.json("admit", "--domain=small", "--list")).match(/scratch-/g) ?? []
  );
}

async function folderOf(home: Home, id: number) {
  await expect.poll(() => existsSync(home.path(`at-${id}`)) && read(home, `at-${id}`)).toBeTruthy();
  return read(home, `at-${id}`).trim();
}

async function kill(pid: number) {
  const victim = identify(pid)!;
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isRunning(victim)).toBe(false);
}

test("with no domain it is a private temporary folder, whose peak is learned and forgotten", async () => {
  const home = await Home.withServer();
  mkdirSync(home.path("tmp"));
  home.write("snug.toml", "[jobs.unpack]\nscratch = true\n");
  const text = `${fill(999)}; [ "$TMPDIR" = "$SNUG_SCRATCH" ] && stat -c '%a %n' "$TMPDIR"`;
  const env = { TMPDIR: home.path("tmp") };
  const printed = await home.ok(["run", "--job=unpack", "-c", text], { env });
  expect(printed).toContain(`700 ${home.path("tmp")}/`);
  expect(folders(home, "tmp")).toEqual([]);
  expect((await home.show(1)).attempts).toMatchObject([
    { peak_inodes: 1000, scratch_domain: null },
  ]);
  expect(await home.ok(["config", "show", "unpack"])).toContain("from 1 run: 1250 inodes");
  await home.ok(["forget", "unpack"]);
  expect((await home.json("config", "show", "unpack")).learned.scratch_inodes).toBeNull();

  const onSlurm = await home.snug(["submit", "--scratch", "--executor=slurm", "true"], {
    env: { SLURM_CONF: home.write("slurm.conf", "") },
  });
  expect(onSlurm.stderr).toContain("--scratch does not work with --executor slurm");
});

describe.skipIf(!canMount)("on a filesystem with few inodes", () => {
  test("work that runs out of them all at once finishes under map", async () => {
    const home = await withSmallDomain("--cpus", "6");
    const atOnce = await home.shell(
      `for job in 1 2 3 4 5 6; do (TMPDIR=small/$job; mkdir $TMPDIR; ${fill(1000)}) & done
      wait; rm -r small/*`,
    );
    expect(atOnce.stderr).toContain("No space left on device");

    await home.ok(["map", "--scratch", "-c", `${fill(1000)} # {}`, ":::", ..."123456"]);
    const attempts = (await home.json("show", "b1")).flatMap((run) => run.attempts);
    expect(attempts.map((one) => one.peak_inodes)).toEqual(Array(6).fill(1001));
    expect(attempts.map((one) => one.reserved_inodes).slice(1)).toEqual(Array(5).fill(1252));
    expect([folders(home), await holders(home)]).toEqual([[], []]);
  });

  test("it is shared, then node-local, then waits without holding the last CPU", async () => {
    const home = await withSmallDomain("--cpus", "3");
    tmpfs(home, "local", 3000);
    home.write("snug.toml", domain("local", 'scope = "node-local"') + domain("small"));
    const flags = ["--scratch-inodes=2000", "--cpus=1", "--memory=64M", "-c", HOLD];
    for (let runs = 0; runs < 3; runs++) await home.submit(...flags);
    expect(await folderOf(home, 1)).toContain(home.path("small"));
    expect(await folderOf(home, 2)).toContain(home.path("local"));
    const why = () => home.json("why", "3");
    await expect.poll(async () => (await why()).reason.domains?.[1].verdict.kind).toBe("short");
    expect((await why()).text).toMatch(
      /domain small: \d+ available - \d+ reserved - 2000 footprint - 50 margin = -/,
    );
    await home.ok(["run", "--cpus=1", "--memory=1500M", "true"]);

    await home.ok(["cancel", "1"]);
    expect(await folderOf(home, 3)).toContain(home.path("small"));
  });

  test("a run that can never fit fails, and one that filled its domain teaches the next", async () => {
    const home = await withSmallDomain();
    const never = await home.snug(["run", "--scratch-inodes=5k", "true"]);
    expect(never.status).toBe(125);
    expect(never.stderr).toContain("5000 inodes can never fit: domain small has 3000 in all");

    await home.shell("mkdir small/others && cd small/others && seq 1900 | xargs touch");
    const run = ["run", "--scratch", "--job=big", "-c", fill(1200)];
    expect((await home.snug(run)).stderr).toContain("domain small ran out of inodes");
    const id = await home.submit(...run.slice(1));
    await expect.poll(async () => (await home.json("why", `${id}`)).reason.kind).toBe("no_inodes");
    // Room that came bit by bit might be settled for before it had all come.
    execFileSync("mount", ["-o", "remount,nr_inodes=5000", home.path("small")]);
    const { attempts } = await home.until(id, "succeeded");
    expect(attempts[0].reserved_inodes).toBeGreaterThan(2000);

    const nested = await home.snug([
      "run",
      "--scratch",
      "-c",
      "snug run --scratch true </dev/null",
    ]);
    expect(nested.stderr).toContain("cannot fit beside the runs that wait for it");
  });

  test("the reservation outlives the server, and goes with the command", async () => {
    const home = await withSmallDomain();
    await home.submit("--scratch-inodes=2000", "-c", `${HOLD}; ${fill(70)}`);
    await folderOf(home, 1);
    await kill((await home.json("server", "status")).pid);
    expect((await home.snug(["admit", "--footprint=2000", "--dry-run"])).status).toBe(78);

    rmSync(home.path("latch"));
    await expect.poll(() => holders(home)).toEqual([]);
    expect(folders(home)).toEqual([]);
    expect((await home.ended(1)).attempts).toMatchObject([
      { outcome: "succeeded", peak_inodes: 71 },
    ]);
  });

  test("a new server restores what a killed warden held", async () => {
    const home = await withSmallDomain();
    await home.submit("--scratch-inodes=2000", "-c", HOLD);
    const folder = await folderOf(home, 1);
    const record = JSON.parse(readFileSync(`${home.env.SNUG_HOME}/scratch/1.1`, "utf8"));
    await kill((await home.json("server", "status")).pid);
    await kill(record.warden.pid);
    await home.until(1, "running");
    await expect.poll(() => holders(home)).toHaveLength(1);

    rmSync(home.path("latch"));
    expect((await home.ended(1)).state).toBe("succeeded");
    expect(folder).not.toSatisfy(existsSync);
    expect(await holders(home)).toEqual([]);
  });

  test("a locked ledger holds up only the runs that need it", async () => {
    const home = await withSmallDomain("--cpus", "1");
    const lock = await lockDatabase(home.path("small/.snug-ledger"), 0);
    await home.submit("--scratch", "true");
    await home.ok(["run", "true"]);
    expect(await home.ok(["why", "1"])).toContain("ledger is not answering");
    lock.close();
    await home.until(1, "succeeded");
  });

  test("a remote worker admits to its own domains", async () => {
    const fleet = await Fleet.start();
    const { home } = fleet;
    const path = tmpfs(home, "small", 3000);
    home.write("own/snug/snug.toml", `[domains.own]\npath = "${path}"\nmargin_inodes = 50\n`);
    await fleet.join("far", [], { XDG_CONFIG_HOME: home.path("own") });
    const latch = fleet.latch();
    await fleet.submit(latch.wait, { scratch_inodes: 2000 });
    const second = await fleet.submit(fill(10), { scratch_inodes: 2000 });
    await expect.poll(async () => (await fleet.client.why(second)).text).toContain("domain own: ");
    latch.open();
    expect((await fleet.ended(second)).attempts).toMatchObject([
      { worker: "far", outcome: "succeeded", scratch_domain: "own", peak_inodes: 11 },
    ]);
    expect(folders(home)).toEqual([]);
  });
});
