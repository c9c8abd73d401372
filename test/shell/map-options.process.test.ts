/** What `map`'s options do over time, or otherwise than GNU parallel's, which other tests compare. */
import { describe, expect, onTestFinished, test } from "vitest";
import {
  contentOf,
  fileAppears,
  hasTerminal,
  killedOnce,
  onTerminal,
  SMALL_SHARES,
  untilFile,
} from "../cli/support.js";
import { commandOf } from "../../src/wording/run.js";
import { clientOf } from "../server/support.js";
import { Home } from "../support/home.js";

describe("{%}", () => {
  test("is the lowest that is free in its own batch, across a restart", async () => {
    const home = await Home.withServer("--cpus", "8");
    const text = `echo {%} >{}.new; mv {}.new {}.slot; ${untilFile("{}.go")}`;
    const slotOf = async (value: string) => {
      await fileAppears(home, `${value}.slot`);
      return Number(contentOf(home, `${value}.slot`));
    };
    await home.ok(["map", "--detach", "-j3", "-c", text, ":::", ..."abcde"]);
    await home.ok(["map", "--detach", "--job", "other", "-c", text, ":::", "x"]);
    expect(await Promise.all([..."abcx"].map(slotOf))).toEqual([1, 2, 3, 1]);
    await home.ok(["server", "stop"]);
    await home.startServer("--cpus", "8");
    home.write("b.go", "");
    expect(await slotOf("d")).toBe(2);
    home.write("a.go", "");
    expect(await slotOf("e")).toBe(1);
    expect(await home.show(4)).toMatchObject({ attempts: [{ slot: 2 }] });
  });

  test("is never shared by short runs, which start ahead of their commit", async () => {
    const home = await Home.withServer("--cpus", "4");
    const { status, stdout } = await home.shell(
      "seq 300 | snug map -j3 -c 'mkdir {%} && rmdir {%} && echo {%}'",
    );
    expect(status).toBe(0);
    expect([...new Set(stdout.trim().split("\n"))].sort()).toEqual(["1", "2", "3"]);
  });
});

describe("--line-buffer", () => {
  const halves = `printf '{}1\\n{}'; touch {}.began; ${untilFile("{}.go")}; echo 2; ${untilFile("{}.end")}`;

  test("shows whole lines as they come, across a restart", async () => {
    const home = await Home.withServer("--cpus", "4");
    const { output, done } = home.startSnug([
      "map",
      "--line-buffer",
      "-c",
      halves,
      ":::",
      "a",
      "b",
    ]);
    await expect.poll(() => output.stdout).toBeOneOf(["a1\nb1\n", "b1\na1\n"]);
    await home.ok(["server", "stop"]);
    await home.startServer("--cpus", "4");
    home.write("b.go", "");
    await expect.poll(() => output.stdout.slice(6)).toBe("b2\n");
    for (const name of ["a.go", "a.end", "b.end"]) home.write(name, "");
    expect((await done).stdout.slice(6)).toBe("b2\na2\n");
  });

  test("with -k shows the run whose turn it is", async () => {
    const home = await Home.withServer("--cpus", "4");
    const { output, done } = home.startSnug(["map", "-k", "--lb", "-c", halves, ":::", "a", "b"]);
    await fileAppears(home, "b.began");
    home.write("a.go", "");
    await expect.poll(() => output.stdout).toBe("a1\na2\n");
    home.write("a.end", "");
    await expect.poll(() => output.stdout).toBe("a1\na2\nb1\n");
    for (const name of ["b.go", "b.end"]) home.write(name, "");
    expect((await done).stdout).toBe("a1\na2\nb1\nb2\n");
  });

  test("says that a killed attempt's lines have been shown", async () => {
    const home = await Home.withServer(...SMALL_SHARES);
    const options = killedOnce(`printf half; ${untilFile("go")}`);
    const { output, done } = home.start("bash", [
      "-c",
      `snug map -q --tag --lb ${options.replace("fi'", "fi # {}'")} ::: a`,
    ]);
    await expect.poll(() => output.stdout).toBe("a\tout 1\n");
    home.write("go", "");
    const { status, stdout, stderr } = await done;
    expect({ status, stdout }).toEqual({ status: 0, stdout: "a\tout 1\na\thalf\na\tout 2\n" });
    expect(stderr).toMatch(
      /err 1\n(.*\n)?snug: run 1, attempt 1, ran out of memory.*shown already.*\na\terr 2\n/,
    );
  });
});

describe("--tag", () => {
  test("leaves CRLF whole", async () => {
    const home = await Home.withServer();
    expect(await home.ok(["map", "--tag", "printf", "%s\\r\\nx\\r\\n", ":::", "a"])).toBe(
      "a\ta\r\na\tx\r\n",
    );
  });

  test.skipIf(!hasTerminal)("spells out what a terminal would obey", async () => {
    const home = await Home.withServer();
    home.write("values", "\x1b[2J\n");
    const { done } = onTerminal(home, "snug map -q --tag echo {#} :::: values");
    expect((await done).stdout).toBe("\\x1b[2J\t1\r\n");
  });
});

describe("--colsep and --header", () => {
  const dryRun = (input: string | Buffer, text = "echo {name} {n} ${name}") =>
    new Home().snug(["map", "--dry-run", "-C", ",", "--header", ":", "-c", text], { input });

  test("read a table as a spreadsheet saves it", async () => {
    const table = "\uFEFF\r\n,\r\nname, n\r\na b,1\r\n,\r\n\r\nc , 2 \r\n , \r\n";
    for (const input of [table, Buffer.from(table, "utf16le")]) {
      expect(await dryRun(input)).toMatchObject({
        stdout: "echo 'a b' 1 ${name}\necho c 2 ${name}\n",
        stderr: "",
      });
    }
  });

  test.each([
    ["name;n\na;1\n", "--colsep , does not split its first row"],
    ['name,n\n"a,b",1\n', 'the quotes of "a are kept'],
    ["name,n\na,1,\nb,2,5\n", '"b 2 5" has more columns than the header has names'],
    ["Name,n\na,1\n", "{name} names no column, so it stays text; the header gives {Name} {n}"],
    ["Samples,\nname,n\na,1\n", "a later row has name, so remove any lines above the header"],
  ])("point out a likely slip in %j", async (input, notice) => {
    expect((await dryRun(input)).stderr).toContain(notice);
  });
});

describe("braces that stay text", () => {
  const notices = async (...args: string[]) => {
    const options = { input: "name,dir\na,b\n" };
    const words = ["map", "--dry-run", "-C", ",", "--header", ":", ...args];
    return (await new Home().snug(words, options)).stderr;
  };

  test.each([
    [["-c", "echo {name} | awk '{print}'"]],
    [["-c", "echo {} | awk '{print}'"]],
    [["-q", "awk", "{print}"]],
    [["--env", 'JSON={"a":1}', "true"]],
  ])("pass without a word in %j", async (args) => {
    expect(await notices(...args)).toBe("");
  });

  test.each([
    [["-c", "awk '{print}' {dir} {nmae/.}"], "{nmae/.} names no column"],
    [["-q", "echo", "{Name}"], "{Name} names no column"],
    [["echo", "{sample}"], "{sample} names no column"],
    [["--cwd", "{dri}", "echo", "{name}"], "{dri} names no column"],
    [["--env", "G={%}", "--env", "H=1", "true"], "--env G: {%} stays text there; set it in"],
  ])("are pointed out in %j", async (args, notice) => {
    expect(await notices(...args)).toContain(notice);
  });
});

describe("--joblog", () => {
  test("resumes from a log that an editor saved or a kill cut short", async () => {
    const home = await Home.withServer();
    home.write("log", "\uFEFFSeq\tHost\r\n\r\n1\t:\t1.0\t 0.1\t0\t2\t0\t0\techo a\r\n2\t:\t1.");
    const args = ["map", "--resume", "--joblog", "log", "echo", ":::", "a", "b"];
    expect(await home.ok(args.toSpliced(1, 0, "--dry-run"))).toBe("echo b\n");
    expect(await home.ok(args)).toBe("b\n");
    expect(await home.ok(args)).toBe("");
  });

  test("resumes from a log whose commands have been cut off", async () => {
    const home = await Home.withServer();
    home.write("log", "1\t:\t1.0\t 0.1\t0\t2\t0\t0\n2\t:\t1.0\t 0.1\t0\t2\t0\t9\n");
    expect(await home.shell("snug map --resume-failed --joblog log echo ::: a b")).toMatchObject({
      stdout: "b\n",
    });
  });

  test("has no line for a cancelled run, and outlasts a refusal", async () => {
    const home = await Home.withServer();
    await home.shell("seq 5 | snug map --joblog +log -j1 --max-failures 1 false");
    expect((await home.shell("snug map --joblog log --after 99 true ::: a")).status).toBe(255);
    expect(contentOf(home, "log")).toMatch(/^Seq\t.*\n1\t.*\t1\t0\tfalse 1\n$/);
  });
});

describe("a failure that is retried while its map goes on", () => {
  /** Run 1 fails unless `mended` exists, and then lasts until `1.go` does. Run 2 lasts until `2.go` does. */
  async function failedOnce(
    flags: string[],
    output = "echo {}.$SNUG_ATTEMPT",
    server: string[] = [],
  ) {
    const home = await Home.withServer(...server);
    const text = `${output}; [ {} = 2 -o -e mended ] || exit 3; ${untilFile("{}.go")}`;
    const map = home.startSnug(["map", "--joblog", "log", ...flags, "-c", text, ":::", "1", "2"]);
    await expect.poll(() => map.output.stderr).toContain("failed with status 3");
    return { home, ...map };
  }
  const ends = (home: Home) =>
    [...contentOf(home, "log").matchAll(/^1\t.*\t(\d+)\t0\t/gm)].map(([, status]) => status);

  test.each([[[]], [["-k"]], [["--lb"]]])("counts by its last end, with %j", async (flags) => {
    const { home, done } = await failedOnce(flags);
    home.write("mended", "");
    await home.ok(["retry", "1"]);
    home.write("2.go", "");
    await home.until(2, "succeeded");
    home.write("1.go", "");
    const { status, stdout, stderr } = await done;
    expect(stdout.split("\n").sort()).toEqual(["", "1.1", "1.2", "2.1"]);
    expect(stderr).toMatch(/: 2 succeeded in [^;]*\n$/);
    expect(status).toBe(0);
    expect(ends(home)).toEqual(["3", "0"]);
  });

  test("is counted once if it fails again, across a restart", async () => {
    const { home, done } = await failedOnce([]);
    await home.ok(["retry", "1"]);
    await expect.poll(() => ends(home)).toEqual(["3", "3"]);
    await home.ok(["server", "stop"]);
    await home.startServer();
    home.write("2.go", "");
    expect(await done).toMatchObject({ status: 1, stdout: "1.1\n1.2\n2.1\n" });
    expect(ends(home)).toEqual(["3", "3"]);
  });

  test("ends only once for a program that did not ask for retries", async () => {
    const { home, done } = await failedOnce([]);
    const client = clientOf(home);
    onTestFinished(() => client.close());
    const ended: number[] = [];
    for await (const event of client.watch({ batches: [1] })) {
      if (event.event !== "ended" || ended.push(event.run.id) > 1) continue;
      await home.ok(["retry", "1"]);
      await expect.poll(() => ends(home)).toEqual(["3", "3"]);
      home.write("2.go", "");
    }
    expect(ended).toEqual([1, 2]);
    await done;
  });

  test("is not shown twice if the retry is cancelled unstarted", async () => {
    const { home, done } = await failedOnce([]);
    await home.until(2, "running");
    for (const args of [["pause"], ["retry", "1"], ["cancel", "1"]]) await home.ok(args);
    home.write("2.go", "");
    const { stdout, stderr } = await done;
    expect(stdout).toBe("1.1\n2.1\n");
    expect(stderr).toContain("1 succeeded, 1 cancelled in");
  });

  test("says so if the cap on logs has cut its output", async () => {
    const output = "[ $SNUG_ATTEMPT = 1 ] || seq 900000";
    const { home, done } = await failedOnce([], output, ["--log-max", "1M"]);
    await home.until(2, "running");
    for (const name of ["mended", "1.go"]) home.write(name, "");
    await home.ok(["retry", "1"]);
    await home.until(1, "succeeded");
    home.write("2.go", "");
    const { status, stderr } = await done;
    expect(stderr).toMatch(/run 1: .* is no longer stored.*\n.*: 2 succeeded/);
    expect(status).toBe(255);
  });

  test("and what was blocked on it count so for wait too", async () => {
    const home = await Home.withServer();
    await home.submit("-c", "test -e mended");
    await home.submit("--after", "1", "-c", untilFile("2.go"));
    await home.submit("-c", untilFile("3.go"));
    const { output, done } = home.startSnug(["wait", "--json", "1-3"]);
    await expect.poll(() => output.stderr).toContain("run 2 waits on run 1");
    home.write("mended", "");
    await home.ok(["retry", "1"]);
    home.write("3.go", "");
    await home.until(3, "succeeded");
    home.write("2.go", "");
    const { status, stdout } = await done;
    expect(JSON.parse(stdout)).toMatchObject(Array(3).fill({ state: "succeeded" }));
    expect(status).toBe(0);
  });
});

describe("--cwd and --stdin", () => {
  test("take placeholders, which use the value up", async () => {
    const home = await Home.withServer();
    home.write("a/in", "1\n");
    home.write("b c/in", "22\n");
    const flags = ["--cwd", "{}", "--stdin", "{}/in", "--input", "{}/in", "--stdout", "out"];
    const args = [...flags, "--", "wc", "-c", ":::", "a", home.path("b c")];
    const outputs = () => [contentOf(home, "a/out"), contentOf(home, "b c/out")];
    await home.ok(["map", ...args]);
    expect(outputs()).toEqual(["2\n", "3\n"]);
    expect(await home.show(2)).toMatchObject({
      cwd: home.path("b c"),
      stdin_file: home.path("b c/in"),
      input_bytes: 3,
    });
    home.write("a/in", "4444\n");
    await home.shell(await home.ok(["map", "--dry-run", ...args]));
    expect(outputs()).toEqual(["5\n", "3\n"]);
    expect(await home.ok(["map", "--cwd", "{}", "printenv", "PWD", ":::", "a"])).toBe(
      `${home.path("a")}\n`,
    );
  });

  test("tell the runs apart in failure lines, lists and searches", async () => {
    const home = await Home.withServer();
    const client = clientOf(home);
    for (const name of ["a b", "c"]) home.write(`r/${name}/in`, "");
    for (const [flags, shown] of [
      ["--cwd {} -- false", ["(cd 'r/a b' && false)", "(cd r/c && false)"]],
      ["--stdin {}/in -- false", ["false <'r/a b/in'", "false <r/c/in"]],
      ["--cwd {} --stdin {}/in -c 'cat | false'", ["(cd r/c && (cat | false) <in)"]],
    ] as const) {
      const { stderr } = await home.shell(`snug map ${flags} ::: r/*`);
      for (const text of shown) {
        expect(stderr).toContain(` of "${text}" failed`);
        expect(await home.ok(["ls"])).toContain(text);
        expect((await client.searchRuns({ text })).runs.map(commandOf)).toContain(text);
      }
    }
    await home.ok(["pause"]);
    await home.shell("snug map --detach --cwd {} -- true ::: r/c");
    expect(await home.ok(["top"])).toContain("(cd r/c && true)");
    client.close();
  });

  test("are taken as they are where that path exists", async () => {
    const home = await Home.withServer();
    home.write("{}/{1}", "literal\n");
    const text = `snug map --cwd {} --stdin {}/{1} -c 'cat; ls; echo' ::: a`;
    expect((await home.shell(text)).stdout).toBe("literal\n{1}\na\n");
  });

  test.each([
    ["--cwd {//}", "cat in"],
    ["--stdin {}", "cat"],
  ])("%s tells runs apart for --resume, after pruning too", async (flag, command) => {
    const home = await Home.withServer();
    for (const name of "abc") home.write(`${name}/in`, name);
    const map = async (values: string) =>
      (await home.shell(`snug map --resume ${flag} ${command} ::: ${values}`)).stdout;
    expect(await map("a/in")).toBe("a");
    expect(await map("a/in b/in")).toBe("b");
    await home.ok(["gc", "--older-than", "0s"]);
    expect(await home.json("ls")).toEqual([]);
    expect(await map("a/in b/in c/in")).toBe("c");
  });
});

describe("an output that is also an input", () => {
  test.each([
    "run --stdin f --stdout f -- sort",
    "run --stdout f -- sort < f",
    "submit --stdin hard --stderr f -- sort",
    "submit --input f --stdout soft -- sort f",
    "map --stdin {} --stdout {.} -- sort ::: f",
    "map --stdin f --stdout {} -- sort ::: g f",
    "map --stdin {} --stdout {.} -- cat ::: f.gz f",
    "map --input {1} --stdout {2} -- cat {1} ::: f f.gz :::+ g f",
  ])("is refused in snug %s", async (words) => {
    const home = await Home.withServer();
    await home.shell("echo kept | tee f > f.gz; ln f hard; ln -s f soft");
    const { status, stderr } = await home.shell(`snug ${words}`);
    expect(stderr).toMatch(/--std\w+ \S+\/(f|soft) would empty the file of --\w+ \S+\/(f|hard);/);
    expect(status).not.toBe(0);
    expect(await home.json("ls")).toEqual([]);
    expect(contentOf(home, "f")).toBe("kept\n");
  });

  test("may be a device, or what is stored first", async () => {
    const home = await Home.withServer();
    await home.ok(["run", "--stdin", "/dev/null", "--stdout", "/dev/null", "--", "cat"]);
    home.write("f", "b\na\n");
    await home.shell("snug run --stdin - --stdout f -- sort < f");
    expect(contentOf(home, "f")).toBe("a\nb\n");
  });
});
