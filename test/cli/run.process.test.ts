import { mkdirSync, rmdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Home } from "../support/home.js";
import { contentOf, fileAppears, isAlive, untilFile } from "./support.js";

describe("snug run", () => {
  test("starts the server, shows both streams, and sums up on stderr", async () => {
    const home = new Home();
    const result = await home.snug(["run", "--job", "hello", "-c", "echo out; echo err >&2"]);
    expect(result).toMatchObject({ status: 0, stdout: "out\n" });
    expect(result.stderr).toMatch(
      /^err\nsnug: run 1 of "hello" succeeded in \S+; peak .* granted/m,
    );
    expect((await home.snug(["run", "-q", "true"])).stderr).not.toContain("succeeded");
  });

  test("passes arguments untouched, and leaves the command its own options", async () => {
    const home = await Home.withServer();
    const args = ["a b", "", "$HOME", "*", "it's", "--help", "--", "-c", "é\uFFFD"];
    const expected = args.map((arg) => `[${arg}]`).join("");
    expect(await home.ok(["run", "--", "printf", "[%s]", ...args])).toBe(expected);
    expect(await home.ok(["run", "printf", "[%s]", ...args])).toBe(expected);
  });

  test("gives the command the submitter's environment, umask and PATH, not the server's", async () => {
    const home = new Home();
    await home.ok(["server", "start", "--cpus", "2", "--memory", "2G"], { env: { A: "1" } });
    home.write("tools/mine", '#!/bin/sh\necho "${A-unset} $B $C $(umask) $PWD"\n', 0o755);
    const result = await home.shell(
      'umask 027; B=2 PATH="$PWD/tools:$PATH" snug run --env C=x=y --cwd tools -- mine',
    );
    expect(result.stdout).toBe(`unset 2 x=y 0027 ${home.path("tools")}\n`);
  });

  test("exits as a shell would", async () => {
    const home = await Home.withServer();
    home.write("plain", "not a program");
    const statusOf = async (...args: string[]) => (await home.snug(["run", ...args])).status;
    expect(await statusOf("-c", "exit 3")).toBe(3);
    expect(await statusOf("-c", "kill -USR1 $$")).toBe(138);
    expect(await statusOf("--timeout", "100ms", "--", "sleep", "999")).toBe(124);
    expect(await statusOf("--timeout", "30d", "--", "sleep", "0.1")).toBe(0);
    expect(await statusOf("--memory", "1T", "--", "true")).toBe(125);
    expect(await statusOf("--", "./plain")).toBe(126);
    expect(await statusOf("--", "no-such-program")).toBe(127);
  });

  test("says once why it waits, and names a folder that is deleted meanwhile", async () => {
    const home = await Home.withServer();
    await home.until(await home.submit("--cpus", "2", "-c", untilFile("go")), "running");
    mkdirSync(home.path("brief"));
    const waiting = home.startSnug(["run", "--cwd", "brief", "--", "true"]);
    await expect.poll(() => waiting.output.stderr).toMatch(/run 2 is waiting: .*CPU/);
    rmdirSync(home.path("brief"));
    home.write("go", "");
    const { status, stderr } = await waiting.done;
    expect(status).toBe(125);
    expect(stderr).toContain(home.path("brief"));
    expect(stderr.match(/is waiting/g)).toHaveLength(1);
  });

  test("behind a failed run says how to go on", async () => {
    const home = await Home.withServer();
    await home.ended(await home.submit("false"));
    const result = await home.snug(["run", "--after", "1", "true"]);
    expect(result.status).toBe(125);
    expect(result.stderr).toMatch(/run 2 waits on run 1.*snug retry 1/);
    const waited = await home.snug(["wait", "2"]);
    expect(waited.status).toBe(1);
    expect(waited.stderr).toContain("snug retry 1");
  });

  test("runs a job of snug.toml by name, in that file's folder", async () => {
    const home = await Home.withServer();
    home.write(
      "snug.toml",
      '[jobs.greet]\ncommand = "echo $PWD $SNUG_MEMORY_MIB"\nmemory_gb = 0.25',
    );
    mkdirSync(home.path("sub"));
    const output = await home.ok(["run", "greet", "a  b"], { cwd: home.path("sub") });
    expect(output).toBe(`${home.dir} 256 a  b\n`);
    expect(await home.show(1)).toMatchObject({ job: "greet", project: home.dir });
    expect(await home.ok(["run", "--memory", "100M", "--job", "greet"])).toContain(" 100\n");
    expect((await home.snug(["run", "gret"])).stderr).toContain("did you mean the job greet?");
  });

  test("inside a run becomes its child, without taking its grant for a request", async () => {
    const home = await Home.withServer();
    expect(await home.ok(["run", "--cpus", "2", "--", "snug", "run", "echo", "in"])).toBe("in\n");
    expect(await home.show(2)).toMatchObject({ parent: 1, cpus: "auto", memory: "auto" });
    await home.ok(["run", "true"], { env: { SNUG_RUN: "1", SNUG_RUN_HOME: "/another/home" } });
    expect((await home.show(3)).parent).toBeNull();
  });

  test("with a key runs once, and shows the first run again", async () => {
    const home = await Home.withServer();
    const args = ["run", "--key", "once", "-c", "echo ran | tee -a marks"];
    expect([await home.ok(args), await home.ok(args)]).toEqual(["ran\n", "ran\n"]);
    expect(contentOf(home, "marks")).toBe("ran\n");
  });
});

describe("standard input", () => {
  test("that is not passed on gets a word, and stays unread", async () => {
    const home = await Home.withServer();
    const result = await home.shell("seq 3 | { snug run -- wc -l; cat; }");
    expect(result.stdout).toBe("0\n1\n2\n3\n");
    expect(result.stderr).toContain("--stdin -");
    expect((await home.snug(["run", "true"])).stderr).not.toContain("--stdin");
  });

  test("comes from a pipe, a file or a substitution, and again on a retry", async () => {
    const home = await Home.withServer();
    const result = await home.shell(`
      seq 3 | snug run --stdin - --retries 1 -c 'wc -l; [ $SNUG_ATTEMPT = 2 ]'
      seq 4 > four; snug run --stdin four -- wc -l
      snug run --stdin <(seq 5) -- wc -l`);
    expect(result.stdout).toBe("3\n4\n5\n");
  });
});

describe("a signal to snug run", () => {
  const STUBBORN = 'trap "" TERM; setsid sleep 999 & echo $! > pids; sleep 999 & echo $! >> pids';

  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ] as const)("%s cancels the whole tree, even one that ignores it", async (signal, status) => {
    const home = await Home.withServer();
    const running = home.startSnug(["run", "--grace", "200ms", "-c", `${STUBBORN}; >ready; wait`]);
    await fileAppears(home, "ready");
    running.child.kill(signal);
    expect(await running.done).toMatchObject({
      status,
      stderr: expect.stringContaining("cancelled"),
    });
    expect((await home.show(1)).state).toBe("cancelled");
    const pids = contentOf(home, "pids").trim().split("\n").map(Number);
    expect(pids).toHaveLength(2);
    expect(pids.filter(isAlive)).toEqual([]);
  });

  test("a second SIGINT cuts the grace period short", async () => {
    const home = await Home.withServer();
    const text = "trap '>termed' TERM; >ready; while :; do sleep 0.05; done";
    const running = home.startSnug(["run", "--grace", "1h", "-c", text]);
    await fileAppears(home, "ready");
    running.child.kill("SIGINT");
    await fileAppears(home, "termed");
    await expect.poll(() => running.child.kill("SIGINT"), { interval: 1000 }).toBe(false);
    await home.until(1, "cancelled");
  });

  test("SIGINT cancels even while nobody reads the output", async () => {
    const home = await Home.withServer();
    const running = home.startSnug(["run", "-c", "head -c 4000000 /dev/zero; >ready; sleep 999"]);
    running.child.stdout!.pause();
    await fileAppears(home, "ready");
    running.child.kill("SIGINT");
    await home.until(1, "cancelled");
    await expect.poll(() => isAlive(running.child.pid!)).toBe(false);
    running.child.stdout!.resume();
  });
});
