/** A run that is killed and started again: what is said, and what becomes of its files. */
import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { needProgram } from "../support/needs.js";
import { users } from "../support/users.js";
import { served, stdoutOf } from "./support.js";

const hasXz = needProgram("xz", "xz-utils");

const USERS = users();
const KILLED_ONCE = "--memory auto..1G --oom-exit-code 9";
const ONCE = "[ $SNUG_ATTEMPT = 2 ] || exit 9";

describe.each(USERS)("as %s", (user) => {
  test("every summary, even a quiet one, says what was killed and rerun", async () => {
    const home = await served(user);
    // Until one has been stopped, each holds on to more than a quarter of the room.
    home.write(
      "rows",
      `echo $1 >> rows.csv; trap 'touch stopped; exit 1' TERM
       ./hog 300 60000 --step-ms 2 --until stopped & wait`,
    );
    const { status, stderr } = await home.shell("snug map -q --no-pause -- sh rows ::: 1 2 3 4");
    expect(status, stderr).toBe(0);
    const rerun = (await home.json("ls")).filter(({ attempts }) => attempts.length > 1);
    const ids = rerun.map(({ id }) => id).sort();
    const said = new RegExp(`killed for memory and rerun \\(${ids.join(", ")}\\)`);
    expect(readFileSync(home.path("rows.csv"), "utf8").length).toBeGreaterThan(8);
    expect(stderr).toMatch(said);
    for (const call of ["wait -q b1", "wait b1", "show b1"]) {
      expect(await stdoutOf(home, `snug ${call} 2>&1`), call).toMatch(said);
    }
    expect(await stdoutOf(home, `snug wait -q ${ids[0]} 2>&1`)).toMatch(/killed for memory/);
    expect((await home.ok(["ls"])).match(/killed.* and rerun/g)).toHaveLength(ids.length);
  });

  test("a quiet run says it too, and --no-rerun forbids it", async () => {
    const home = await served(user);
    const { stderr } = await home.shell(`snug run -q ${KILLED_ONCE} -c '${ONCE}' >/dev/null`);
    expect(stderr).toContain("succeeded in");
    expect(stderr).toContain("having been killed for memory and rerun");
    await home.shell(`snug run --no-rerun --job other ${KILLED_ONCE} -c 'echo >> rows; ${ONCE}'`);
    expect(readFileSync(home.path("rows"), "utf8")).toBe("\n");
  });

  // It takes 15 s of CPU, so only the last and least privileged user runs it.
  test.runIf(hasXz && user === USERS.at(-1))(
    "xz is sent SIGTERM, so that it clears up and its rerun works",
    async () => {
      const home = await served(user, "--memory", "150M", "--limits", "watchdog");
      await stdoutOf(home, `head -c 12M ${process.execPath} | split -b 6M -d - part`);
      const { status, stderr } = await home.shell(
        "snug map --no-pause -- xz -8 -k {} ::: part00 part01",
      );
      expect(status, stderr).toBe(0);
      expect(stderr).toContain("killed for memory and rerun");
      await stdoutOf(home, "xz -dc part00.xz part01.xz | cmp - <(cat part00 part01)");
    },
  );

  test("a failure after a kill mentions the kill, and --creates avoids it", async () => {
    const home = await served(user);
    const text = `-c 'mkdir {}.d && touch {}.d/half && { ${ONCE}; }'`;
    const plain = await home.shell(`snug map ${KILLED_ONCE} ${text} ::: a`);
    expect(plain.status).toBe(1);
    expect(plain.stderr).toMatch(/attempt 1 was killed for memory.*--creates PATH/);
    await stdoutOf(home, `snug map ${KILLED_ONCE} --creates {}.d ${text} ::: b 'c d'`);
    await stdoutOf(home, "test -e b.d/half -a -e 'c d.d/half'");
  });

  test("--creates also holds for snug retry, after a restart", async () => {
    const home = await served(user);
    await home.shell(`snug run --creates d -c 'mkdir d && { ${ONCE}; }'`);
    await stdoutOf(home, "snug server stop; snug retry 1; snug wait 1");
  });

  test("--creates follows no link", async () => {
    const home = await served(user);
    await stdoutOf(home, "mkdir kept; echo precious > kept/file");
    const run = (path, text) =>
      home.shell(`snug run ${KILLED_ONCE} --creates ${path} -c '${text}; ${ONCE}' >/dev/null`);
    expect((await run("link/", "test ! -L link && ln -s kept link || exit 1")).status).toBe(0);
    expect((await run("tree", "mkdir tree && ln -s ../kept tree/in || exit 1")).status).toBe(0);
    expect((await run("via/file", "ln -sfn kept via")).stderr).toContain("is left whole");
    expect(readFileSync(home.path("kept/file"), "utf8")).toBe("precious\n");
  });

  test("--creates leaves whole what was there first or was changed since, and says so", async () => {
    const home = await served(user);
    await stdoutOf(home, "echo mine > old");
    const old = await home.shell(
      `snug run -q ${KILLED_ONCE} --creates old -c '${ONCE}' >/dev/null`,
    );
    expect(old.stderr).toContain(`${home.path("old")} is left whole: it existed before the first`);
    expect(readFileSync(home.path("old"), "utf8")).toBe("mine\n");

    await home.shell(`snug run --creates new -c 'echo $SNUG_ATTEMPT >> new; ${ONCE}'`);
    const mended = await home.shell("echo mended >> new; snug retry 2; snug wait 2");
    expect(mended.stderr).toContain("is left whole: it has changed");
    expect(readFileSync(home.path("new"), "utf8")).toBe("1\nmended\n2\n");
  });

  test.each([
    ["echo mine > out/sub/half", "has changed"],
    ["touch out/sub/notes", "has changed"],
    ["true", "holds something older", "mv input out/sub"],
  ])("--creates leaves a folder whole after: %s", async (edit, why, step = "true") => {
    const home = await served(user);
    await stdoutOf(home, "echo only copy > input");
    const text = `[ $SNUG_ATTEMPT = 2 ] || { mkdir -p out/sub; touch out/sub/half; ${step}; exit 1; }`;
    await home.shell(`snug run --creates out -c '${text}'`);
    const before = await stdoutOf(home, `${edit}; ls -lR out`);
    const { stderr } = await home.shell("snug retry 1; snug wait 1");
    expect(stderr).toContain(`is left whole: it ${why}`);
    expect(await stdoutOf(home, "ls -lR out")).toBe(before);
  });

  test("--creates leaves whole what was changed while no server ran", async () => {
    const home = await served(user);
    const text = "echo $SNUG_ATTEMPT >> r; until [ -e go ]; do sleep 0.05; done; [ -e again ]";
    await home.until(await home.submit("--creates", "r", "-c", text), "running");
    await stdoutOf(
      home,
      `snug server stop; touch go; until grep -q exitCode $SNUG_HOME/attempts/1.1; do sleep 0.05; done
       sleep 0.3; echo mended > r; snug wait 1; touch again; snug retry 1; snug wait 1`,
    );
    expect(readFileSync(home.path("r"), "utf8")).toBe("mended\n2\n");
  });

  test("--creates refuses a path that two runs share", async () => {
    const home = await served(user);
    const map = await home.shell("snug map --creates {.}.xz -- touch ran ::: a.csv a.txt");
    expect(map.stderr).toContain(`${home.path("a.xz")} overlaps what value 1 writes`);
    await stdoutOf(home, "mkdir -p out far/down; ln -s out alias; ln -s far/down deep");
    await home.submit("--creates", "out/a", "--", "sleep", "99");
    for (const path of [
      "out/a",
      "./out/../out/a",
      "out",
      "out/a/b",
      "alias/a",
      "deep/../../out/a",
    ]) {
      const { stderr } = await home.shell(`snug run --creates ${path} -- touch ran`);
      expect(stderr, path).toContain("run 1, which has not ended, creates it too");
    }
    expect(existsSync(home.path("ran"))).toBe(false);
    await stdoutOf(home, "snug run --creates out/ab -- true");
    await stdoutOf(home, "snug cancel 1; snug wait 1; snug run --creates out/a -- true");
  });
});
