/** Runs that are typed at a real terminal, which `script` provides. */
import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { needProgram } from "../support/needs.js";
import { users, type UserHome } from "../support/users.js";
import { served, stdoutOf } from "./support.js";

const hasTools = needProgram("script", "bsdutils") && needProgram("/usr/bin/python3", "python3");

const AWAIT = 'await() { until [ -e "$1" ]; do sleep 0.05; done; }';
const LINES = "sh -c 'seq 4; until [ -e closed ]; do sleep 0.05; done; seq 5 10' sh";
const ALL_LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

/** Runs `text` in bash on a terminal. What is written to the pipe `keys` is typed there. */
function onTerminal(home: UserHome, text: string) {
  home.write("typed", `${AWAIT}\nstty rows 30 cols 100\n${text}\n`);
  return home.start("bash", ["-c", "mkfifo keys; exec script -qec 'bash typed' /dev/null <>keys"]);
}

function type(home: UserHome, keys: string, after: string) {
  return stdoutOf(home, `${AWAIT}; await ${after}; printf '${keys}' > keys`);
}

/** Closes the terminal while a call that runs `LINES` is halfway. */
async function hangUpOn(home: UserHome, call: string) {
  const { child } = onTerminal(home, `echo $$ > shell; ${call} &\nwait`);
  await expect.poll(async () => (await home.json("ls"))[0]?.state).toBe("running");
  child.kill("SIGKILL");
  await stdoutOf(home, "while ps -o stat= $(cat shell) | grep -v Z; do sleep 0.05; done");
  home.write("closed", "");
}

function textOf(home: UserHome, name: string) {
  return existsSync(home.path(name)) ? readFileSync(home.path(name), "utf8") : "";
}

describe.runIf(hasTools).each(users())("as %s", (user) => {
  test("Python's output is live, and is kept when it is killed", async () => {
    const home = await served(user);
    home.write("train.py", "import time\nprint('epoch 1')\ntime.sleep(99)\n");
    const { output, done } = onTerminal(home, "snug run -- python3 train.py");
    await expect.poll(() => output.stdout).toContain("epoch 1");
    await home.ok(["cancel", "1"]);
    await done;
    expect(await home.ok(["logs", "1"])).toBe("epoch 1\n");
    const own = "PYTHONUNBUFFERED= snug run -c 'echo \"[$PYTHONUNBUFFERED]\"'";
    expect(await stdoutOf(home, own)).toBe("[]\n");
  });

  test("--tty gives a terminal with input and resizing, and puts this one back", async () => {
    const home = await served(user);
    home.write(
      "ask",
      `test -t 0 -a -t 1 -a -t 2 && stty size; touch asked; read -r name </dev/tty; echo "hi $name"
       trap 'stty size; exit 3' WINCH; touch waiting; while :; do sleep 0.05; done`,
    );
    const { done } = onTerminal(
      home,
      `before=$(stty -g); (await waiting; stty -F /dev/tty cols 60) &
       snug run -q --tty -- sh ask; echo "status $?"; [ "$(stty -g)" = "$before" ] && echo restored`,
    );
    await type(home, "Ada\\r", "asked");
    expect((await done).stdout).toMatch(
      /^30 100\r\nAda\r\nhi Ada\r\n30 60\r\n(snug: .*\r\n)status 3\r\nrestored\r\n$/,
    );
  });

  test("under --tty, Ctrl-C is the command's to handle", async () => {
    const home = await served(user);
    const text = `snug run -q --tty -c 'trap "echo caught; exit 0" INT; touch ready; sleep 99'`;
    const { done } = onTerminal(home, text);
    await type(home, "\\003", "ready");
    expect(await done).toMatchObject({ status: 0, stdout: "^Ccaught\r\n" });
  });

  test("under --tty, piped data arrives untouched, and keys still do", async () => {
    const home = await served(user);
    const text = "od -An -c; touch asked; read -r key </dev/tty; echo got $key";
    const { done } = onTerminal(home, `printf 'a\\003\\rb' | snug run -q --tty -c '${text}'`);
    await type(home, "k\\r", "asked");
    expect((await done).stdout).toBe("   a 003  \\r   b\r\nk\r\ngot k\r\n");
    expect(await stdoutOf(home, "snug run --tty -c 'test -t 0 && cat && echo end'")).toBe(
      "end\r\n",
    );
  });

  test("--tty is refused where it cannot work", async () => {
    const home = await served(user, "--launcher", "node");
    expect((await home.shell("snug run --tty -- true")).stderr).toContain("needs the C keeper");
    expect((await home.shell("snug run --tty --detach -- true")).stderr).toContain("--detach");
  });

  test("a run whose output went to the terminal goes on without it", async () => {
    const home = await served(user);
    await hangUpOn(home, `snug run -- ${LINES}`);
    expect((await home.ended(1)).state).toBe("succeeded");
    expect(await home.ok(["logs", "1"])).toBe(ALL_LINES);
  });

  test.each([
    `nohup snug run -- ${LINES} > out`,
    `snug run -- ${LINES} > out`,
    `nohup snug run -- ${LINES} | nohup cat > out`,
    `nohup snug map -- ${LINES} ::: a > out`,
  ])("output goes on after the terminal closes: %s", async (call) => {
    const home = await served(user);
    await hangUpOn(home, call);
    await expect.poll(() => textOf(home, "out")).toContain(ALL_LINES);
  });
});
