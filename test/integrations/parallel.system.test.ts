import { describe, expect, test } from "vitest";
import { contentOf, refusal, untilFile } from "../cli/support.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { followPage, succeed } from "./support.js";

const PATHS = `'d/a b.tar.gz' .rc a. a/b/ / a//b /x.y/z plain "it's" '$HOME' '*' 'é;.日本'`;

/** `MAP` is `parallel` or `snug map`, and `TEXT` is the same before shell text. */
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

describe("snug map and GNU parallel", () => {
  test.skipIf(!needProgram("parallel", "parallel"))(
    "give the same output and status",
    async () => {
      const home = await Home.withServer();
      home.write("one", "a\nb c\n");
      home.write("two", "1\n2\n3\n");
      home.write("gappy", "a\n\nc\n");
      const outcome = async (line: string, map: string, text: string) => {
        const { stdout, status } = await home.shell(line.replace("MAP", map).replace("TEXT", text));
        return { line, stdout, status };
      };
      for (const line of COMMAND_LINES) {
        const [ours, theirs] = await Promise.all([
          outcome(line, "snug map -k", "snug map -k -c"),
          outcome(line, "parallel -k", "parallel -k"),
        ]);
        expect(ours).toEqual(theirs);
        if (ours.status !== 101) expect(ours.stdout, line).not.toBe("");
      }
    },
    240_000,
  );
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
    ["snug map echo {%} ::: a", "no job slots"],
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
