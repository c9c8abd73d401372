import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { startLocal } from "../../src/client/local.js";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { VERSION } from "../../src/core/version.js";
import { copyBuild } from "../support/build-copy.js";
import { Home } from "../support/home.js";
import { needProgram, needRoot } from "../support/needs.js";
import { appears, killServer, mountHome, until } from "./support.js";

describe("the server", () => {
  it("is one, however many calls race to start it, in a private home", async () => {
    const home = new Home();
    const ids = await Promise.all([1, 2, 3, 4].map(() => home.submit("--", "true")));
    expect(ids.sort()).toEqual([1, 2, 3, 4]);
    const log = readFileSync(join(home.env.SNUG_HOME!, "server.log"), "utf8");
    expect(log.match(/"started"/g)).toHaveLength(1);
    expect(statSync(home.env.SNUG_HOME!).mode & 0o777).toBe(0o700);
  });

  it("of a call that lost that race is ended, and so cannot come up after a stop", async () => {
    const home = new Home();
    const slowServer = `cd "$0"; echo $$ > own; mv own pid; exec sleep 60`;
    const call = startLocal(home.env.SNUG_HOME!, ["sh", "-c", slowServer, home.dir]);
    await appears(home, "pid");
    const loser = identify(Number(readFileSync(home.path("pid"), "utf8")))!;
    await home.startServer();
    expect((await call).started).toBe(false);
    await expect.poll(() => isRunning(loser)).toBe(false);
  });

  it.each(["rm -r $SNUG_HOME", "mv $SNUG_HOME old"])(
    "stops after %s, since nothing could reach it",
    async (text) => {
      const home = await Home.withServer();
      await home.ok(["run", "--", "true"]);
      const server = identify((await home.json("server", "status")).pid)!;
      await home.shell(`${text} || ${text}`);
      await expect.poll(() => isRunning(server)).toBe(false);
      expect(await home.submit("--", "true")).toBe(1);
    },
  );

  it("puts its socket elsewhere when the home's path is too long for one", async () => {
    const home = new Home();
    home.env.SNUG_HOME = join(home.root, "long".repeat(40));
    expect(await home.ok(["run", "--", "echo", "hi"])).toBe("hi\n");
    expect((await home.json("server", "status")).socket).toMatch(/^\/tmp\/snug-\d+\/\w+\.sock$/);
  });

  it("is restarted by a newer command, with its flags and its runs", async () => {
    const home = await Home.withServer();
    const id = await home.submit("-c", `touch began; ${until("go")}`);
    await appears(home, "began");
    const { pid, socket } = await home.json("server", "status");
    const status = await new Promise((resolve) => {
      const options = {
        socketPath: socket,
        path: "/v1/runs",
        headers: { "snug-version": "99.0.0" },
      };
      request(options, (response) => resolve(response.resume().statusCode)).end();
    });
    expect(status).toBe(426);

    const newer = copyAsVersion(home, "99.0.0");
    expect(await home.start(process.execPath, [newer, "ls"], {}).done).toMatchObject({ status: 0 });
    const after = await home.json("server", "status");
    expect(after.pid).not.toBe(pid);
    expect(after).toMatchObject({ version: "99.0.0", workers: [{ memory_mib: 2048 }] });
    home.write("go", "");
    expect((await home.ended(id)).attempts).toHaveLength(1);
  });

  it("has the package's version", () => {
    const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    expect(VERSION).toBe(version);
  });
});

const ROOT = join(import.meta.dirname, "../..");

function copyAsVersion(home: Home, version: string) {
  const cli = copyBuild(join(home.root, "newer"));
  for (const name of readdirSync(cli)) {
    const path = join(cli, name);
    const code = readFileSync(path, "utf8");
    if (name.endsWith(".bytecode")) rmSync(path);
    else writeFileSync(path, code.replace(`VERSION = "${VERSION}"`, `VERSION = "${version}"`));
  }
  return join(cli, "snug.cjs");
}

const canMount = needRoot("mount filesystems");

it.runIf(canMount && needProgram("bindfs", "bindfs"))(
  "a home on a network filesystem has no WAL, no socket and one host",
  async () => {
    const home = new Home();
    mkdirSync(join(home.root, "export"), { mode: 0o700 });
    const path = mountHome(home, "bindfs", [join(home.root, "export")]);
    await home.ok(["run", "--", "true"]);
    expect(readdirSync(path).filter((name) => /-wal$|\.sock$/.test(name))).toEqual([]);

    // Another login node has its own name, and does not see this one's sockets.
    const hosts = home.write("hosts", `127.0.0.1 ${hostname()}\n127.0.0.2 login2\n`);
    const elsewhere = (call: string) =>
      home.shell(
        `unshare --uts --mount sh -c 'hostname login2; mount --bind ${hosts} /etc/hosts; mount -t tmpfs -o mode=700 none /tmp/snug-0; ${call}'`,
      );
    const { pid } = await home.json("server", "status");
    expect(JSON.parse((await elsewhere("snug server status --json")).stdout).pid).toBe(pid);
    await home.ok(["server", "stop"]);
    expect((await elsewhere("snug ls && snug server stop")).stdout).toContain("succeeded");
  },
);

it.runIf(canMount)("a full disk refuses submissions, and loses nothing", async () => {
  const home = new Home();
  const path = mountHome(home, "mount", ["-t", "tmpfs", "-o", "size=16m,mode=700", "none"]);
  await home.ok(["server", "start", "--cpus", "2", "--memory", "2G"]);
  await home.ok(["run", "--", "echo", "old"]);
  const ending = await home.submit("-c", `touch a; ${until("go")}; exit 5`);
  const endless = await home.submit("-c", "touch b; sleep 200");
  const waiting = await home.submit("--cpus", "2", "--", "true");
  await appears(home, "a");
  await appears(home, "b");
  expect(() => writeFileSync(join(path, "filler"), Buffer.alloc(20_000_000))).toThrow("ENOSPC");

  const refused = await home.snug(["submit", "--", "true"]);
  expect([refused.status, refused.stdout]).toEqual([1, ""]);
  expect(refused.stderr).toMatch(/the disk of .* is full/);
  await expect.poll(() => home.ok(["why", String(waiting)])).toContain("disk is full");
  home.write("go", "");
  expect((await home.ended(ending)).exit_code).toBe(5);
  expect(await home.ok(["logs", "1"])).toBe("old\n");
  await home.ok(["cancel", String(endless)]);
  await home.until(endless, "cancelled");
  await home.ok(["gc", "--older-than", "0s"]);
  expect((await home.json("ls")).map((run) => run.id)).toEqual([waiting]);

  rmSync(join(path, "filler"));
  expect((await home.ended(waiting)).state).toBe("succeeded");
  expect(await home.submit("--", "true")).toBe(waiting + 1);
});

describe("output beyond the cap on logs", () => {
  const flood = "head -c 3000000 /dev/zero | tr '\\0' x; printf END";

  it.each([[[]], [["--hold"]]])("reaches a reader whole (%j), and is kept cut", async (flags) => {
    const home = await Home.withServer("--log-max", "64K");
    expect(await home.ok(["run", ...flags, "-c", flood])).toBe(`${"x".repeat(3_000_000)}END`);
    const { status, stdout: kept } = await home.snug(["logs", "1"]);
    expect(status).toBe(1);
    expect(kept).toMatch(/^x+\n\[snug: 2.8 MB left out here\]\nx+END$/);
    expect(kept.length).toBeLessThan(66_000);
  });

  it("reaches a reader that is suspended through a crash, however long", async () => {
    const home = await Home.withServer("--log-max", "64K");
    const run = home.startSnug(["run", "-c", `touch began; ${until("go")}; ${flood}`]);
    await appears(home, "began");
    const gone = home.startSnug([
      "run",
      "-c",
      `touch too; ${until("go")}; head -c 200000 /dev/zero`,
    ]);
    await appears(home, "too");
    run.child.kill("SIGSTOP");
    gone.child.kill("SIGKILL");
    await killServer(home);
    home.write("go", "");
    home.setClock(Date.now(), 100);
    await home.startServer("--log-max", "64K");
    // The other run can end only once the server has given up on readers that are away.
    await home.until(2, "succeeded");
    run.child.kill("SIGCONT");
    const { status, stdout } = await run.done;
    expect([status, stdout.length]).toEqual([0, 3_000_003]);
  });

  it("does not hold up a command whose reader has gone", async () => {
    const home = await Home.withServer("--log-max", "2M");
    const run = home.startSnug(["run", "-c", `touch began; ${until("go")}; ${flood}`]);
    await appears(home, "began");
    run.child.kill("SIGKILL");
    await run.done;
    home.write("go", "");
    expect((await home.ended(1)).attempts[0]).toMatchObject({
      outcome: "succeeded",
      stdout_bytes: 3_000_003,
    });
  });
});
