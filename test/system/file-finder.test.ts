import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { argvOf } from "../../src/core/command-text.js";
import { FileFinder, FIND_LIMITS } from "../../src/system/file-finder.js";
import { tempFolder } from "../support/folder.js";

/** A folder with files of these sizes. Its finder's clock stands still. */
function folderOf(sizes: Record<string, number>, shared = {}) {
  const folder = tempFolder();
  for (const [name, bytes] of Object.entries(sizes)) folder.write(name, Buffer.alloc(bytes));
  const finder = new FileFinder({ cwd: folder.root, ...shared }, () => 0);
  const find = (command: string | string[], files = {}) =>
    finder.bytesOf({ argv: argvOf(command), ...files });
  return { ...folder, find };
}

function numbered(count: number, prefix: string) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [prefix + index, 1]));
}

it("gives files by place in the command's order, and a total that counts each once", () => {
  const { find, path } = folderOf({ run: 1000, a: 1, "sub/b": 20, c: 300 });
  symlinkSync("c", path("link"));
  expect(find("./run missing a")).toEqual({ "file:#2": 1 });
  expect(Object.entries(find("./run --z=link a ./a; cd sub; cat <b")!)).toEqual([
    ["file:--z", 300],
    ["file:#1", 1],
    ["file:#2", 1],
    ["file:<", 20],
    ["files:", 321],
  ]);
});

it("goes by a run's own folder and input", () => {
  const { find, path } = folderOf({ a: 1, "sub/a": 20 });
  const files = { cwd: path("sub"), stdin: path("a") };
  expect(find("cat a", files)).toEqual({ "file:#1": 20, "file:<": 1, "files:": 21 });
  const scratch = folderOf({ a: 1 }, { options: { in_scratch: true } });
  expect(scratch.find(["cat", "a", scratch.path("a")])).toEqual({ "file:#2": 1 });
});

it("leaves out an output, wherever else it is named", () => {
  const { find, path } = folderOf({ a: 1, b: 20, c: 300, d: 4000 });
  const files = { stdout: path("c"), creates: [path("d")] };
  expect(find("run a c d >b; index ./b", files)).toEqual({ "file:#1": 1 });
});

it("passes over what is no file, and what cannot be one", () => {
  const { find, path } = folderOf({ a: 1 });
  execFileSync("mkfifo", [path("pipe")]);
  symlinkSync("loop", path("loop"));
  const words = ["", ".", "..", "/", "/proc/self/status", "/dev/null", "a/b", "pipe", "loop"];
  expect(find(["run", ...words, "x".repeat(5000), "a\0"])).toEqual({});
});

it("measures a folder only if it is small and flat", () => {
  const wide = numbered(FIND_LIMITS.folderEntries + 1, "wide/");
  const { find } = folderOf({ "flat/a": 1, "flat/b": 20, "deep/a": 1, "deep/in/b": 1, ...wide });
  expect(find("run flat deep wide")).toEqual({ "file:#1": 21 });
});

it("totals more files than it lists, but gives no partial total", () => {
  const files = numbered(FIND_LIMITS.stats + 1, "f");
  const { find } = folderOf(files);
  const names = Object.keys(files);
  const some = find(["cat", ...names.slice(0, 50)])!;
  expect(Object.keys(some)).toHaveLength(FIND_LIMITS.files + 1);
  expect(some["files:"]).toBe(50);
  expect(find(["cat", ...names])).toEqual({ ...some, "files:": undefined });
});

it("stops looking once a slow filesystem has used up its time", () => {
  const { root } = folderOf({ a: 1, b: 2 });
  let nowMs = 0;
  const finder = new FileFinder({ cwd: root }, () => (nowMs += 0.4 * FIND_LIMITS.timeMs));
  expect(finder.bytesOf({ argv: ["cat", "a"] })).toEqual({ "file:#1": 1 });
  expect(finder.bytesOf({ argv: ["cat", "b"] })).toBeUndefined();
});
