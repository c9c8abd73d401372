import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Home } from "../support/home.js";
import { hasTerminal, onTerminal, refusal, untilFile } from "./support.js";

describe("looking at runs", () => {
  test("an empty listing says what fills it, and an unknown id is bad input", async () => {
    const home = await Home.withServer();
    for (const listing of ["ls", "jobs"]) {
      const result = await home.snug([listing]);
      expect(result).toMatchObject({ status: 0, stdout: "" });
      expect(result.stderr).toContain("snug run");
      expect(await home.json(listing)).toEqual([]);
    }
    for (const line of ["show 9", "logs 9", "why 9", "wait 9", "retry 9", "show b9", "wait b9"]) {
      expect(refusal(await home.snug(line.split(" "))), line).toContain("9");
    }
  });

  test("submit prints the id alone, wait judges, and ls filters", async () => {
    const home = await Home.withServer();
    expect(await home.ok(["submit", "--", "echo", "a b"])).toBe("1\n");
    await home.submit("-c", "exit 3");
    expect(await home.snug(["wait", "1"])).toMatchObject({ status: 0, stdout: "" });
    const both = await home.snug(["wait", "1", "2", "--json"]);
    expect(both.status).toBe(1);
    expect(JSON.parse(both.stdout)).toMatchObject([{ exit_code: 0 }, { exit_code: 3 }]);
    expect(await home.ok(["ls"])).toMatch(
      /^ID +STATE.*\n 1 +succeeded.*echo 'a b'\n 2 +failed \(3\)/,
    );
    expect(await home.json("ls", "--state", "failed")).toMatchObject([{ id: 2 }]);
    expect(await home.json("ls", "--job", "echo")).toEqual([await home.show(1)]);
    expect(await home.json("ls", "--limit", "1")).toMatchObject([{ id: 2 }]);
  });

  test("show keeps the environment to itself unless asked", async () => {
    const home = await Home.withServer();
    await home.ok(["run", "--memory", "100M", "true"], { env: { SECRET: "hunter2" } });
    const shown = await home.ok(["show", "1"]);
    expect(shown).toMatch(/state +succeeded[^]*\n1 +succeeded.*100 MB/);
    expect(shown + (await home.ok(["show", "1", "--json"]))).not.toContain("hunter2");
    expect(await home.ok(["show", "1", "--env"])).toContain("SECRET=hunter2\n");
  });

  test("logs -f waits for the start, and follows through retries", async () => {
    const home = await Home.withServer();
    await home.submit("-c", untilFile("start"));
    const text = `echo try $SNUG_ATTEMPT; ${untilFile("end")}; [ $SNUG_ATTEMPT = 2 ]`;
    await home.submit("--after", "1", "--retries", "1", "-c", text);
    expect((await home.snug(["logs", "2"])).stderr).toContain("has not started");
    const following = home.startSnug(["logs", "-f", "2"]);
    home.write("start", "");
    await expect.poll(() => following.output.stdout).toBe("try 1\n");
    home.write("end", "");
    expect(await following.done).toMatchObject({ status: 0, stdout: "try 1\ntry 2\n" });
    expect(refusal(await home.snug(["logs", "2", "--attempt", "3"]))).toContain("2 attempts");
  });

  test("logs says when output is gone, and prints what is left", async () => {
    const home = await Home.withServer();
    await home.ended(await home.submit("-c", "printf %5000s out; printf %5000s err >&2"));
    rmSync(home.path("../state/logs/0/1.1.err"));
    expect(await home.snug(["logs", "1"])).toMatchObject({
      status: 1,
      stdout: "out".padStart(5000),
      stderr: "snug: run 1 wrote to stderr, but that is gone from the server's logs folder\n",
    });
    rmSync(home.path("../state/logs"), { recursive: true });
    expect(await home.snug(["logs", "-f", "1"])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/to stdout, but that is gone[^]*to stderr, but/),
    });
  });

  test("jobs shows what was learned, and not the declared minimum that it is lifted to", async () => {
    const home = await Home.withServer();
    home.write("past.csv", `job,peak_memory_bytes\n${"small,104857600\n".repeat(5)}`);
    await home.ok(["import", "past.csv"]);
    await home.ok([
      "run",
      "--job",
      "small",
      "--sizing",
      "percentile",
      "--memory",
      "1G",
      "--",
      "true",
    ]);
    const [{ learned }] = await home.json("jobs");
    expect(learned).toMatchObject({ memory_mb: 1024, unclamped_memory_mb: 256 });
    expect(await home.ok(["jobs"])).toMatch(/\nsmall .* 100 MB +256 MB .* 1G\n/);
  });

  test("escape codes in a name or command stay text", async () => {
    const home = await Home.withServer();
    const name = "=\x1b[2J<b>\x9b\nx";
    const ran = await home.snug(["run", "--job", name, "--", "true", name]);
    let output = ran.stderr;
    for (const args of [["ls"], ["show", "1"], ["jobs"], ["config", "show", name]]) {
      const text = await home.ok(args);
      expect(text).toContain("=\\x1b[2J<b>\\x9b\\nx");
      output += text + (await home.ok([...args, "--json"]));
    }
    for (const active of ["\x1b", "\x9b"]) expect(output).not.toContain(active);
    expect((await home.show(1)).job).toBe(name);
  });

  test.skipIf(!hasTerminal)(
    "a terminal gets colour, unless NO_COLOR, and lines that fit",
    async () => {
      const home = await Home.withServer();
      await home.ok(["run", "true", "x".repeat(300)]);
      expect((await onTerminal(home, "snug ls").done).stdout).toContain("\x1b[32msucceeded");
      const { stdout } = await onTerminal(home, "NO_COLOR=1 snug ls").done;
      expect(stdout).not.toContain("\x1b");
      expect(stdout.split("\r\n")[1]).toMatch(/^(?=.{100}$).* true x+…x+$/);
    },
  );
});

describe("steering runs", () => {
  test("why explains a wait, and cancel and retry change it", async () => {
    const home = await Home.withServer();
    await home.until(await home.submit("--cpus", "2", "-c", untilFile("go")), "running");
    await home.submit("true");
    expect(await home.ok(["why", "2"])).toMatch(/^waiting: .*CPU/);
    expect(await home.json("why", "2")).toMatchObject({
      id: 2,
      reason: { kind: expect.any(String) },
    });
    expect((await home.snug(["cancel", "2"])).stderr).toBe("snug: cancelled 1 run\n");
    expect((await home.snug(["wait", "2"])).status).toBe(1);
    expect((await home.snug(["retry", "1"])).status).toBe(1);
    await home.ok(["retry", "2", "--memory", "123M"]);
    home.write("go", "");
    await home.ok(["wait", "--all"]);
    expect((await home.show(2)).attempts).toMatchObject([{ granted_memory_mib: 123 }]);
  });

  test("gc removes ended runs, and forget drops what they taught", async () => {
    const home = await Home.withServer();
    await home.ok(["map", "--job", "nap", "sleep", ":::", "0", "0", "0"]);
    expect(await home.json("gc")).toEqual({ runs_removed: 0 });
    expect(await home.json("gc", "--older-than", "0")).toEqual({ runs_removed: 3 });
    expect(await home.ok(["jobs"])).toMatch(/\nnap +3 /);
    expect(refusal(await home.snug(["forget", "npa"]))).toContain("did you mean nap?");
    expect(await home.json("forget", "nap")).toEqual({ runs_forgotten: 3 });
    expect((await home.json("config", "show", "nap")).learned.runs).toBe(0);
  });
});
