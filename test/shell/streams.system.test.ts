/** What a command reads, and whether what it wrote can be had whole. */
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { users } from "../support/users.js";
import { served, stdoutOf, times } from "./support.js";

const UNSEEN = "will not see snug's standard input";
/** It ends only once the command has read from it, so it cannot be stored first. */
const SLOW_PIPE = "{ echo first; until [ -e read ]; do sleep 0.05; done; echo last; }";

/** `@` is snug, or nothing. */
const INPUTS = [
  "seq 5 | @ sort -r",
  "seq 5 > in; @ sort -r < in",
  "@ sort -r <<< $'a\\nb'",
  "@ sort -r <<END\na\nb\nEND",
  "seq 5 | timeout 60 @ sort -r",
  "{ sleep 1; seq 5; } | @ sort -r",
  "seq 12000000 | @ md5sum",
  "yes | @ head -n 2",
  "@ head -c 16 < /dev/urandom | wc -c",
  "@ wc -l < /proc/cpuinfo",
  "seq 3 > in; while read n; do @ echo $n; done < in",
  "seq 3 | while read n; do @ echo $n; done",
  "seq 3 | while read n; do echo x$n | @ cat; done",
  "seq 3 | xargs -n 1 @ echo",
];

describe.each(users())("as %s", (user) => {
  test("input arrives as in bash", async () => {
    const home = await served(user);
    for (const [index, text] of INPUTS.entries()) {
      expect(await stdoutOf(home, text.replace("@", `snug run -q --job ${index} --`)), text).toBe(
        await stdoutOf(home, text.replace("@", "")),
      );
    }
  });

  test("input that a loop shares is left to it, with a warning that says why", async () => {
    const home = await served(user);
    const loop = await home.shell("seq 2 | while read n; do snug run -q -- cat; done");
    expect(loop.stdout).toBe("");
    expect(times(loop.stderr, `${UNSEEN}, as the script or loop around snug`)).toBe(2);
    expect((await home.shell("seq 2 | snug submit -- cat")).stderr).toContain(UNSEEN);
    const call = `execFileSync("snug", ["run", "cat"], { input: "fed", stdio: ["pipe", 1, 2] })`;
    expect(await stdoutOf(home, `node -e 'child_process.${call}'`)).toBe("fed");
  });

  test("a pipeline of runs that do not fit together still ends", async () => {
    const home = await served(user);
    const run = "snug run --memory 600M --";
    const text = `${run} sh -c 'sleep 1; seq 9000000' | cat | ${run} cat | ${run} wc -l`;
    expect(await stdoutOf(home, text)).toBe("9000000\n");
  });

  test("a rerun reads a flowing pipe from its start", async () => {
    const home = await served(user);
    const text = "read a; [ $SNUG_ATTEMPT = 2 ] || exit 1; touch read; echo $a; cat";
    expect(await stdoutOf(home, `${SLOW_PIPE} | snug run --retries 1 -c '${text}'`)).toBe(
      "first\nlast\n",
    );
  });

  test("a command never takes part of a pipe for the whole", async () => {
    const home = await served(user);
    await stdoutOf(
      home,
      `${SLOW_PIPE} | snug run -c 'read a; touch begun; cat; touch whole' & client=$!
       until [ -e begun ]; do sleep 0.05; done; kill -9 $client; snug wait 1; touch read`,
    );
    expect(await home.show(1)).toMatchObject({ state: "failed", exit_code: 125 });
    expect((await home.shell("test -e whole")).status).toBe(1);
    expect((await home.shell("snug retry 1")).stderr).toContain("is not stored");
  });

  test("a log that was cut says so in logs, show and the SDK", async () => {
    const home = await served(user);
    await stdoutOf(home, "snug submit -- head -c 60M /dev/zero && snug wait 1");
    const logs = await home.shell("snug logs 1 > r.zst");
    expect(logs.status).toBe(1);
    expect(logs.stderr).toMatch(
      /the log of run 1 is cut: it lacks \d+ MB of stdout.*--stdout FILE/,
    );
    expect(await home.ok(["show", "1"])).toContain("is cut");
    expect((await home.show(1)).attempts[0].stdout_missing_bytes).toBeGreaterThan(27 * 2 ** 20);

    home.write(
      "read.mjs",
      `import { connect } from "${home.sdk}";
       for await (const bytes of connect().logs(1));`,
    );
    expect((await home.shell("node read.mjs")).stderr).toMatch(/IncompleteOutput: .*was cut/);
  });

  test.each(["keeper", "node"])("--stdout and --stderr are whole, by launcher %s", async (kind) => {
    const home = await served(user, "--launcher", kind, "--log-max", "1M");
    await stdoutOf(
      home,
      "head -c 60M /dev/urandom > in; snug run --stdout out -- cat in; cmp in out",
    );
    const logs = await home.snug(["logs", "1"]);
    expect(logs).toMatchObject({ status: 0, stdout: "" });
    expect(logs.stderr).toContain(home.path("out"));

    const both = "-c 'echo o {}; echo e {} >&2'";
    await stdoutOf(
      home,
      `umask 027; snug map --stdout {}.out --stderr {#}.err ${both} ::: 'a b' c`,
    );
    expect(await stdoutOf(home, "cat 'a b.out' 2.err; stat -c %a c.out")).toBe("o a b\ne c\n640\n");
    await stdoutOf(home, `snug map --stdout {}.log --stderr {}.log ${both} ::: d`);
    expect(readFileSync(home.path("d.log"), "utf8")).toBe("o d\ne d\n");

    await stdoutOf(home, "snug run --retries 1 --stdout n -c 'echo try; [ $SNUG_ATTEMPT = 2 ]'");
    expect(readFileSync(home.path("n"), "utf8")).toBe("try\n");
  });

  test("an output file that is shared or cannot be written is an error", async () => {
    const home = await served(user);
    const shared = await home.shell("snug map --stdout all -- echo ::: a b");
    expect(shared.stderr).toContain("give each its own path");
    expect(await home.json("ls")).toEqual([]);
    expect((await home.shell("snug run --stdout - -- true")).stderr).toContain("give a file");
    const missing = await home.shell("snug run --stdout no/such -- touch ran");
    expect(missing.status).toBe(125);
    expect(missing.stderr).toContain(`cannot write the output file ${home.path("no/such")}`);
  });
});
