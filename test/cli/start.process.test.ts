import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { VERSION } from "../../src/core/version.js";
import { copyBuild } from "../support/build-copy.js";
import { Home } from "../support/home.js";

it("starts from its bytecode, and from its source if that is unfit or missing", () => {
  const cli = copyBuild(join(new Home().root, "copy"));
  const bytecode = join(
    cli,
    readdirSync(cli).find((name) => /^main-.*\.bytecode$/.test(name))!,
  );
  const printedVersion = () =>
    execFileSync(process.execPath, [join(cli, "snug.cjs"), "--version"], { encoding: "utf8" });

  // V8 compares only the source's length, so this version tells which of the two ran.
  const sourceVersion = VERSION.replace(/\d/g, "9");
  const main = join(cli, "main.cjs");
  writeFileSync(main, readFileSync(main, "utf8").replace(`"${VERSION}"`, `"${sourceVersion}"`));

  expect(printedVersion()).toContain(VERSION);
  writeFileSync(bytecode, "not bytecode");
  expect(printedVersion()).toContain(sourceVersion);
  rmSync(bytecode);
  expect(printedVersion()).toContain(sourceVersion);
});
