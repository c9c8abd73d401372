/** Niceness, limits, CPUs and descriptors: the submitter's, and never those of the first caller. */
import { availableParallelism } from "node:os";
import { describe, expect, test } from "vitest";
import { UserHome, users } from "../support/users.js";
import { compile, FIRST_CPU, served, stdoutOf, times } from "./support.js";

const REPORT = "sh -c 'nice; cat /proc/self/limits; grep Cpus_allowed_list /proc/self/status'";

describe.each(users())("as %s", (user) => {
  test.each(["keeper", "node"])("a command gets its submitter's, by launcher %s", async (kind) => {
    const home = await served(user, "--launcher", kind);
    compile(home, "big-stack");
    expect(await stdoutOf(home, "nice -n 15 snug run -- nice")).toBe(
      await stdoutOf(home, "nice -n 15 nice"),
    );
    expect(await stdoutOf(home, "ulimit -s unlimited; snug run -- ./big-stack")).toBe("deep\n");
    expect((await home.shell("ulimit -Ss 8192; snug run -- ./big-stack")).status).toBe(139);

    const odd = `ulimit -Sn 200 -Sc 9 -St 500 -Sv 90000000; nice -n 4 taskset -c ${FIRST_CPU}`;
    expect(await stdoutOf(home, `${odd} snug run -- ${REPORT}`)).toBe(
      await stdoutOf(home, `${odd} ${REPORT}`),
    );
    // The keeper that ran those is used again.
    expect(await stdoutOf(home, `snug run -- ${REPORT}`)).toBe(await stdoutOf(home, REPORT));
  });

  test("a run keeps them through a wait, a restart and a retry", async () => {
    const home = await served(user);
    await home.ok(["pause"]);
    await stdoutOf(home, "ulimit -Sn 77; nice -n 19 snug submit -c 'nice; ulimit -Sn; test -e ok'");
    await stdoutOf(home, "snug server stop && snug resume; snug wait 1; touch ok; snug retry 1");
    expect(await stdoutOf(home, "snug wait 1 && snug logs 1")).toBe("19\n77\n");
  });

  test("a server undoes its first caller's CPUs and soft limits", async () => {
    const home = new UserHome(user);
    const narrow = `ulimit -Sn 100 -Ss 4000 -St 900 -Sf 9000; umask 077; taskset -c ${FIRST_CPU}`;
    await stdoutOf(home, `${narrow} snug run -- true`);
    const later = await home.shell(`snug run -q -- ${REPORT}`);
    expect(later).toMatchObject({ stdout: await stdoutOf(home, REPORT), stderr: "" });

    const { pid, workers } = await home.json("server", "status");
    expect(workers[0].cpus).toBe(availableParallelism());
    const lifted = (of) => stdoutOf(home, `grep -E 'cpu time|file size ' /proc/${of}/limits`);
    expect(await lifted(pid)).toBe(await lifted("self"));
  });

  test("a first caller's niceness is undone, or told once with the remedy", async () => {
    const home = new UserHome(user);
    await stdoutOf(home, "nice -n 19 snug run -- true");
    const own = await stdoutOf(home, "nice");
    const mayUndo = (await home.shell("nice -n 19 nice -n -19 nice")).stdout === own;
    const later = await home.shell("snug map -q -c 'nice # {}' ::: 1 2 3");
    const doctor = (await home.snug(["doctor"])).stdout;
    if (mayUndo) {
      expect(later).toMatchObject({ stdout: own.repeat(3), stderr: "" });
      expect(doctor).not.toContain("niceness 19");
      return;
    }
    expect(later.stdout).toBe("19\n19\n19\n");
    expect(times(later.stderr, `commands get niceness 19, not ${own.trim()}`)).toBe(1);
    expect(later.stderr).toContain("snug server stop");
    expect(doctor).toMatch(/limited .*niceness 19/);
    expect((await home.show(2)).attempts[0].notices).toHaveLength(1);
    expect(await stdoutOf(home, "snug server stop >&2; snug run -- nice")).toBe(own);
  });

  test("a first caller's hard limit is undone, or told to each way of submitting", async () => {
    const home = new UserHome(user);
    await stdoutOf(home, "ulimit -n 300; snug run -- true");
    const mayUndo = (await home.shell("ulimit -n 300; ulimit -Hn 500")).status === 0;
    home.write("Makefile", "all: a b c\na b c:\n\t@true $@\n");
    for (const call of ["snug run -q -- true", "snug submit -- true", "make SHELL=snug-sh"]) {
      const { stderr } = await home.shell(`ulimit -Sn 500; TMPDIR=$HOME ${call}`);
      expect(times(stderr, "the limit nofile=300, not 500"), call).toBe(mayUndo ? 0 : 1);
    }
    const given = await stdoutOf(home, "ulimit -Sn 500; snug run -c 'ulimit -Sn'");
    expect(given).toBe(mayUndo ? "500\n" : "300\n");
  });

  test.each(["snug run -- true", "snug server start", "snug server start --launcher node"])(
    "the server of `%s` holds no lock or pipe of its caller's",
    async (call) => {
      const home = new UserHome(user);
      await stdoutOf(home, `(flock -n 200; ${call} 7>&1 >&2) 200>lock | cat`);
      await stdoutOf(home, "snug server status && flock -n lock true");
    },
  );

  test("a server starts under a login node's limit on address space", async () => {
    expect(await stdoutOf(new UserHome(user), "ulimit -v 4000000; snug run -- echo hi")).toBe(
      "hi\n",
    );
  });

  test.each(["-f 1000", "-n 40"])("ulimit %s spoils no server for later callers", async (limit) => {
    const home = new UserHome(user);
    const first = await home.shell(`ulimit ${limit}; snug run -- true`);
    if (first.status !== 0) expect(first.stderr).toMatch(/a server needs the limit .*server start/);
    expect(await stdoutOf(home, "snug run -- echo later")).toBe("later\n");
    const [flag, amount] = limit.split(" ");
    const call = `ulimit ${limit}; snug run --use-shell bash -c 'ulimit ${flag}'`;
    expect(await stdoutOf(home, call)).toBe(`${amount}\n`);
  });

  test("code that NODE_OPTIONS loads is for the command alone", async () => {
    const home = new UserHome(user);
    home.write("hook.cjs", "console.log('hook')");
    const call = "NODE_OPTIONS='--require ./hook.cjs' snug run -- node -e 0";
    expect(await stdoutOf(home, call)).toBe("hook\n");
  });

  test.each(["keeper", "node"])("launcher %s says when it kills what was left", async (kind) => {
    const home = await served(user, "--launcher", kind);
    const said = async (text) => (await home.shell(`snug run -q -c '${text}'`)).stderr;
    expect(await said("sleep 99 & true")).toContain("so those were killed");
    expect(await said("sleep 0.2 & wait")).toBe("");
  });

  test("an argument that only snug could open is refused", async () => {
    const home = await served(user);
    const { status, stderr } = await home.shell("snug run -- cat <(echo a)");
    expect(status).toBe(125);
    expect(stderr).toContain("--use-shell bash");
  });
});
