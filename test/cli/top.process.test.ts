/** `snug top`, in tmux. */
import { readFileSync } from "node:fs";
import stringWidth from "string-width";
import { describe, expect, it, onTestFinished } from "vitest";
import { Fleet } from "../support/fleet.js";
import { helloOf } from "../support/hello.js";
import { hogPath } from "../support/hog.js";
import { Home, SNUG } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { scripted } from "../support/scripted-worker.js";
import { Tmux } from "../support/tmux.js";
import { contentOf, isAlive, untilFile } from "./support.js";

const SMALL = ["--memory", "64M", "--cpus", "1"];
/** tmux's record of the alternate screen, the cursor and wrapping. */
const MODES = "#{alternate_on} #{cursor_flag} #{wrap_flag}";

function terminalOf(home: Home, { columns = 120, rows = 30, env = {} } = {}) {
  const tmux = new Tmux(home.root, { ...home.env, ...env }, { columns, rows, cwd: home.dir });
  onTestFinished(() => tmux.close());
  const shows = (text: string | RegExp) => expect.poll(() => tmux.screen()).toMatch(text);
  return Object.assign(tmux, { shows });
}

async function topOf(home: Home, options: Parameters<typeof terminalOf>[1] = {}) {
  const top = terminalOf(home, options);
  top.type("snug top");
  await top.shows("q quit");
  return top;
}

/** On two CPUs: runs 1 and 2 run until their files exist, and run 3 and the batch b1 wait. */
async function busyHome() {
  const home = await Home.withServer();
  await home.submit(...SMALL, "--job", "first", "-c", untilFile("one"));
  await home.submit(...SMALL, "--job", "second", "--", hogPath(), "30", "90000");
  // A later start would cost the single runs their turn.
  await home.until(2, "running");
  await home.submit(...SMALL, "--job", "third", "--", "sleep", "90");
  await home.ok(["map", "--detach", ...SMALL, "--job", "many", "--", "sleep", ":::", "91", "92"]);
  return home;
}

it("prints one frame for a pipe, and its data as JSON", async () => {
  const home = await busyHome();
  await home.poll(() => home.ok(["top"])).toMatch(/^ {2}2 .* 3\d MB of 64 MB .* of 1 +second /m);
  const frame = await home.ok(["top", "--once"]);
  expect(frame).toMatch(/^snug {2}2 running, 3 waiting, 1 worker\n/);
  expect(frame).toMatch(/2 granted of 2 .* used, 128 MB granted of 2 GB$/m);
  expect(frame).toMatch(/^ {2}b1 +·{10} +0 of 2 .* many /m);
  expect(frame).toMatch(/^ {2}3 +1 .* third +sleep 90 +needs 1 CPU/m);
  expect(frame).toMatch(/^ {2}b1 +2 .* many +sleep 91 +\w/m);
  expect(frame).not.toContain("\x1b");

  expect(await home.json("top")).toMatchObject({
    paused: false,
    counts: { running: 2, waiting: 3 },
    workers: [{ cpus: 2 }],
    running: [{ id: 1 }, { id: 2 }],
    batches: [{ id: "b1" }],
    waiting: [{ run: { id: 3 }, why: { state: "waiting" } }, { count: 2 }],
    has_more: { running: false, batches: false, waiting: false },
  });
});

it("counts a frozen run's CPUs as free, as workers and the server's status do", async () => {
  const home = await busyHome();
  await home.ok(["cancel", "3", "b1"]);
  await home.ok(["pause", "2"]);
  expect(await home.ok(["top"])).toMatch(/1 granted of 2 .* used, 128 MB granted of 2 GB$/m);
  expect(await home.json("workers")).toMatchObject([{ granted_cpus: 1, free_cpus: 1 }]);
  expect(await home.ok(["server", "status"])).toMatch(/^free +1 CPU/m);
});

describe.runIf(needProgram("tmux", "tmux"))("on a terminal", () => {
  it("pauses, resumes and changes the priority of the chosen row", async () => {
    const home = await busyHome();
    const top = await topOf(home);
    top.press("p");
    await top.shows("choose a run or a batch");

    top.press("Down", "Tab", "Tab", "+", "+", "+", "-");
    await top.shows("── run 3 · priority 2");
    top.press("Down", "p");
    await top.shows(/^ {2}b1 .* 0 of 2 .* paused/m);
    expect(await home.show(5)).toMatchObject({ paused_by_hand: true, priority: 0 });

    top.press("Home", "Down", "Down", "p");
    await top.shows("── run 2 · paused by hand");
    expect(await home.show(2)).toMatchObject({ paused_by_hand: true });
    expect(await home.show(1)).toMatchObject({ paused_by_hand: false });
    top.press("r");
    await top.shows("── run 2 · running");
  });

  it("cancels the run that was chosen, however the rows move, and only on y", async () => {
    const home = await busyHome();
    const top = await topOf(home);
    top.press("Down", "Down", "c", "n");
    await top.shows("nothing was cancelled");
    top.call("set-buffer", "cy", ";", "paste-buffer", "-p");

    top.press("Tab", "Tab", "c");
    await top.shows("cancel run 3? y/n  sleep 90");
    home.write("one", "");
    // Run 3 leaves the waiting list, where the batch takes its place.
    await top.shows(/^RUNNING[^]*^› 3 [^]*^BATCH[^]*cancel run 3\? y\/n/m);
    top.press("y");
    await top.shows(/^› 3 .*cancelled/m);
    expect((await home.json("ls")).map(({ state }) => state)).toEqual([
      "succeeded",
      "running",
      "cancelled",
      expect.stringMatching(/running|waiting/),
      "waiting",
    ]);

    top.press("Tab", "c");
    await top.shows("cancel batch b1? y/n");
    top.press("y");
    await top.shows(/^› b1 .* 2 of 2 .* ended/m);
    expect((await home.show(2)).state).toBe("running");
  });

  it("follows output, and keeps what users wrote as text", async () => {
    const home = await Home.withServer();
    home.write(
      "talk",
      String.raw`seq -f 'line %g' 100
      printf '\033]2;taken\007\033[2J\033[31mred\033[0m \016\na\tb\n'
      for n in 10 50 100; do printf '\r%s%% done' $n; done; echo
      echo trouble >&2; ${untilFile("go")}; echo 日本語のおわり; exit 3`,
    );
    await home.submit("--job", "日本語", "--", "sh", "talk", "\x1b]2;taken\x07");
    await home.until(1, "running");
    const top = await topOf(home, { rows: 20 });
    await top.shows(String.raw`sh talk '\x1b]2;taken\x07'`);

    top.press("Down", "Enter");
    await top.shows("line 100\nred \\x0e\na       b\n100% done\n");
    top.press("Home", "PageDown");
    await top.shows(/stderr 8 B *\nline 17\n/);
    top.press("PageUp");
    await top.shows(/stderr 8 B *\nline 1\n/);
    home.write("go", "");
    await top.shows("run 1  failed (3)");
    expect(top.screen()).toContain("\nline 1\n");
    top.press("End");
    await top.shows("100% done\n日本語のおわり\n");
    top.press("Tab");
    await top.shows(/\[stderr 8 B\]\ntrouble\n/);
    top.press("q");
    await top.shows(/^› 1 .*failed/m);
    expect(top.ask("#{pane_title}")).not.toContain("taken");
  });

  it("follows a resize, and writes only the lines that change", async () => {
    const home = await busyHome();
    await home.submit(...SMALL, "--", "echo", `${"語🙂".repeat(5000)}終`);
    const top = await topOf(home, { env: { NO_COLOR: "1" } });
    top.press("End");
    for (const [columns, rows] of [
      [60, 15],
      [200, 15],
      [5, 3],
      [80, 40],
    ]) {
      top.resize(columns, rows);
      if (columns < 60) continue;
      await top.shows(new RegExp(`^(?=.{${columns - 1}}$)── run 6 .*─$[^]*q quit$`, "m"));
      const lines = top.screen().trimEnd().split("\n");
      expect(lines).toHaveLength(rows);
      expect(lines.filter((line) => stringWidth(line) >= columns)).toEqual([]);
      expect(lines.join("\n")).toMatch(/^WORKER[^]*^RUNNING[^]*^BATCH[^]*^› 6 .*終/m);
    }

    top.call("pipe-pane", `cat > ${home.path("written")}`);
    await home.poll(() => contentOf(home, "written").split("sleep 90").length).toBeGreaterThan(2);
    // eslint-disable-next-line no-control-regex
    expect(contentOf(home, "written")).not.toMatch(/q quit|BATCH|\x1b\[[\d;]*[Jm]|\x1b\[2K/);
  });

  it("gives the terminal back however it ends or stops", async () => {
    const home = await Home.withServer();
    home.write("crash.cjs", `process.on("SIGUSR2", () => { throw new Error("planted"); });`);
    const top = terminalOf(home);
    const shell = top.ask("#{pane_pid}");
    const pid = () => Number(readFileSync(`/proc/${shell}/task/${shell}/children`, "utf8"));
    const report = 'echo "status $?"; stty -g > after';
    const start = async (line = `node -r ./crash.cjs ${SNUG} top`) => {
      top.type(`clear; ${line}; ${report}`);
      await top.shows("nothing runs or waits");
      expect(top.ask(MODES)).toBe("1 0 0");
    };
    const isBack = async (status: number) => {
      await top.shows(`status ${status}\n`);
      await home.poll(() => contentOf(home, "after")).toBe(contentOf(home, "before"));
      home.write("after", "");
      expect(top.ask(MODES)).toBe("0 1 1");
    };
    top.type("stty -g > before");

    await start();
    top.press("q");
    await isBack(0);
    await start();
    process.kill(pid(), "SIGTERM");
    await isBack(143);
    await start();
    process.kill(pid(), "SIGUSR2");
    await isBack(1);
    await top.shows("Error: planted");

    await start();
    top.press("C-z");
    await isBack(148);
    top.resize(70, 12);
    await start("fg");
    await top.shows(/^(.*\n){11}.*q quit\n$/);
    const suspended = pid();
    process.kill(suspended, "SIGTSTP");
    await isBack(148);
    top.type("kill %1");
    await home.poll(() => isAlive(suspended)).toBe(false);

    await start();
    top.press("C-c");
    // After a Ctrl-C, bash drops the rest of the line.
    await top.shows(/^\$ ?$/m);
    top.type(report);
    await isBack(130);

    await start();
    const last = pid();
    // tmux would give a lone word to the user's login shell, which may be nologin.
    top.call("respawn-pane", "-k", "cat", "-");
    await home.poll(() => isAlive(last)).toBe(false);
  });

  it("says when the server is away, does not start it, and recovers", async () => {
    const home = await Home.withServer();
    await home.submit(...SMALL, "--", "sleep", "90");
    const top = await topOf(home);
    await home.ok(["server", "stop"]);
    await top.shows("the server is away");
    top.press("Down", "c", "y");
    await top.shows("nothing can be done until the server answers");
    expect((await home.snug(["server", "status"])).status).not.toBe(0);

    await home.startServer();
    await home.ok(["pause"]);
    await top.shows(/^snug {2}1 running.* the server is paused/);
    expect((await home.show(1)).state).toBe("running");
  });

  it.each(["stopped", "frozen"])("keeps no key for a server that has just been %s", async (how) => {
    const home = await Home.withServer();
    await home.submit(...SMALL, "--", "sleep", "90");
    const { pid } = JSON.parse(await home.ok(["server", "status", "--json"]));
    const top = await topOf(home);
    top.press("Down", "c");
    await top.shows("cancel run 1?");
    if (how === "stopped") await home.ok(["server", "stop"]);
    else process.kill(pid, "SIGSTOP");
    try {
      top.press("y", "p");
      await top.shows("nothing can be done until the server answers");
      await top.shows(/^the server /);
    } finally {
      if (how === "stopped") await home.startServer();
      else process.kill(pid, "SIGCONT");
    }

    await top.shows(/^snug {2}1 running/);
    top.press("r");
    await top.shows(/resumed already|was not resumed/);
    expect(await home.show(1)).toMatchObject({ state: "running", paused_by_hand: false });
  });

  it("keeps the command on a narrow screen, and a title over each column", async () => {
    const home = await Home.withServer("--cpus", "4");
    const values = [":::", ..."123456"];
    await home.ok([
      "map",
      "--detach",
      ...SMALL,
      "--job",
      "a-job-with-a-long-name",
      "sleep",
      "90",
      ...values,
    ]);
    await home.until(4, "running");
    const top = await topOf(home, { columns: 40, rows: 12 });
    await top.shows(/^RUNNING +TIME +COMMAND +1-\d of 4\n {2}1 +\d+s +sleep 90 1\n/m);
    expect(top.screen()).toMatch(/^BATCH +ENDED .*JOB\n {2}b1 .* a-j.*name$/m);
    expect(top.screen()).toMatch(/^WAITING .*COMMAND +WHY\n {2}b1 .* sleep 90 5 +needs/m);
    expect(top.screen()).not.toContain("……");
  });

  it("shows a large fleet to a token that may only read", async () => {
    const fleet = await Fleet.start("--lease", "10m");
    // A stop would wait for these workers, which are only acted, to end their attempts.
    onTestFinished(() => fleet.killServer());
    const room = { cpus: 10, memoryMib: 1024 };
    await Promise.all(
      Array.from({ length: 200 }, (_, index) => scripted(fleet, helloOf(`w${index}`, room))),
    );
    const commands = Array.from({ length: 2500 }, (_, index) => ({ argv: ["echo", `${index}`] }));
    await fleet.submit("", {}, { commands });
    const { token } = await fleet.client.createToken({ role: "read" });
    const env = { SNUG_SERVER: fleet.url, SNUG_TOKEN: token };
    const top = await topOf(fleet.home, { columns: 80, rows: 15, env });
    await top.shows(/^snug {2}2000 running, 500 waiting, 201 workers\n.* of 201\n[^]* of 2000\n/);

    // The rows past the first hundred are fetched as the choice comes near them.
    top.press("Down");
    await top.shows(/ 1-4 of 2000\n› 1 /);
    // A page is what the list shows, so that no row is passed over unseen.
    top.press("PageDown", "PageDown", "PageUp");
    await top.shows(/^› 5 /m);
    top.press(...Array(23).fill("PageDown"), "Down", "Down", "Down");
    await top.shows(/^› 100 .*\n {2}101 /m);
    expect(top.screen()).not.toContain("cancel");
    top.press("c");
    await top.shows("this token may only read");
    top.press("Enter");
    await top.shows("nothing has been written to stdout");
  });
});
