// Installs what is missing and builds what is stale. It needs only Node, and prints only to stderr.
import { spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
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
  const { devDependencies } = readJson("package.json");
  const { optionalDependencies } = readJson("scripts/sqlite/package.json");
  const locked = readJson("package-lock.json").packages;
  return Object.keys({ ...devDependencies, ...optionalDependencies }).every((name) => {
    const folder = `node_modules/${name}`;
    return readJson(`${folder}/package.json`)?.version === locked[folder]?.version;
  });
}

function isBuilt() {
  // The saved bytecode suits only the Node that built it.
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== process.version) return false;
  const builtAt = statSync(stamp).mtimeMs;
  const inputs = ["src", "native", "scripts"].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name)),
  );
  return [...inputs, "package-lock.json"].every(
    (path) => statSync(join(root, path)).mtimeMs < builtAt,
  );
}

/**
 * For `npm install -g GIT_URL`, npm starts a second npm in a temporary clone. That one inherits `-g`,
 * and so installs a link to the clone. The first would unpack the package through the link, remove the
 * clone, and report success. Only the second has pacote's variable, and it still needs the link.
 */
function dropLinkToClone() {
  const { npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: isSecond } = process.env;
  if (!prefix || isSecond || !/\/_cacache\/tmp\/git-clone\w+$/.test(root)) return;
  const link = join(prefix, "lib/node_modules", readJson("package.json").name);
  if (!existsSync(link) || realpathSync(link) !== root) return;
  rmSync(link);
  mkdirSync(link);
}

dropLinkToClone();
if (!isInstalled()) {
  // These undo what an install of this package passes down. In a project, npm refuses --allow-scripts.
  delete process.env.npm_config_allow_scripts;
  const undone = ["--global=false", "--install-links=false", "--dry-run=false"];
  run("npm", ["ci", "--ignore-scripts", "--include=dev", "--include=optional", ...undone]);
}
if (!process.argv.includes("--no-build") && !isBuilt()) {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  run(process.execPath, ["scripts/build.js"]);
  run(process.execPath, ["scripts/build-types.js"]);
  writeFileSync(stamp, process.version);
}
