import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { safeText } from "../../src/core/safe-text.js";
import { placeholdersFor } from "../../src/shell/map/placeholders.js";
import { compileTemplate } from "../../src/shell/map/template.js";
import { safeJson } from "../../src/shell/output/print.js";
import { tableLines } from "../../src/shell/output/table.js";
import { InputSizer } from "../../src/shell/submit/input-size.js";
import { folderOf } from "../config/folder.js";

describe("a map's template", () => {
  const find = placeholdersFor({ count: 1, names: [] });

  test("takes the value at every {}, or else at its end", () => {
    const row = (value: string) => ({ values: [value], number: 1 });
    expect(compileTemplate(["cp", "{}", "{}.bak"], find)(row("$& a"))).toEqual([
      "cp",
      "$& a",
      "$& a.bak",
    ]);
    expect(compileTemplate(["gzip", "-k"], find)(row("a b"))).toEqual(["gzip", "-k", "a b"]);
  });

  const texts = [
    "printf %s. {}",
    "printf %s.",
    "printf %s '{}.'",
    'printf %s "{}."',
    'printf %s "$(printf %s. {})"',
    `(printf %s "$(printf %s "{}")"); printf %s '.'`,
    "# it's {}\nprintf %s. {} # {}",
  ];
  const bashTexts = [...texts, "printf %s $'{}.'", ": $'\\''; cat <(printf %s. {})"];

  test.each([
    ...texts.map((text) => [text, "/bin/sh"]),
    ...bashTexts.map((text) => [text, "bash"]),
  ])("as the text %j of %s passes any value as it is", (text, shell) => {
    const unit = fc.constantFrom(..."a '\"$`\\*;(){},!#~=é");
    fc.assert(
      fc.property(fc.string({ unit }), (value) => {
        const [program, ...args] = compileTemplate(text, find, { shell })({
          values: [value],
          number: 1,
        });
        expect(execFileSync(program, args, { encoding: "utf8" })).toBe(`${value}.`);
      }),
      { seed: 1, numRuns: 25 },
    );
  });
});

describe("output", () => {
  test("spells out whatever a terminal would obey", () => {
    expect(safeText("\x1b[2Ja\nb\x9b\u202eé")).toBe("\\x1b[2Ja\\nb\\x9b\\u202eé");
    expect(safeJson("\x1b\x9b")).toBe('"\\u001b\\u009b"');
  });

  test("aligns tables by display width", () => {
    const columns = [{ title: "JOB" }, { title: "N", align: "right" as const }];
    const rows = [
      ["日本語", 10],
      ["e\u0301", null],
    ];
    expect(tableLines(columns, rows)).toEqual(["JOB      N", "日本語  10", "e\u0301        -"]);
  });
});

describe("the size of inputs", () => {
  test("adds files and folders, whatever their names, without following a loop", () => {
    const root = folderOf({ one: "1", "data/a": "22", "data/deep/b": "4444" });
    writeFileSync(Buffer.from(`${root}/data/caf\xe9`, "latin1"), "88888888");
    symlinkSync(root, join(root, "data/loop"));
    symlinkSync("gone", join(root, "data/dangling"));
    expect(new InputSizer(root, false).totalBytes(["one", "data"])).toBe(15);
  });

  test("is unknown while an earlier run has yet to write one", () => {
    const root = folderOf({ one: "1" });
    expect(new InputSizer(root, true).totalBytes(["one", "later"])).toBeUndefined();
    expect(() => new InputSizer(root, false).totalBytes(["later"])).toThrow("no such file");
  });
});
