import { describe, expect, test } from "vitest";
import { contentOf, refusal, untilFile } from "../cli/support.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { followPage, succeed } from "./support.js";

const PATHS = `'d/a b.tar.gz' .rc a. a/b/ / a//b /x.y/z plain "it's" '$HOME' '*' 'é;.日本'`;

/** `MAP` is `parallel` or `snug map`, `TEXT` is the same before shell text, and `DASH_C` is snug's `-c`. */
const COMMAND_LINES = [
  `MAP printf %s, {} {.} {/} {//} {/.} {#} ::: ${PATHS}`,
  `TEXT "printf '[%s]' {} {.} {/} {//} {/.} x{#}y; echo" ::: ${PATHS}`,
  "MAP echo appended ::: a 'b  c' ''",
  "MAP echo ::: a b ::: 1 2 3 ::: x y",
  "MAP printf %s, {2} {1/} {-1.} x{}y ::: d/a d/b ::: 1.x 2.y",
  "MAP echo ::: a b c :::+ 1 2 ::: x y :::+ 7 8",
  "MAP echo {2}-{1} :::: one two",
  "MAP echo :::: one ::::+ two ::: x",
  "MAP echo :::: gappy ::::+ two",
  "seq 3 | MAP echo {1}{2} ::: a b :::: -",
  "printf 'a b\\nno newline' | MAP echo got",
  "printf 'a\\nb\\0\\0c d\\0' | MAP -0 printf %s,",
  "TEXT 'echo {}; echo err {} >&2; exit {}' ::: 0 3 0 9",
  "seq 103 | MAP false",
  "TEXT 'seq {}' ::: 200000 3 50000",
  "printf 'echo a | tr a b\\nexit 1\\n' | MAP sh -c",
  "MAP -j1 echo ::: a b",
  "MAP -j 200% echo ::: a b",
  "MAP --dry-run gzip -k {} {.}.z ::: a.csv 'b c.csv' | sed s/\\'//g",
];

const RAGGED = String.raw`printf ' a , b \nc\nd,e,f\ng,,\n,h\n'`;
const UNENDED = String.raw`'printf "x\ry\n\n\377{}"; printf "e\nf" >&2'`;
/** Leaves the columns of a job log that are the same from one run to the next. */
const STEADY = String.raw`sed -E 's/\t[0-9]{10}\.[0-9]{3}\t[ 0-9]{6}\.[0-9]{3}\t/\tTIMES\t/'`;

const OPTION_LINES = [
  `MAP --tag echo ::: a 'b c' "it's" '' é ::: 1 2`,
  `MAP --tag DASH_C ${UNENDED} ::: a b 2>/dev/null`,
  `MAP --tag --line-buffer DASH_C ${UNENDED} ::: a b 2>&1 >/dev/null | sed 's/^snug: .*//' | tr -d '\\n'`,
  "MAP --tag --lb DASH_C 'seq {}; sleep 0.2; printf end' ::: 100000 3 50000",
  "MAP --tag --dry-run echo ::: a 'b c'",
  `${RAGGED} | MAP --tag --colsep , printf %s,`,
  `${RAGGED} | MAP -C , printf %s, {1} {2} {3} x{3}y {-1} {4} {/}`,
  `${RAGGED} | MAP -C , DASH_C 'printf %s, {2} x{3}y {}'`,
  String.raw`MAP -C '\s+' printf %s, ::: ' a  b ' $'c\td'`,
  String.raw`MAP -C '(:)|[[:space:];]|\|' printf %s_ ::: 'a:b c;d|e'`,
  `MAP -C , echo {1}-{2}-{3}-{4} ::: a,b '"c,d"' e ::: 1,2`,
  "MAP --tag --header : -C , echo {name} {name/.} {name//} {n} {1} {other} {#} ::: name,n d/a.x,1 b",
  String.raw`printf 'a b\tn\tn\n x \t1\t2\n' | MAP --header : printf %s, {n} {}`,
  "MAP --header : echo {b} {a} {c} ::: a 1 2 :::+ b x y ::: c 7 8",
  "MAP --header 1 echo :::: one",
  "MAP -j1 DASH_C 'echo $(({%}-1)) x{%}{}{%} \"{%}\"' ::: a '{%}'",
  "MAP -j1 --dry-run echo {%} ::: a b",
  `MAP --joblog $$ DASH_C 'echo {}; echo no >&2; exit {}' ::: 0 3; ${STEADY} $$`,
  `printf 'a\\nb\\0' | MAP -0 -j1 --joblog - DASH_C ': {%} {}; kill -9 $$' | ${STEADY}`,
  `MAP --joblog $$ echo ::: a; MAP --joblog +$$ echo ::: 'b c'; ${STEADY} $$; MAP --joblog $$ echo ::: d; wc -l <$$`,
];

describe("snug map and GNU parallel", () => {
  const hasParallel = needProgram("parallel", "parallel");

  test.runIf(hasParallel).each([
    ["placeholders and sources", COMMAND_LINES],
    ["tags, columns, slots and job logs", OPTION_LINES],
  ])(
    "give the same output and status for %s",
    async (_, lines) => {
      const home = await Home.withServer();
      home.write("one", "a\nb c\n");
      home.write("two", "1\n2\n3\n");
      home.write("gappy", "a\n\nc\n");
      const outcome = async (line: string, map: string, dashC: string) => {
        const text = line.replace("TEXT", "MAP DASH_C").replaceAll("MAP", map);
        const { stdout, status } = await home.shell(text.replace("DASH_C", dashC));
        return { line, stdout, status };
      };
      for (const line of lines) {
        const [ours, theirs] = await Promise.all([
          outcome(line, "snug map -k", "-c"),
          outcome(line, "parallel -k", ""),
        ]);
        expect.soft(ours).toEqual(theirs);
        if (ours.status !== 101) expect(ours.stdout, line).not.toBe("");
      }
    },
    240_000,
  );

  test.runIf(hasParallel)("resume from each other's job log, by number", async () => {
    const home = await Home.withServer();
    const step = async (map: string, flag: string, values: string) =>
      (
        await home.shell(
          `${map} 'echo {}; test -e {}' ::: ${values}`.replace("FLAGS", `-k --joblog log ${flag}`),
        )
      ).stdout;
    const [ours, theirs] = ["snug map FLAGS -c", "parallel FLAGS"];
    home.write("a", "");
    expect(await step(ours, "--resume", "a b")).toBe("a\nb\n");
    expect(await step(theirs, "--resume", "a b c")).toBe("c\n");
    expect(await step(ours, "--resume", "x y z d")).toBe("d\n");
    home.write("b", "");
    expect(await step(theirs, "--resume-failed", "a b c d")).toBe("b\nc\nd\n");
    home.write("c", "");
    expect(await step(ours, "--resume-failed", "a b c d")).toBe("c\nd\n");
    expect((await home.shell("parallel --retry-failed --joblog log")).stdout).toBe("d\n");
  });

  test.runIf(hasParallel)("log a timeout alike", async () => {
    const home = await Home.withServer();
    const logs = ["snug map --timeout 1s", "parallel --timeout 1"].map(
      async (map) => (await home.shell(`${map} --joblog - sleep ::: 99 | cut -f 1,2,5-`)).stdout,
    );
    const [ours, theirs] = await Promise.all(logs);
    expect(ours).toBe(theirs);
    expect(ours).toContain("\t-1\t15\tsleep 99\n");
  });
});

describe("snug map", () => {
  test("-k keeps the order though the first run ends last", async () => {
    const home = await Home.withServer();
    home.write("b", "");
    home.write("c", "");
    const mapping = home.startSnug([
      "map",
      "-k",
      "-c",
      `${untilFile("{}")}; echo {}`,
      ":::",
      "a",
      "b",
      "c",
    ]);
    await expect.poll(() => home.json("ls", "--state", "succeeded")).toHaveLength(2);
    expect(mapping.output.stdout).toBe("");
    home.write("a", "");
    expect((await mapping.done).stdout).toBe("a\nb\nc\n");
  });

  test("-j caps the runs", async () => {
    const home = await Home.withServer();
    await home.ok(["map", "--detach", "-j1", "-c", `${untilFile("go")} # {}`, ":::", "a", "b"]);
    await home.until(1, "running");
    expect(await home.json("why", "2")).toMatchObject({ reason: { kind: "job_cap" } });
    expect(
      refusal(
        await home.snug(["map", "--resume", "-c", `${untilFile("go")} # {}`, ":::", "a"]),
        255,
      ),
    ).toContain("snug wait b1");
  });

  test("resumes what has not run, or what has not succeeded, under the same numbers", async () => {
    const home = await Home.withServer();
    const map = (flag: string, values: string) =>
      home.shell(`snug map -k ${flag} -c 'echo {#}{}; test -e {}' ::: ${values}`);
    home.write("a", "");
    expect(await map("", "a b")).toMatchObject({ status: 1, stdout: "1a\n2b\n" });
    expect(await map("--resume", "a b c")).toMatchObject({ status: 1, stdout: "3c\n" });
    home.write("b", "");
    home.write("c", "");
    expect(await map("--resume-failed", "a b c")).toMatchObject({ status: 0, stdout: "2b\n3c\n" });
    expect(await map("--resume-failed", "a b c")).toMatchObject({ status: 0, stdout: "" });
  });

  test("fills --input too, and leaves a number beyond the sources as text", async () => {
    const home = await Home.withServer();
    home.write("d/index", "12345");
    const { stdout } = await succeed(
      home,
      "snug map --input {//}/index -- echo 'a{3}' {/} ::: d/x",
    );
    expect(stdout).toBe("a{3} x\n");
    expect(await home.show(1)).toMatchObject({ input_bytes: 5 });
  });

  test.each([
    ["snug map --stdout {%}.log echo ::: a", "use {%} in the command"],
    ["snug map --colsep '|' echo ::: a", "would split between all characters"],
    ["snug map --colsep '(' echo ::: a", "unterminated group"],
    ["snug map --colsep '\\h' echo ::: a", "only Perl has \\h"],
    [`snug map --colsep '(a+)+b' echo ::: ${"a".repeat(60)}`, "give a simpler pattern"],
    ["snug map --header 0 echo ::: a", "give --header :"],
    ["snug map --header : -C , echo ::: a,b 1 ::: c 2", "would shift the sources"],
    ["snug map --detach --tag echo ::: a", "--tag needs snug map to stay"],
    ["snug map --joblog gone/log echo ::: a", "no such file"],
    ["echo notes >f; snug map --resume --joblog f echo ::: a", "f:1: is no line of a job log"],
    ["snug map --cwd {} pwd ::: . gone", "value 2: cannot run in"],
    ["snug map --stdin {} cat ::: gone", "value 1: --stdin"],
    ["snug map -c 'echo {= s/a/b/ =}' ::: a", "no Perl"],
    ["snug map 'wc -l {} | sort' ::: a", "put -c before it"],
    ["snug map -j many echo ::: a", "-j many"],
    ["snug map echo :::: gone", "gone: no such file"],
    ["snug map echo ::::", "needs a file"],
    ["printf 'a\\0' | snug map echo", "give -0"],
    ["printf 'a\\0\\377\\0' | snug map -0 echo", "value 2 is not UTF-8"],
    ["snug map echo ::: $(seq 4000) ::: $(seq 4000)", "at most 10000000 runs"],
  ])("refuses %s", async (line, cause) => {
    expect(refusal(await new Home().shell(line), 255)).toContain(cause);
  });

  test("does what docs/parallel.md shows", async () => {
    const home = await Home.withServer();
    const { stdout } = await followPage(home, "parallel.md");
    expect(stdout).toContain("rate 0.1 seed 1\nrate 0.1 seed 2\nrate 0.01 seed 1\n");
    expect(contentOf(home, "data/b.count")).toBe("2000\n");
  });
});
