/** Ctrl-Z, typed at an interactive bash on a real terminal, which `script` provides. */
import { existsSync, readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { appears, killServer, linesOf, until } from "../server/support.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";

const CTRL_Z = "\x1a";
/** Under the watchdog a freeze is a SIGSTOP, so /proc shows the same as it does without snug. */
const WATCHDOG = "--limits=watchdog";
/** A shell that is stopped as it forks may show as waiting for its child, so this one never forks. */
const WORK = "exec 3<> gate; echo $$ > pid.new; mv pid.new pid; read word <&3; echo got $word";

async function typedAtBash(line: string) {
  const home = await Home.withServer(WATCHDOG);
  home.write("work", WORK);
  await home.shell("mkfifo keys gate");
  const bash = "exec script -qec 'bash --norc --noediting -i' /dev/null <>keys";
  const { child, output } = home.start("bash", ["-c", bash]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const type = (keys: string) => void home.write("keys", keys);
  const shows = (text: RegExp) => expect.poll(() => output.stdout).toMatch(text);
  const stateIs = (state: string) =>
    expect
      .poll(
        () => /\) (\S) /.exec(readFileSync(`/proc/${linesOf(home, "pid")[0]}/stat`, "utf8"))![1],
      )
      .toBe(state);
  const suspend = async () => {
    output.stdout = "";
    type(CTRL_Z);
    await shows(/Stopped/);
    await stateIs("T");
  };
  type(`${line}\n`);
  await appears(home, "pid");
  return { home, child, type, shows, stateIs, suspend };
}

describe.runIf(needProgram("script", "bsdutils"))("Ctrl-Z", () => {
  test.each([
    "sh work",
    "snug run -- sh work",
    "snug run -- sh work | cat",
    "snug run --tty -- sh work",
    "snug map -- sh work ::: a",
  ])("stops %s until fg or bg", async (line) => {
    const { home, type, shows, stateIs, suspend } = await typedAtBash(line);
    await suspend();
    type("echo status $?\n");
    await shows(/status 148/);
    type("fg\n");
    await stateIs("S");
    await suspend();
    type("bg\n");
    await stateIs("S");
    home.write("gate", "through\n");
    type("wait %1; echo status $?\n");
    await shows(/got through[^]*status 0/);
  });

  test("lasts across a restart, and ends when the client is killed", async () => {
    const { home, type, stateIs, suspend } = await typedAtBash("snug run -- sh work");
    await suspend();
    await killServer(home);
    await home.startServer(WATCHDOG);
    expect(await home.ok(["why", "1"])).toContain("its client is stopped");
    type("kill -KILL %1\n");
    await stateIs("S");
  });

  test("ends when the terminal closes", async () => {
    const { child, stateIs, suspend } = await typedAtBash("snug run -- sh work");
    await suspend();
    child.kill("SIGKILL");
    await stateIs("S");
  });

  test("does not end a pause by snug pause", async () => {
    const { home, type, shows, suspend } = await typedAtBash("snug run -- sh work");
    await suspend();
    expect((await home.json("pause", "1")).changed).toBe(1);
    type("fg\n");
    await shows(/run 1 is paused by hand/);
    expect((await home.show(1)).attempts[0].pauses).toMatchObject({ count: 1, is_paused: true });
  });

  test("holds a run that waits", async () => {
    const { home, type, shows } = await typedAtBash(
      "snug submit --cpus=2 -- sh work; snug run -- touch began",
    );
    await shows(/run 2 is waiting/);
    type(CTRL_Z);
    await shows(/Stopped/);
    home.write("gate", "through\n");
    await home.ended(1);
    expect(await home.show(2)).toMatchObject({ blocked_by: "hold" });
    expect(existsSync(home.path("began"))).toBe(false);
    type("fg\n");
    await appears(home, "began");
  });

  test("under --tty is left to a command that handles it", async () => {
    const handles = `trap "echo caught it" TSTP; touch pid; ${until("go")}; echo the end`;
    const { home, type, shows } = await typedAtBash(`snug run --tty -c '${handles}'`);
    type(CTRL_Z);
    await shows(/\^Zcaught it/);
    home.write("go", "");
    expect((await home.ended(1)).attempts[0].pauses).toBeNull();
  });
});
