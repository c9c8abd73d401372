import { describe, expect, test } from "vitest";
import {
  contentOf,
  fileAppears,
  killedOnce,
  refusal,
  SMALL_SHARES,
  untilFile,
} from "../cli/support.js";
import { hogPath } from "../support/hog.js";
import { needProgram } from "../support/needs.js";
import { followPage, helpersOf, outcomes, runsOf, succeed, toolHome } from "./support.js";

describe.skipIf(!needProgram("make", "make"))("make under snug-sh", () => {
  test("learns by target, and runs $(shell) outside the queue", async () => {
    const home = await toolHome();
    home.write(
      "Makefile",
      `WHERE := $(shell echo "run:$$SNUG_RUN")
all: big small
\t@cat big small; echo $(WHERE) $(shell echo "in-recipe:$$SNUG_RUN")
big:
\t@${hogPath()} 150 300 && echo BIG > $@
small:
\t@${hogPath()} 1 300 && echo small > $@
`,
    );
    for (const shell of ["snug-sh", "'snug-sh --job=$@'", "snug-sh .SHELLFLAGS='--job=$@ -c'"]) {
      const output = await succeed(home, `make -B -j SHELL=${shell}`);
      expect(output).toMatchObject({ stdout: "BIG\nsmall\nrun: in-recipe:\n", stderr: "" });
    }
    expect(await home.json("ls")).toHaveLength(9);
    const [big, small] = [await runsOf(home, "big: hog"), await runsOf(home, "small: hog")];
    expect(big.map((run) => run.request_source)).toEqual(["default", "learned", "learned"]);
    const granted = (runs) => runs[2].attempts[0].granted_memory_mib;
    expect(granted(big)).toBeGreaterThan(150);
    expect(granted(small)).toBeLessThan(granted(big));
  });

  test("retries a line that runs out of memory, and shows its output once", async () => {
    const home = await toolHome(...SMALL_SHARES);
    const hog = `${hogPath()} 150 $$((SNUG_MEMORY_MIB < 150 ? 30000 : 0))`;
    home.write("Makefile", `all:\n\t@echo start; ${hog}; echo end\n`);
    const { stdout } = await succeed(home, "make SHELL='snug-sh --strict' | cat");
    expect(stdout).toBe("start\nend\n");
    const seen = outcomes(await home.show(1));
    expect([seen[0], seen.at(-1)]).toEqual(["out_of_memory", "succeeded"]);
  });

  test("does not retry a killed make, which would trust a half-written target", async () => {
    const home = await toolHome(...SMALL_SHARES);
    home.write("Makefile", "SHELL = snug-sh --strict\nall:\n\t@$(MAKE) -C sub\n");
    home.write("sub/Makefile", `out:\n\t@echo half > $@; ${hogPath()} 150 30000\n`);
    expect((await home.shell("make > /dev/null")).status).toBe(2);
    expect(outcomes(await home.show(1))).toEqual(["out_of_memory"]);
  });

  test("passes on a failure, the shell's flags, another shell and a file on stdin", async () => {
    const home = await toolHome();
    home.write("Makefile", "fail:\n\t@(exit 3) | cat; echo after\nread:\n\t@true\n\t@wc -l\n");
    const flags = "SHELL=snug-sh .SHELLFLAGS='-e -o pipefail -c'";
    const failed = await home.shell(`SNUG_SH_SHELL=bash make ${flags} fail`);
    expect(failed).toMatchObject({ status: 2, stdout: "" });
    expect(failed.stderr).toContain("fail] Error 3");
    expect((await succeed(home, "make SHELL=snug-sh read < Makefile")).stdout).toBe("5\n");
    const piped = await succeed(home, "true | make SHELL=snug-sh read");
    expect(piped.stderr).toContain("will not see what is piped into make");
  });

  test("does not deadlock in recursive make, with one CPU and one place", async () => {
    const home = await toolHome("--cpus", "1");
    home.write("Makefile", "all: a b\na b:\n\t@$(MAKE) -s -C sub NAME=$@\n");
    home.write("sub/Makefile", "all: 1 2\n1 2:\n\t@echo $(NAME)$@\n");
    const output = await succeed(home, "SNUG_SH_LINES=1 make -j4 SHELL='snug-sh --job=$@' | sort");
    expect(output.stdout).toBe("a1\na2\nb1\nb2\n");
    expect(output.stderr).not.toContain("jobserver");
    const leaves = await runsOf(home, "sub/1: echo");
    expect(leaves.map((run) => run.parent)).toEqual([expect.any(Number), expect.any(Number)]);
  });

  test("hands only so many lines to snug at once, and Ctrl-C cancels them", async () => {
    const home = await toolHome();
    home.write("Makefile", `all: a b c d e\na b c d e:\n\t@touch started; ${untilFile("$@")}\n`);
    const text = "echo $$ > pid; SNUG_SH_LINES=3 exec make -j SHELL=snug-sh";
    const making = home.start("setsid", ["sh", "-c", text]);
    await fileAppears(home, "started");
    await expect.poll(() => home.json("ls")).toHaveLength(3);
    process.kill(-Number(contentOf(home, "pid")), "SIGINT");
    // GNU make loses count of a child that dies along with the signal, and then exits with 2.
    const { signal, stderr } = await making.done;
    expect(signal ?? stderr).toMatch(/^SIGINT$|wait: No child processes/);
    expect((await home.json("ls")).map((run) => run.state)).toEqual(Array(3).fill("cancelled"));
  });

  test("says once that lines wait, also for those of an inner make", async () => {
    const home = await toolHome("--cpus", "1");
    const outer = `a b c:\n\t@${untilFile("go")} # $@\nsub:\n\t@$(MAKE) -s d e f g\n`;
    home.write("Makefile", `all: a b c sub\n${outer}d e f g:\n\t@sleep 0.4 # $@\n`);
    const making = home.start("make", ["-j", "SHELL=snug-sh --cpus=1"]);
    await expect.poll(() => making.output.stderr).toContain("is waiting");
    home.write("go", "");
    const { status, stderr } = await making.done;
    expect([status, stderr]).toEqual([0, expect.stringMatching(/^snug: run \d+ is waiting.*\n$/)]);
  });

  test("cancels the run of a line that is killed, and those of a make that is", async () => {
    const home = await toolHome();
    home.write("Makefile", `a b:\n\t@touch $@.began; ${untilFile("never")}\n`);
    const line = home.start("snug-sh", ["-c", untilFile("never")]);
    await home.until(1, "running");
    line.child.kill("SIGKILL");
    await home.until(1, "cancelled");
    const making = home.start("make", ["-j", "SHELL=snug-sh", "a", "b"]);
    for (const name of ["a.began", "b.began"]) await fileAppears(home, name);
    making.child.kill("SIGKILL");
    await making.done;
    for (const id of [2, 3]) expect((await home.show(id)).state).toBe("cancelled");
  });

  test("pauses a line's run for as long as the line is stopped", async () => {
    const home = await toolHome();
    // The kernel stops only a process whose group has a parent in its session.
    const text = `set -m; snug-sh -c 'touch began; ${untilFile("go")}' & echo $! > pid; ${untilFile("go")}; wait -f $!`;
    const shell = home.shell(text);
    await fileAppears(home, "began");
    const pid = Number(contentOf(home, "pid"));
    process.kill(pid, "SIGTSTP");
    await expect.poll(() => contentOf(home, `/proc/${pid}/stat`)).toContain(") T ");
    expect((await home.show(1)).attempts[0].pauses).toMatchObject({ is_paused: true });
    home.write("go", "");
    process.kill(pid, "SIGCONT");
    expect((await shell).status).toBe(0);
  });

  test("has one helper for lines that differ in their folder and variables alone", async () => {
    const home = await toolHome();
    const line = "snug-sh -c 'echo $X ${PWD##*/} $(umask) $(nice)'";
    const first = await succeed(home, `X=1 ${line}; mkdir d; cd d; X=2 ${line}`);
    expect(first.stdout).toMatch(/^1 work (\d+ \d+)\n2 d \1\n$/);
    expect(await helpersOf(home)).toHaveLength(1);
    const other = await succeed(home, `umask 071; X=3 nice -n 40 ${line}`);
    expect(other.stdout).toBe("3 work 0071 19\n");
  });

  test("starts a server for a build that follows a stop, with that build's settings", async () => {
    const home = await toolHome();
    const build = (cpus: number) =>
      `snug server stop; SNUG_SERVER_CPUS=${cpus} snug-sh -c 'echo hi'`;
    for (const cpus of [3, 3, 5]) {
      expect((await succeed(home, build(cpus))).stdout).toBe("hi\n");
      expect(await home.json("workers")).toMatchObject([{ cpus }]);
    }
  });

  // The helper has a tenth of a second to go, which a busy machine may not give it.
  test("leaves no helper behind in a run that has a build in it", { retry: 3 }, async () => {
    const home = await toolHome();
    home.write("Makefile", "a b:\n\t@echo $@\n");
    const output = await succeed(home, "snug run -q -- make SHELL=snug-sh a b");
    expect(output).toMatchObject({ stdout: "a\nb\n", stderr: "" });
    expect((await home.show(3)).parent).toBe(1);
  });

  test("gives a line a process of its own for a pipe, for help and for bytes that are no text", async () => {
    const home = await toolHome();
    expect((await succeed(home, "echo in | snug-sh --stdin=- -c cat")).stdout).toBe("in\n");
    expect((await succeed(home, "snug-sh --help")).stdout).toContain("RUSTC_WRAPPER");
    expect(refusal(await home.shell("X=$'\\xff' snug-sh -c true"), 125)).toContain("not UTF-8");
    expect(refusal(await home.shell("snug-sh --memory=4 -c true"), 125)).toContain("give a unit");
    expect(refusal(await home.shell("snug-sh --nap -c true"), 125)).toContain("unknown option");
    expect(refusal(await home.shell("SNUG_SH_LINES=0 snug-sh -c :"), 125)).toContain("1 to 99999");
  });

  test("cancels a line whose reader has gone, and takes back a retried one's output", async () => {
    const home = await toolHome(...SMALL_SHARES);
    const piped = await home.shell("snug-sh --no-hold -c yes | head -n 1; echo ${PIPESTATUS[0]}");
    expect(piped.stdout).toBe("y\n141\n");
    await home.until(1, "cancelled");
    await succeed(home, `snug-sh --no-hold ${killedOnce("sleep 0.2")} > out`);
    expect(contentOf(home, "out")).toMatch(/^out [2-9]\n$/);
  });

  test("does what docs/make.md shows", async () => {
    const home = await toolHome();
    const { stdout } = await followPage(home, "make.md");
    expect(stdout).toContain("numbers.sorted: sort");
    expect(contentOf(home, "top.txt")).toBe("99999\n");
  });
});
