import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/api/limits.js";
import { fileAppears, hasTerminal, onTerminal, refusal, untilFile } from "../cli/support.js";
import { digest, Home } from "../support/home.js";

const sortedLines = (text: string) => text.trimEnd().split("\n").sort();

describe("snug map", () => {
  test("runs once per value, as one job and one batch, with each input's size", async () => {
    const home = await Home.withServer();
    home.write("a b", "1\n");
    home.write("it's", "22\n");
    const result = await home.snug([
      "map",
      "--input",
      "{}",
      "--",
      "cat",
      "{}",
      ":::",
      "a b",
      "it's",
    ]);
    expect(sortedLines(result.stdout)).toEqual(["1", "22"]);
    expect(result.stderr).toMatch(/^snug: batch b1 of "cat {}": 2 succeeded in \S+\n$/);
    expect(await home.json("show", "b1")).toMatchObject([
      { job: "cat {}", batch: "b1", command: ["cat", "a b"], input_bytes: 2 },
      { job: "cat {}", batch: "b1", command: ["cat", "it's"], input_bytes: 3 },
    ]);
  });

  test("reads lines of stdin as any editor saves them, and quotes them for a shell", async () => {
    const home = await Home.withServer();
    const lines = "\uFEFF$HOME\r\n\r\n  \r\n a;b \r\n*";
    for (const input of [lines, Buffer.from(lines, "utf16le")]) {
      const output = await home.ok(["map", "-c", "printf '[%s]\\n' {}"], { input });
      expect(sortedLines(output)).toEqual(["[ a;b ]", "[$HOME]", "[*]"]);
    }
    expect(await home.snug(["map", "echo"], { input: "\n" })).toMatchObject({
      status: 0,
      stdout: "",
    });
  });

  test("never interleaves the outputs of runs that overlap", async () => {
    const home = await Home.withServer();
    const text = `echo {}; touch {}; ${untilFile("a")}; ${untilFile("b")}; yes {} | head -50000`;
    const output = await home.ok(["map", "-c", text, ":::", "a", "b"]);
    const [a, b] = ["a\n".repeat(50_001), "b\n".repeat(50_001)];
    expect(digest(output)).toBeOneOf([digest(a + b), digest(b + a)]);
  });

  test("exits with the number of failures, up to 101, and names each", async () => {
    const home = await Home.withServer();
    const result = await home.snug(["map", "-c", "exit {}", ":::", "0", "3", "4"]);
    expect(result.status).toBe(2);
    expect(result.stderr).toContain('run 2 of "exit 3" failed with status 3');
    expect(result.stderr).toMatch(/1 succeeded, 2 failed.*snug retry b1/);
    expect((await home.shell("seq 120 | snug map false")).status).toBe(101);
  });

  test("names the value that failed, though it is in the middle of a long command", async () => {
    const home = await Home.withServer();
    const padding = `: ${"x".repeat(80)}`;
    const text = `${padding}; test -e {} || exit; ${padding}`;
    const result = await home.snug(["map", "-c", text, ":::", ".", "missing.csv"]);
    expect(result.stderr).toMatch(/run 2 of ".*missing\.csv…" failed/);
  });

  test("stops after --max-failures", async () => {
    const home = await Home.withServer();
    const result = await home.shell("seq 30 | snug map --max-running 1 --max-failures 2 false");
    expect(result.status).toBe(2);
    expect(result.stderr).toMatch(/2 failed, 28 cancelled.*--max-failures/);
  });

  test("with --detach prints a name that works wherever ids do", async () => {
    const home = await Home.withServer();
    const args = ["map", "--detach", "-c", "cat {}", ":::", "a", "b"];
    home.write("a", "first\n");
    expect(await home.ok(args)).toBe("b1\n");
    const last = await home.submit("--after", "b1", "true");
    expect((await home.snug(["wait", "b1"])).status).toBe(1);
    expect(await home.json("ls", "b1", "--state", "failed")).toMatchObject([{ id: 2 }]);
    expect(await home.ok(["why", "b1"])).toContain("1 succeeded, 1 failed");
    home.write("b", "second\n");
    expect(await home.json("retry", "b1")).toMatchObject({ changed: 1 });
    await home.ok(["wait", "b1", String(last)]);
    expect(await home.ok(["logs", "b1"])).toBe("first\nsecond\n");
  });

  test("submits more than one call holds as one batch, and only once under a key", async () => {
    const home = await Home.withServer();
    const total = LIMITS.commandsPerSubmission + 5;
    await home.submit("-c", untilFile("go"));
    const text = `seq ${total} | snug map --detach --after 1 --key big true`;
    expect((await home.shell(`${text}; ${text}`)).stdout).toBe("b1\nb1\n");
    expect(await home.json("ls", "--limit", "1")).toMatchObject([{ id: total + 1, batch: "b1" }]);
    await home.until(1, "running");
    const glance = await home.snug(["ls"]);
    expect(glance.stdout).toMatch(/^ *ID.*\n +1 +- +running.*\n2-10006 +b1 +10005 waiting.*\n$/);
    expect(await home.json("cancel", "b1")).toMatchObject({ changed: total });
  });

  test("submits nothing if one value cannot run", async () => {
    const home = await Home.withServer();
    home.write("here", "");
    const result = await home.snug(["map", "--input", "{}", "cat", ":::", "here", "gone"]);
    expect(refusal(result, 255)).toMatch(/value 2: --input .*gone/);
    expect(await home.json("ls")).toEqual([]);
  });

  test("is cancelled whole by SIGINT", async () => {
    const home = await Home.withServer();
    const running = home.startSnug(["map", "-c", "touch {}; sleep 999", ":::", "a", "b", "c"]);
    await fileAppears(home, "a");
    running.child.kill("SIGINT");
    expect((await running.done).status).toBe(130);
    expect(await home.json("ls", "--state", "cancelled")).toHaveLength(3);
  });

  test.skipIf(!hasTerminal)("and wait show a progress bar on a terminal", async () => {
    const home = await Home.withServer();
    home.write("a", "");
    const mapping = onTerminal(home, `snug map -c '${untilFile("{}")}' ::: a b`);
    await expect.poll(() => mapping.output.stdout).toMatch(/█+░+ 1\/2/);
    const waiting = onTerminal(home, "snug wait b1");
    await expect.poll(() => waiting.output.stdout).toMatch(/█+░+ 1\/2/);
    home.write("b", "");
    for (const { done } of [mapping, waiting]) {
      expect(await done).toMatchObject({
        status: 0,
        stdout: expect.stringContaining("2 succeeded"),
      });
    }
  });
});
