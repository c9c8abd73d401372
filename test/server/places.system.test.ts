import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import type { WatchEvent } from "../../src/api/views.js";
import { connectLocal } from "../../src/client/local.js";
import { ownCgroups } from "../../src/runner/cgroups/locate.js";
import { Fleet } from "../support/fleet.js";
import { Home, type CallOptions } from "../support/home.js";
import { need, needProgram, needRoot } from "../support/needs.js";
import { needOrdinaryUser, UserHome } from "../support/users.js";

const ROOM = "--cpus 600 --memory 60G";
/** It holds its place, with a shell and a child, until the latch opens. */
const AT_GATE = "flock -s latch true; echo done";

async function start(home: Home, before: string, flags = "") {
  const result = await home.shell(`${before} && snug server start ${ROOM} ${flags}`);
  expect(result.status, result.stderr).toBe(0);
}

function clientOf(home: Home) {
  const serverCommand = () => Promise.reject(new Error("the test's server has died"));
  const client = connectLocal({ home: home.env.SNUG_HOME!, serverCommand });
  onTestFinished(() => client.close());
  return client;
}

/** Returns what opens it. */
async function closeLatch(home: Home) {
  const { child, output } = home.start("sh", ["-c", "exec 9>latch; flock 9; echo; exec sleep 90"]);
  onTestFinished(() => void child.kill());
  await expect.poll(() => output.stdout).toBe("\n");
  return () => child.kill();
}

/** Queues more runs than have places, and expects each to succeed at its first attempt. */
async function crowd(home: Home, runs: number, reason: RegExp) {
  const open = await closeLatch(home);
  const values = Array.from({ length: runs }, (_, index) => String(index));
  const flags = ["--detach", "--no-rerun", "--cpus=1", "--memory=32M"];
  await home.ok(["map", ...flags, "-c", `${AT_GATE} # {}`, ":::", ...values]);
  await expect.poll(() => home.ok(["why", String(runs)])).toMatch(reason);
  open();
  await home.ok(["wait", "b1"]);
  const ended = await Promise.all([1, runs].map((id) => home.show(id)));
  expect(ended.map((run) => run.attempts.length)).toEqual([1, 1]);
  expect(await home.ok(["show", "b1"])).not.toMatch(/lost|rerun \(/);
}

describe.runIf(needProgram("prlimit", "util-linux"))("with few descriptors", () => {
  it("runs take turns", async () => {
    const home = new Home();
    await start(home, "ulimit -n 128");
    await crowd(home, 75, /has 22 running, and its limit of 128 open files .* `ulimit -Hn`/);
  });

  it("runs take turns on a worker too", async () => {
    const fleet = await Fleet.start();
    const { home, url, token } = fleet;
    const env = { SNUG_HOME: fleet.workersHome, SNUG_SERVER: url, SNUG_TOKEN: token };
    const text = `ulimit -n 80; exec snug worker --name a ${ROOM}`;
    const worker = home.start("sh", ["-c", text], { env });
    onTestFinished(async () => void (worker.child.kill() && (await worker.done)));
    await expect.poll(() => worker.output.stderr).toContain("joined as a");
    await crowd(home, 40, /a has 10 running, and its limit of 80 open files/);
    expect(await fleet.stdout(40)).toBe("done\n");
  });

  it("more clients can wait than there are descriptors", async () => {
    const home = new Home();
    await start(home, "ulimit -n 100");
    const open = await closeLatch(home);
    const id = await home.submit("-c", AT_GATE);
    const waits: Promise<unknown>[] = [];
    for (let left = 120; left > 0; left--) {
      const events = clientOf(home).watch({ runs: [id] });
      await events.next();
      waits.push(lastOf(events));
    }
    expect(await home.ok(["run", "echo", "still served"])).toBe("still served\n");
    open();
    const ends = await Promise.all(waits);
    expect(ends).toMatchObject(Array(120).fill({ id, state: "succeeded" }));
  });

  it.each(["auto", "watchdog"])(
    "a launch waits out a sudden lack, with %s limits",
    async (limits) => {
      const home = await Home.withServer("--limits", limits);
      const client = clientOf(home);
      const submit = async (text: string) => {
        const commands = [{ argv: ["sh", "-c", text] }];
        const options = { cpus: "0.1", memory: "32M" };
        const job = { project: "", name: "test" };
        return (await client.submit({ job, commands, cwd: home.dir, options })).first_id;
      };
      const open = await closeLatch(home);
      const first = await submit(`touch began; ${AT_GATE}`);
      await expect.poll(() => existsSync(home.path("began"))).toBe(true);
      const { pid } = await client.status();
      const limitTo = (soft: number) =>
        execFileSync("prlimit", [`--pid=${pid}`, `--nofile=${soft}:`]);

      limitTo(3);
      onTestFinished(() => void limitTo(1024));
      const [second, cancelled] = [await submit("true"), await submit("true")];
      const third = await submit("true");
      await expect.poll(async () => (await client.why(third)).text).toContain("open files");
      await client.cancel({ runs: [cancelled] });
      limitTo(1024);
      open();
      expect((await home.ended(cancelled)).state).toBe("cancelled");
      for (const id of [first, second, third]) {
        expect((await home.ended(id)).attempts).toMatchObject([{ outcome: "succeeded" }]);
      }
    },
  );
});

async function lastOf(events: AsyncIterable<WatchEvent>) {
  let ended = null;
  for await (const event of events) if (event.event === "ended") ended = event.run;
  return ended;
}

/** `ulimit -u` counts all of a user's processes, so this one is nobody else's. */
class LoneUserHome extends UserHome {
  private readonly uid = 100_000 + process.pid;

  constructor() {
    super("root");
    execFileSync("chown", ["-hR", `${this.uid}:${this.uid}`, this.root]);
  }

  override start(program: string, args: string[], options: CallOptions = {}) {
    const user = [`--reuid=${this.uid}`, `--regid=${this.uid}`, "--clear-groups"];
    return super.start("setpriv", [...user, program, ...args], options);
  }
}

describe.runIf(needOrdinaryUser())("under ulimit -u", () => {
  it.each([
    ["keeper", 80],
    ["node", 16],
  ])("runs take turns with the %s launcher", async (launcher, runs) => {
    const home = new LoneUserHome();
    await start(home, "ulimit -u 150", `--launcher ${launcher}`);
    await crowd(home, runs, /its limit of 150 processes and threads .* `ulimit -u`/);
  });
});

const { pidsV1 } = ownCgroups();

describe.runIf(
  needRoot("make a cgroup") && need(pidsV1 !== null, "mount the pids controller as cgroup v1"),
)("under pids.max", () => {
  async function startWithin(most: number) {
    const cgroup = join(pidsV1!.path, `snug-test-${process.pid}`);
    mkdirSync(cgroup);
    onTestFinished(() => expect.poll(() => rmdirSync(cgroup)).toBeUndefined());
    const home = new Home();
    const limitTo = (limit: number) => home.shell(`echo ${limit} > ${cgroup}/pids.max`);
    await limitTo(most);
    await start(home, `echo $$ > ${cgroup}/cgroup.procs`);
    return { home, limitTo };
  }

  it("runs take turns", async () => {
    const { home } = await startWithin(100);
    await crowd(home, 60, /its limit of 100 processes and threads .* pids\.max/);
  });

  it("a launch waits while there is no process at all", async () => {
    const { home, limitTo } = await startWithin(100);
    await limitTo(1);
    const ids = [await home.submit("true"), await home.submit("true")];
    await expect.poll(() => home.ok(["why", String(ids[1])])).toContain("pids.max");
    // This is the server's first use of Node's pool of threads.
    const { pid } = await home.json("server", "status");
    await home.ok(["logs", String(ids[0])]);
    expect((await home.json("server", "status")).pid).toBe(pid);
    await limitTo(100);
    for (const id of ids) {
      expect((await home.ended(id)).attempts).toMatchObject([{ outcome: "succeeded" }]);
    }
  });
});
