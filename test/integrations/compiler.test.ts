import { expect, test } from "vitest";
import { compilationOf, isProbe, RustcOutput } from "../../src/integrations/make/compiler.js";
import { readLine } from "../../src/integrations/make/line.js";
import { THIS_PROCESS } from "../../src/shell/caller.js";

const CRATE = "rustc --crate-name a src/lib.rs --out-dir";

test.each([
  ["/usr/bin/cc -MD -MT a.o -MF a.o.d -o o/a.o -c a.c", "o/a.o", "cc"],
  ["g++ -v -c src/a.cpp", "a.o", "g++"],
  ["cc a.c", null, "cc"],
  ["cc -c a.c -o /dev/null", null, "cc"],
  [`${CRATE} /t/deps --crate-type lib --emit=dep-info,metadata,link`, "/t/deps/a", "rustc lib"],
  [`${CRATE} /t/deps --crate-type lib --emit=dep-info,metadata`, "/t/deps/a", "rustc lib check"],
  [`${CRATE} /t/deps --test --print native-static-libs`, "/t/deps/a", "rustc test"],
  [`${CRATE} /t/build/a-0123456789abcdef --crate-type bin`, "/t/build/a/a", "rustc bin"],
])("%s compiles %s", (text, output, program) => {
  expect(compilationOf(text.split(" "))).toEqual({ output, program });
  expect(isProbe(text.split(" "))).toBe(false);
});

test.each([
  "rustc -vV",
  "rustc - --crate-name ___ --print=file-names",
  "rustc --crate-name probe --out-dir out -",
  "rustc --print sysroot",
  "cc -dumpfullversion",
  "cc -print-file-name=libc.a",
])("%s is a probe", (text) => {
  expect(isProbe(text.split(" "))).toBe(true);
});

test.each([
  ["--job=t cc -c --memory=1G a.c", false, "cc -c --memory=1G a.c"],
  ["--job=t -- cc --help", false, "cc --help"],
  ["-e -o pipefail --job=t -c --help", true, "-e -o pipefail -c --help"],
])("snug-sh %s takes only its own options", (args, isRecipe, words) => {
  const line = readLine(args.split(" "), THIS_PROCESS)!;
  expect([line.target, line.flags, line.isRecipe]).toEqual(["t", {}, isRecipe]);
  expect(line.words.join(" ")).toBe(words);
});

test("a retried rustc reports its metadata once, however its output is cut", async () => {
  let shown = "";
  const write = async (_: number, bytes: Buffer) => void (shown += bytes.toString("latin1"));
  const output = new RustcOutput({ ...THIS_PROCESS, write });
  const report = '{"$message_type":"artifact","artifact":"liba.rmeta","emit":"metadata"}\n';
  await output.write(2, Buffer.from(`é\n${report}{"cut`));
  await output.discardAttempt();
  for (const byte of Buffer.from(`é\n${report}{"artifact":"liba.rlib"}\nend`)) {
    await output.write(2, Buffer.of(byte));
  }
  expect(Buffer.from(shown, "latin1").toString()).toBe(
    `é\n${report}é\n{"artifact":"liba.rlib"}\nend`,
  );
});
