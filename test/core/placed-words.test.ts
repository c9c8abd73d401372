import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { argvOf, shellQuote } from "../../src/core/command-text.js";
import { MOST_WORDS, placedWords } from "../../src/core/placed-words.js";

/** `PLACE TEXT` for each value that is no output. */
function inputs(command: string | string[]) {
  return placedWords(argvOf(command))
    .filter(({ isOutput }) => !isOutput)
    .map(({ place, folders, text }) => `${place} ${[...folders, text].join("/")}`);
}

it.each([
  ["align --reads a --ref=b -i c d e", ["--reads a", "--ref b", "-i c", "#1 d", "#2 e"]],
  ["dd if=a of=b bs=4M", ["if= a", "bs= 4M"]],
  ["java -Xmx4g -Dx.y=3 Main", ["-Xmx 4g", "-Dx.y 3", "#1 Main"]],
  ["merge -i a -i b -o c --output d --out-dir=e", ["-i a", "-i#2 b"]],
  ["cargo run --release -- a --n 3", ["#1 run", "#2 a", "--n 3"]],
  ["head -100 a", ["#1 -100", "#2 a"]],
  ["./program", []],
])("places the arguments of %s, as argv and as text", (line, expected) => {
  expect(inputs(line.split(" "))).toEqual(expected);
  expect(inputs(line)).toEqual(expected);
});

it.each([
  ["zcat a | sort - b >c 2>>d", ["#1 a", "#2 -", "#3 b"]],
  ["N=3 ./run <'a b' 2>&1 &>c # d", ["N= 3", "< a b"]],
  ["if ./check a; then ./run b; fi", ["#1 a", "#2 b"]],
  ["run -j $(nproc) a", ["-j $", "#1 a"]],
  ["cd x && (cd y; run a); run b", ["#1 x/y/a", "#2 x/b"]],
  ["run a \\\n  b <<END\nc d\nEND", ["#1 a", "#2 b"]],
  [`nice bash -eo pipefail -c 'run "$1" b' name a`, ["#1 a", "#2 $1", "#3 b"]],
  ["bash script -c a", ["#1 script", "-c a"]],
])("reads the text %j", (text, expected) => {
  expect(inputs(text)).toEqual(expected);
});

it("keeps a value's place when options come and go", () => {
  expect(inputs(["sort", "a"])).toContain("#1 a");
  expect(inputs(["sort", "-v", "--threads", "4", "--key=2", "-S4G", "a"])).toContain("#1 a");
});

it("bounds the words, their places and the depth of text", () => {
  const many = Array.from({ length: 100_000 }, String);
  expect(placedWords(many)).toHaveLength(MOST_WORDS);
  expect(placedWords(["run", `--${"a".repeat(9000)}`, "b"])[0].place).toHaveLength(40);
  let text = "run a";
  for (let depth = 0; depth < 5; depth += 1) text = `sh -c ${shellQuote(text)}`;
  expect(placedWords(argvOf(text)).map(({ place }) => place)).toEqual(["-c"]);
});

const character = fc.constantFrom(..."ab1 \t'\"\\$`#;&|<>()*=-é😀");
const piece = fc.string({ unit: character, maxLength: 4 });
/** A piece of a word, in each way that a shell can be told to take it as it is. */
const quoted = fc.oneof(
  fc.stringMatching(/^[a-z0-9=./-]{1,4}$/),
  piece.map(shellQuote),
  piece.map((text) => `"${text.replace(/["\\$`]/g, "\\$&")}"`),
  character.map((one) => `\\${one}`),
  fc.constantFrom('"\\a"', '"\n"', "'\n'", "a#", "a\\\nb"),
);
const gap = fc.constantFrom(" ", "  ", "\t", " \\\n ");
const written = fc.tuple(gap, fc.array(quoted, { minLength: 1, maxLength: 3 }));
const line = fc
  .array(written, { minLength: 1, maxLength: 6 })
  .map((words) => words.map(([before, pieces]) => before + pieces.join("")).join(""))
  // Only the line in which a here-document seems to begin is read.
  .filter((text) => !text.includes("<<"));

it.each(["sh", "bash"])("finds in text the words that %s passes to the program", (shell) => {
  const property = fc.property(fc.array(line, { minLength: 20, maxLength: 20 }), (lines) => {
    const script = lines.map((words) => `printf '%s\\0'${words}; printf '\\1'`).join("\n");
    const passed = execFileSync(shell, ["-c", script], { encoding: "utf8" }).split("\x01");
    for (const [index, words] of lines.entries()) {
      const argv = ["run", ...passed[index].split("\0").slice(0, -1)];
      expect(placedWords([shell, "-c", `run${words}`])).toEqual(placedWords(argv));
    }
  });
  fc.assert(property, { seed: 2026, numRuns: 25 });
});
