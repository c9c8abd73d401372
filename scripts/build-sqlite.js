// Copies SQLite's native modules into dist/native/, for src/system/sqlite-addon.ts. So the package
// depends on no other, and has no install script to run.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { inOrder, neededVersions, redirectVersion } from "./elf.js";

const PREBUILDS = "node_modules/@photostructure/sqlite/prebuilds";
/** That of RHEL 8, and the oldest on which Node 20 runs. */
const OLDEST_GLIBC = "GLIBC_2.28";

function prebuild(platform, libc) {
  return readFileSync(`${PREBUILDS}/${platform}/@photostructure+sqlite.${libc}.node`);
}

function save(platform, name, addon) {
  mkdirSync(`dist/native/${platform}`, { recursive: true });
  writeFileSync(`dist/native/${platform}/${name}`, addon);
}

/**
 * The module was linked on a later glibc, and so asks for the `exp`, `log`, `log2` and `pow` of
 * 2.29. Every glibc has them in its first version too, which differs only in how errors can be
 * hooked. They serve SQL's functions of those names, and the ranking of full-text searches.
 */
function forOldestGlibc(addon) {
  const versions = inOrder(neededVersions(addon), "GLIBC");
  const maths = versions.find(
    ({ library, name }) => `${library} ${name}` === "libm.so.6 GLIBC_2.29",
  );
  if (maths !== undefined) redirectVersion(addon, maths, versions[0]);
  const latest = inOrder([...neededVersions(addon), { name: OLDEST_GLIBC }], "GLIBC").at(-1).name;
  if (latest !== OLDEST_GLIBC) {
    throw new Error(`SQLite's module needs ${latest}, and so would not load on RHEL 8`);
  }
  return addon;
}

export function copySqlite() {
  for (const arch of ["x64", "arm64"]) {
    const [linux, darwin] = [`linux-${arch}`, `darwin-${arch}`];
    save(linux, "sqlite.node", forOldestGlibc(prebuild(linux, "glibc")));
    save(linux, "sqlite-musl.node", prebuild(linux, "musl"));
    save(darwin, "sqlite.node", prebuild(darwin, "glibc"));
  }
}
