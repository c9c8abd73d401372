// Packs the built package with the Node that runs this, as an archive that needs nothing installed.
// Its one argument is the file to write, whose ending chooses tar's compression.
import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { commandHead, OWN_NODE } from "./command-head.js";
import { inOrder, isElf, neededLibraries, neededVersions } from "./elf.js";
import { MUSL_HEADING } from "./licences.js";

const ROOT = resolve(import.meta.dirname, "..");
const PLATFORM = `${process.platform}-${process.arch}`;
const NATIVE = `dist/native/${PLATFORM}`;
const SQLITE = `${NATIVE}/sqlite.node`;
const LICENCES = "dist/THIRD-PARTY-LICENSES.txt";
/** glibc's own, and the two of GCC's that every distribution's package manager needs. */
const SYSTEM_LIBRARY = /^(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux)/;
/** From Node's folder, as nodejs.org and NodeSource lay it out. */
const NODE_LICENCES = ["../LICENSE", "../share/doc/nodejs/LICENSE"];
const OTHER_NODE = "run this with a Node from nodejs.org, for Linux with glibc";

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const NAME = `snug-${manifest.version}-${PLATFORM}`;

/** Returns what the archive asks of a machine, in words. */
function checkNode() {
  const node = readFileSync(process.execPath);
  if (!isElf(node)) throw new Error(`there is no archive for ${PLATFORM}; ${OTHER_NODE}`);
  const foreign = neededLibraries(node).filter((name) => !SYSTEM_LIBRARY.test(name));
  if (foreign.length > 0) {
    throw new Error(`${process.execPath} needs ${foreign.join(", ")}; ${OTHER_NODE}`);
  }
  const versions = [node, readFileSync(join(ROOT, SQLITE))].flatMap(neededVersions);
  const [glibc, cxx] = ["GLIBC", "GLIBCXX"].map((family) => inOrder(versions, family).at(-1).name);
  return `${glibc.replace("GLIBC_", "glibc ")} and a libstdc++ with ${cxx}`;
}

function findNodeLicence() {
  const paths = NODE_LICENCES.map((path) => resolve(dirname(process.execPath), path));
  const found = paths.find((path) => existsSync(path) && /^Node\.js is/.test(readFileSync(path)));
  if (found !== undefined) return found;
  throw new Error(`Node's licence is in none of ${paths.join(", ")}; ${OTHER_NODE}`);
}

/** A static glibc would bring the LGPL's duties, and a shared one the version of this machine. */
function checkPrograms() {
  const names = readdirSync(join(ROOT, NATIVE)).filter((name) => !name.endsWith(".node"));
  const hasGlibc = (name) => readFileSync(join(ROOT, NATIVE, name)).includes("GLIBC_");
  const hasLicence = readFileSync(join(ROOT, LICENCES)).includes(MUSL_HEADING);
  if (names.includes("snug-keeper") && !names.some(hasGlibc) && hasLicence) return;
  throw new Error(
    "the keeper was not built with musl-gcc, or musl's licence was not found; " +
      "install musl-tools, remove dist, and run this again",
  );
}

function copyPackage(folder) {
  const isWanted = (path) => {
    const isForeign = dirname(path) === join(ROOT, "dist/native") && basename(path) !== PLATFORM;
    return !isForeign && !/(\/sqlite-musl\.node|\/\.built)$/.test(path);
  };
  for (const name of [...manifest.files, "README.md", "LICENSE", "package.json"]) {
    cpSync(join(ROOT, name), join(folder, name), { recursive: true, filter: isWanted });
  }
}

/** Node goes beside the bundles, where snug-sh looks for it, and not in `bin`, which is for a PATH. */
function addNode(nodeLicence) {
  copyFileSync(process.execPath, "dist/cli/node");
  const command = readFileSync(manifest.bin.snug, "utf8");
  writeFileSync(manifest.bin.snug, commandHead(OWN_NODE) + command.replace(/^.*\n.*\n/, ""));
  mkdirSync("bin");
  for (const [name, path] of Object.entries(manifest.bin)) symlinkSync(`../${path}`, `bin/${name}`);
  mkdirSync("licences");
  copyFileSync(nodeLicence, "licences/node.txt");
  symlinkSync(`../${LICENCES}`, "licences/libraries.txt");
}

function writeArchive(target) {
  const needs = checkNode();
  const nodeLicence = findNodeLicence();
  checkPrograms();
  const stage = mkdtempSync(join(tmpdir(), "snug-archive-"));
  try {
    copyPackage(join(stage, NAME));
    process.chdir(join(stage, NAME));
    addNode(nodeLicence);
    const forAnyone = ["--owner=0", "--group=0", "--numeric-owner", "--mode=u+w,go-w,a+rX"];
    execFileSync("tar", ["--force-local", "-caf", target, ...forAnyone, "-C", stage, NAME], {
      stdio: "pipe",
    });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
  const megabytes = Math.round(statSync(target).size / 2 ** 20);
  console.log(`${target}: ${megabytes} MB, with Node ${process.versions.node}; it needs ${needs}`);
}

try {
  const [file = join(ROOT, `${NAME}.tar.gz`), ...rest] = process.argv.slice(2);
  if (rest.length > 0 || !/\.tar(\.(gz|xz|zst|bz2))?$/.test(file)) {
    throw new Error(
      "give at most one file, ending in .tar, .tar.gz, .tar.xz, .tar.zst or .tar.bz2",
    );
  }
  // npm runs scripts in the package's folder, but the argument was typed in this one.
  writeArchive(resolve(process.env.INIT_CWD ?? ".", file));
} catch (error) {
  console.error(`No archive was made: ${error.message}`);
  process.exitCode = 1;
}
