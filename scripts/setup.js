// Installs what is missing and builds what is stale. It needs only Node, and prints only to stderr.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const stamp = join(root, "dist", ".built");

function run(program, args) {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: ["ignore", 2, 2] });
  if (error) console.error(`${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function readJson(path) {
  try {
    return JSON.parse(readFileSync(join(root, path), "utf8"));
  } catch {
    return null;
  }
}

function isInstalled() {
  const { dependencies, devDependencies } = readJson("package.json");
  const locked = readJson("package-lock.json").packages;
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const folder = `node_modules/${name}`;
    return readJson(`${folder}/package.json`)?.version === locked[folder]?.version;
  });
}

function isBuilt() {
  const builtAt = statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const inputs = ["src", "native", "scripts"].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name)),
  );
  return [...inputs, "package-lock.json"].every(
    (path) => statSync(join(root, path)).mtimeMs < builtAt,
  );
}

if (!isInstalled()) {
  // The flags undo what a global or production install of this package passes down.
  run("npm", ["ci", "--ignore-scripts", "--include=dev", "--global=false", "--dry-run=false"]);
}
if (!process.argv.includes("--no-build") && !isBuilt()) {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  run(process.execPath, ["scripts/build.js"]);
  run(process.execPath, ["scripts/build-types.js"]);
  writeFileSync(stamp, "");
}
