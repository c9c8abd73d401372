// Turns a home into text that can be reviewed.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { bootId } from "../../src/system/process-identity.js";
import { filesIn, PACKAGE, RECORDED } from "../../test/compatibility/stored-home.js";

/** Nothing reads these again. */
const LEFT_OUT = /(ballast|reserve\/\d|server\.log|-journal|nodes\.txt|partitions\.txt)$/;
const NO_BOOT = "00000000-0000-0000-0000-000000000000";
const SQLITE_MARK = "SQLite format 3\0";

export function neutral(text: string): string {
  return text
    .replaceAll(process.execPath, RECORDED.node)
    .replaceAll(PACKAGE, RECORDED.package)
    .replaceAll(bootId() ?? NO_BOOT, NO_BOOT);
}

/** An SQLite file becomes its dump, with `.sql` added to its name. */
export function saveFiles(from: string, to: string): void {
  for (const name of filesIn(from).filter((name) => !LEFT_OUT.test(name))) {
    const source = join(from, name);
    const text = readFileSync(source, "utf8");
    const isDatabase = text.startsWith(SQLITE_MARK);
    const target = join(to, isDatabase ? `${name}.sql` : name);
    const content = isDatabase ? String(execFileSync("sqlite3", [source, ".dump"])) : text;
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, neutral(content), { mode: statSync(source).mode | 0o644 });
  }
}

/** Plain statements, without comments, psql's own commands or one version's settings. */
export function dumpPostgres(url: string): string {
  const dump = String(execFileSync("pg_dump", ["--inserts", "--no-owner", url]));
  const lines = dump.split("\n").filter((line) => !/^($|--|\\|SET |SELECT pg_catalog)/.test(line));
  return neutral(`${lines.join("\n")}\n`);
}
