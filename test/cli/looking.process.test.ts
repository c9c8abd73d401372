import { execFileSync, spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { Home } from "../support/home.js";
import { hasTerminal, onTerminal, refusal, untilFile } from "./support.js";

describe("ls", () => {
  test("folds a batch's waiting runs, and shows what runs and what has just ended", async () => {
    const home = await Home.withServer();
    await home.submit("-c", untilFile("end"));
    const gate = await home.submit("-c", untilFile("never"));
    await home.shell(`seq 60 | snug map --detach --after ${gate} true; snug cancel b1`);
    await home.shell(`seq 100 | snug map --detach --after ${gate} echo`);
    await home.until(gate, "running");
    home.write("end", "");
    await home.ended(1);

    const { stdout, stderr } = await home.snug(["ls"]);
    expect(stdout).toMatch(/\n +1 +- +succeeded.*\n +2 +- +running.*\n( +\d+ +b1 +cancelled.*\n)+/);
    expect(stdout).toMatch(/\n63-162 +b2 +100 waiting .* echo 1\n$/);
    expect(stderr).toContain("1 running and 100 waiting");
    expect(await home.ok(["ls", "--state", "waiting"])).toMatch(/^.*\n63-162 .*\n$/);
    expect(await home.json("ls", "--state", "waiting")).toHaveLength(100);
    expect(await home.ok(["ls", "--limit", "2"])).toMatch(/^.*\n161 .*\n162 .*\n$/);
    expect(await home.ok(["ls", "b2"])).toMatch(/^.*\n( +\d+ .*\n){19}82-162 +b2 +81 waiting.*\n$/);
    expect(await home.ok(["show", "b2"])).toMatch(/0 of 100 ended[^]*\nbatch b2: 100 waiting\n$/);
  });

  test.skipIf(!hasTerminal)("fits a narrow terminal, and tells a map's runs apart", async () => {
    const home = await Home.withServer();
    await home.ok(["map", "--", "true", "x".repeat(90), ":::", "left", "right"]);
    const { stdout } = await onTerminal(home, "stty cols 64; NO_COLOR=1 snug ls").done;
    expect(stdout).toMatch(/^.{0,64}\r\n.{0,60}left\r\n.{0,59}right\r\n$/);
    await home.snug(["run", "--retries", "2", "--", "false"]);
    const crowded = await onTerminal(home, "stty cols 64; NO_COLOR=1 snug ls").done;
    expect(crowded.stdout).toMatch(/^(.{0,64}\r\n){4}$/);
  });
});

test("ls and show give a running attempt's pid and use", async () => {
  const home = await Home.withServer();
  await home.submit("--memory", "100M", "-c", `echo $$; ${untilFile("go")}`);
  const use = /running .* \d\S* [KM]B of 100 MB +[\d.]+ of 1 /;
  await expect.poll(() => home.ok(["ls"])).toMatch(use);
  const pid = (await home.ok(["logs"])).trim();
  expect(await home.ok(["ls"])).toContain(` ${pid} `);
  const shown = await home.ok(["show"]);
  expect(shown).toMatch(use);
  expect(shown).toMatch(new RegExp(`^pid +${pid}$`, "m"));
});

test("show, logs and why take the latest run", async () => {
  const home = await Home.withServer();
  expect(refusal(await home.snug(["logs"]))).toContain("no runs yet");
  await home.ok(["run", "echo", "first"]);
  await home.snug(["run", "-c", "echo second; kill -SEGV $$"]);
  expect(await home.ok(["logs"])).toBe("second\n");
  expect(await home.ok(["show"])).toMatch(/^run +2\n.*\nexit status +139 \(SIGSEGV\)\n/);
  expect(await home.json("why")).toMatchObject({ id: 2 });
});

describe("logs --tail", () => {
  const tail = (lines: number, input: string) =>
    spawnSync("tail", ["-n", String(lines)], { input, encoding: "utf8", maxBuffer: 1e7 }).stdout;

  test("refuses +7, which to tail means from the seventh line", async () => {
    const { status, stderr } = await new Home().snug(["logs", "-n", "+7", "1"]);
    expect(stderr).toContain("--tail +7: give a number of last lines; to begin at line 7, pipe");
    expect(status).toBe(2);
  });

  test("gives what tail -n does, of each stream", async () => {
    const home = await Home.withServer();
    const { stdout, stderr } = await home.snug([
      "run",
      "-q",
      "-c",
      "seq 99999; printf '\\na\\n\\nb' >&2",
    ]);
    for (const lines of [0, 1, 3, 4, 70_000, 200_000]) {
      const result = await home.snug(["logs", "--tail", String(lines)]);
      expect(result.stdout === tail(lines, stdout), `${lines} lines`).toBe(true);
      expect(result).toMatchObject({ status: 0, stderr: tail(lines, stderr) });
    }
  });

  test("of a capped log fails only if the lines reach the cut", async () => {
    const home = await Home.withServer("--log-max", "64K");
    await home.ended(await home.submit("seq", "200000"));
    const all = execFileSync("seq", ["200000"], { encoding: "utf8", maxBuffer: 1e7 });
    expect(await home.ok(["logs", "--tail", "4000"])).toBe(tail(4000, all));
    const past = await home.snug(["logs", "--tail", "100000"]);
    expect(past).toMatchObject({ status: 1, stderr: expect.stringContaining("is cut") });
    expect(past.stdout).toBe((await home.snug(["logs"])).stdout);
  });

  test("with --follow goes on from there, and gives all of a later attempt", async () => {
    const home = await Home.withServer();
    await home.submit("--retries", "1", "-c", `seq 3; ${untilFile("go")}; [ $SNUG_ATTEMPT = 2 ]`);
    await expect.poll(async () => (await home.snug(["logs"])).stdout).toBe("1\n2\n3\n");
    const following = home.startSnug(["logs", "-f", "-n", "1"]);
    await expect.poll(() => following.output.stdout).toBe("3\n");
    home.write("go", "");
    expect(await following.done).toMatchObject({ status: 0, stdout: "3\n1\n2\n3\n" });
  });
});

test("wait --timeout gives up with 124 and leaves the runs alone, and takes ranges", async () => {
  const home = await Home.withServer();
  await home.submit("true");
  await home.submit("-c", untilFile("go"));
  expect(refusal(await home.snug(["wait", "1-2", "--timeout", "200ms"]), 124)).toContain("gave up");
  expect(refusal(await home.snug(["wait", "1-3"]))).toContain("run 3");
  home.write("go", "");
  const ended = await home.json("wait", "1-2", "--timeout", "1h");
  expect(ended).toMatchObject([{ state: "succeeded" }, { state: "succeeded" }]);
});

test("doctor gives the room of the server that runs", async () => {
  const home = await Home.withServer("--cpus", "37", "--memory", "300M");
  expect((await home.snug(["doctor"])).stdout).toMatch(/room +.*has 37 CPUs and 300 MB/);
});
