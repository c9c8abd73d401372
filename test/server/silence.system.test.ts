import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { it, type TestContext } from "vitest";
import { ownCgroups } from "../../src/runner/cgroups/locate.js";
import { Home } from "../support/home.js";
import { need, needProgram, needRoot } from "../support/needs.js";
import { mountHome, until } from "./support.js";

const SDK = join(import.meta.dirname, "../../dist/sdk.js");

async function served({ onTestFinished }: TestContext, prepare?: (home: Home) => void) {
  const home = new Home(onTestFinished);
  prepare?.(home);
  await home.startServer();
  const { pid } = JSON.parse(readFileSync(join(home.env.SNUG_HOME!, "server.json"), "utf8"));
  const halt = () => {
    process.kill(pid, "SIGSTOP");
    onTestFinished(() => void (existsSync(`/proc/${pid}`) && process.kill(pid, "SIGCONT")));
  };
  return { home, pid, halt };
}

it.concurrent("a stopped server fails questions, and work waits for it", async (context) => {
  const { expect } = context;
  const { home, pid, halt } = await served(context);
  const before = home.startSnug(["run", "-c", `echo began; ${until("go")}; echo ended`]);
  await expect.poll(() => before.output.stdout).toBe("began\n");
  halt();
  const program = `const snug = (await import(${JSON.stringify(SDK)})).connect();
    console.log((await snug.run(["true"])).state);
    snug.close();`;
  const waiting = [
    before,
    home.startSnug(["run", "--", "echo", "later"]),
    home.start(process.execPath, [home.write("sdk.mjs", program)]),
  ];

  const words = `the server (pid ${pid}) does not answer: it is stopped, until \`kill -CONT ${pid}\``;
  const questions = [["ls"], ["server", "stop"], ["server", "status"], ["doctor"]];
  for (const { status, stdout, stderr } of await Promise.all(
    questions.map((args) => home.snug(args)),
  )) {
    expect([status, stdout + stderr]).toEqual([1, expect.stringContaining(words)]);
  }
  for (const { output } of waiting) await expect.poll(() => output.stderr).toContain(words);

  home.write("go", "");
  process.kill(pid, "SIGCONT");
  const results = await Promise.all(waiting.map(({ done }) => done));
  expect(
    results.map(({ status, stdout, stderr }) => [status, stdout, stderr.split(words).length]),
  ).toEqual([
    [0, "began\nended\n", 2],
    [0, "later\n", 2],
    [0, "succeeded\n", 2],
  ]);
  // The stop that was given up on did not happen after all.
  expect((await home.json("server", "status")).pid).toBe(pid);
});

it.concurrent("one signal ends a run or a map whose server is stopped", async (context) => {
  const { expect } = context;
  const { home, halt } = await served(context);
  const before = home.startSnug(["run", "-c", `echo began; ${until("go")}`]);
  await expect.poll(() => before.output.stdout).toBe("began\n");
  halt();
  for (const { child, output, done } of [before, home.startSnug(["map", "echo", ":::", "a"])]) {
    await expect.poll(() => output.stderr).toContain("does not answer");
    child.kill("SIGTERM");
    expect(await done).toMatchObject({
      status: 143,
      stderr: expect.stringContaining("the work may go on"),
    });
  }
});

it.concurrent(
  "a stopped server that cannot even be reached is named by its lock",
  async (context) => {
    const { home, pid, halt } = await served(context);
    halt();
    rmSync(join(home.env.SNUG_HOME!, "snug.sock"));
    const { status, stderr } = await home.snug(["ls"]);
    process.kill(pid, "SIGKILL");
    context.expect(stderr).toContain(`snug.db locked (pid ${pid}) does not answer: it is stopped`);
    context.expect(status).toBe(1);
  },
);

const canMount = needRoot("mount filesystems and freeze processes");
const { unified } = ownCgroups();

it.runIf(canMount && need(unified !== null, "mount cgroup v2")).concurrent(
  "a frozen server is named, with its cgroup",
  async (context) => {
    const { home, pid } = await served(context);
    const cgroup = join(unified!.path, `snug-frozen-${pid}`);
    const origin = /^0::(.*)/m.exec(readFileSync(`/proc/${pid}/cgroup`, "utf8"))![1]!;
    mkdirSync(cgroup);
    context.onTestFinished(() => {
      writeFileSync(join(unified!.mountPath, origin, "cgroup.procs"), String(pid));
      rmdirSync(cgroup);
    });
    writeFileSync(join(cgroup, "cgroup.procs"), String(pid));
    writeFileSync(join(cgroup, "cgroup.freeze"), "1");
    const { status, stderr } = await home.snug(["ls"]);
    context
      .expect(stderr)
      .toContain(`(pid ${pid}) does not answer: it is frozen, until its cgroup ${cgroup}`);
    context.expect(status).toBe(1);
  },
);

it.runIf(canMount && needProgram("mkfs.ext4", "e2fsprogs")).concurrent(
  "a server that is stuck on its disk is waited for",
  async (context) => {
    const { expect } = context;
    const { home, pid } = await served(context, (home) => {
      execFileSync("/usr/sbin/mkfs.ext4", ["-q", home.write("disk", ""), "32m"]);
      mountHome(home, "mount", ["-o", "loop", home.path("disk")], context.onTestFinished);
    });
    const freeze = (flag: string) =>
      execFileSync("/usr/sbin/fsfreeze", [flag, home.env.SNUG_HOME!]);
    const words = `(pid ${pid}) does not answer: it is waiting for a disk`;
    freeze("--freeze");
    const calls = [home.startSnug(["run", "--", "true"])];
    try {
      await expect.poll(() => readFileSync(`/proc/${pid}/status`, "utf8")).toMatch(/^State:\sD/m);
      calls.push(home.startSnug(["ls"]));
      // A poll fails by itself, where a call that hangs would leave the disk frozen.
      const doctor = home.startSnug(["doctor", "--json"]);
      await expect.poll(() => doctor.child.exitCode).toBe(0);
      expect(JSON.parse((await doctor.done).stdout).checks).toContainEqual(
        expect.objectContaining({ status: "limited", detail: expect.stringContaining(words) }),
      );
      for (const { output } of calls) await expect.poll(() => output.stderr).toContain(words);
    } finally {
      freeze("--unfreeze");
    }
    for (const { done } of calls) expect((await done).status).toBe(0);
  },
);

it.runIf(canMount && needProgram("bindfs", "bindfs")).concurrent(
  "another host waits for a stopped server, and names it",
  async (context) => {
    const { home, pid, halt } = await served(context, (home) => {
      mkdirSync(home.path("export"), { mode: 0o700 });
      mountHome(home, "bindfs", [home.path("export")], context.onTestFinished);
    });
    halt();
    const hosts = home.write("hosts", `127.0.0.1 ${hostname()}\n`);
    const enter = `hostname login2; mount --bind ${hosts} /etc/hosts`;
    const call = home.start("unshare", ["--uts", "--mount", "sh", "-ec", `${enter}; exec snug ls`]);
    await context.expect
      .poll(() => call.output.stderr)
      .toContain(`(pid ${pid} on ${hostname()}) does not answer`);
    process.kill(pid, "SIGCONT");
    context.expect((await call.done).status).toBe(0);
  },
);
