import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/command-table.js";
import { VERSION } from "../../src/core/version.js";
import { Home, SNUG } from "../support/home.js";
import { refusal } from "./support.js";

describe("help", () => {
  test("fits one screen and names every command", async () => {
    const home = new Home();
    const lines = (await home.ok(["--help"])).trimEnd().split("\n");
    expect(lines.length).toBeLessThan(24);
    expect(lines.filter((line) => line.length > 80)).toEqual([]);
    for (const { name } of COMMANDS) expect(lines.join(" ").split(/[ ,]+/)).toContain(name);
    expect(await home.ok(["--version"])).toBe(`${VERSION}\n`);
  });

  test("of each command has an example, and starts no server", async () => {
    const home = new Home();
    const nested = ["server start", "server stop", "server status", "config show"];
    for (const name of [...COMMANDS.map((entry) => entry.name), ...nested]) {
      expect(await home.ok([...name.split(" "), "--help"])).toMatch(/Examples?:\n.*snug /);
    }
    expect(await home.ok(["help", "run"])).toContain("--memory <REQ>");
    expect(existsSync(home.env.SNUG_HOME!)).toBe(false);
  });
});

test("the options of run, submit and map are grouped, with the common ones first", async () => {
  for (const name of ["run", "submit", "map"]) {
    const [, common, ...rest] = (await new Home().ok([name, "--help"])).split(/^[A-Z][a-z ]+:$/m);
    expect(common).toMatch(/--memory <REQ>[^]*--timeout/);
    expect(common).not.toMatch(/--partition|--oom-pattern|--scratch/);
    expect(rest.find((group) => group.includes("--partition"))).not.toContain("--scratch");
  }
});

describe("bad input", () => {
  test.each([
    ["sumbit -- true", 2, "did you mean submit?"],
    ["status", 2, "use snug ls"],
    ["kill 3", 2, "use snug cancel"],
    ["tail -f 3", 2, "use snug logs -f"],
    ["-l", 2, "use snug ls"],
    ["sh build.sh", 2, "use snug run -- sh"],
    ["sqeue", 2, "did you mean ls?"],
    ["frobnicate", 2, "see snug --help"],
    ["logs --tail all", 2, "--tail all: "],
    ["wait 1 --timeout soon", 2, "--timeout soon: give a duration"],
    ["wait 1-999999", 2, "over 100000 ids"],
    ["server strat", 2, "did you mean start?"],
    ["submit --memroy 1G -- true", 2, "did you mean --memory?"],
    ["submit --memory 4 -- true", 2, "--memory 4: give a unit"],
    ["run --memory 4 -- true", 125, "--memory 4: give a unit"],
    ["run --nonsense -- true", 125, "see snug run --help"],
    ["map --cpus 0 -- echo ::: a", 255, "--cpus 0: "],
    ["map -- echo ::::: a", 255, "is no separator"],
    ["submit", 2, "no command"],
    ["submit -c echo hi", 2, "quote all of it"],
    ["submit --timeout soon -- true", 2, "--timeout soon: give a duration"],
    ["submit --env A -- true", 2, "--env A: give NAME=VALUE"],
    ["submit --cwd nowhere -- true", 2, "nowhere: no such file or directory"],
    ["submit --input nothing -- true", 2, "nothing: no such file or directory"],
    ["submit --stdin nothing -- true", 2, "nothing: no such file or directory"],
    ["show x", 2, "give a run id such as 57"],
    ["wait", 2, "or --all"],
    ["cancel 1 --all", 2, "not both"],
    ["ls --state runing", 2, "did you mean running?"],
    ["server start --memory 4", 2, "--memory 4: give a unit"],
  ])("snug %s exits %i in one line, and starts nothing", async (line, status, words) => {
    const home = new Home();
    expect(refusal(await home.snug(line.split(" ")), status)).toContain(words);
    expect(existsSync(home.env.SNUG_HOME!)).toBe(false);
  });

  test("in snug.toml is named by file and line", async () => {
    const home = new Home();
    const file = home.write("snug.toml", "[defaults]\nretrys = 2\n");
    expect(refusal(await home.snug(["submit", "true"]))).toBe(
      `snug: ${file}:2: unknown key "retrys"; did you mean retries?\n`,
    );
  });

  test("that is not UTF-8 is refused by name, never altered", async () => {
    const home = new Home();
    const cases = [
      [String.raw`snug submit -- ls $'caf\xe9'`, 2, 'argument "caf'],
      [String.raw`OLD=$'caf\xe9' snug submit -- ls`, 2, "variable OLD"],
      [String.raw`env $'CAF\xe9=1' node ${SNUG} submit -- ls`, 2, "variable CAF"],
      [String.raw`mkdir $'caf\xe9'; cd $'caf\xe9'; snug submit -- ls`, 2, "current folder"],
      [String.raw`printf 'a\ncaf\xe9\n' | snug map -- echo`, 255, "stdin:2:"],
    ] as const;
    for (const [text, status, name] of cases) {
      expect(refusal(await home.shell(text), status)).toMatch(new RegExp(`${name}.*not UTF-8`));
    }
  });

  test("past the system's limit on arguments gets a clear error", async () => {
    const home = new Home();
    const long = "x".repeat(128 * 1024);
    home.write("snug.toml", `[jobs.long]\ncommand = ["echo", "${long}"]`);
    expect(refusal(await home.snug(["run", "long"]), 125)).toMatch(/argument "x+…" is too long/);
    const mapped = await home.snug(["map", "echo"], { input: `short\n${long}\n` });
    expect(refusal(mapped, 255)).toMatch(/value 2: .* too long/);
    expect(existsSync(home.env.SNUG_HOME!)).toBe(false);
  });

  test("such as a remote server is refused", async () => {
    const result = await new Home().snug(["ls"], { env: { SNUG_SERVER: "elsewhere" } });
    expect(refusal(result)).toContain("SNUG_SERVER");
  });
});
