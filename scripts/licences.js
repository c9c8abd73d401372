import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const SQLITE = "node_modules/@photostructure/sqlite";
/** Where Debian, Fedora and Arch keep it. */
const MUSL_LICENCES = [
  "/usr/share/doc/musl/copyright",
  "/usr/share/licenses/musl-libc/COPYRIGHT",
  "/usr/share/licenses/musl/COPYRIGHT",
];

export const MUSL_HEADING = "musl (MIT), in the static programs of dist/native";

/** Writes the licence of every package that has code in the bundles, or in dist/native. */
export function writeLicences(path, modulePaths) {
  const folders = modulePaths.flatMap(
    (module) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(module)?.[0] ?? [],
  );
  // SQLite's module is compiled with these headers.
  folders.push("node_modules/node-addon-api");
  const sections = [...[...new Set(folders)].sort().map(ofPackage), ofSqlite(), ...ofMusl()];
  writeFileSync(path, sections.join(`\n${"-".repeat(80)}\n\n`));
}

function ofPackage(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json")));
  return `${name} ${version} (${license})\n\n${licenceIn(folder).trim()}\n`;
}

/** A few packages have theirs only as the last part of the README. */
function licenceIn(folder) {
  const file = readdirSync(folder).find((entry) => /^(licen[cs]e|copying)/i.test(entry));
  if (file !== undefined) return readFileSync(join(folder, file), "utf8");
  const [, text] = readFileSync(join(folder, "README.md"), "utf8").split(/^#+ licen[cs]e$/im);
  if (text === undefined) throw new Error(`${folder} has no licence to ship with its code`);
  return text;
}

function ofSqlite() {
  const header = readFileSync(`${SQLITE}/src/upstream/sqlite3.h`, "utf8");
  const [, version] = /^#define SQLITE_VERSION +"(.*)"/m.exec(header);
  const [notice] = /The author disclaims[^]*?than you give\./.exec(header);
  return `SQLite ${version} (public domain)\n\n${notice.replace(/^\*\* ?/gm, "")}\n`;
}

/** A machine without it has no musl-gcc, with which to have linked it in. */
function ofMusl() {
  const path = MUSL_LICENCES.find((one) => existsSync(one));
  return path === undefined ? [] : [`${MUSL_HEADING}\n\n${readFileSync(path, "utf8").trim()}\n`];
}
