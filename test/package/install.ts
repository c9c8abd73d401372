import { execFile } from "node:child_process";
import {
  chmodSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

export const CHECKOUT = resolve(import.meta.dirname, "../..");

/** All that the example's project may have besides the package. With these, npm needs no network. */
const ALREADY_THERE = ["typescript", "@types/node", "undici-types"];

/** The checkout and its build, packed, and installed in a copy of the SDK example that any user can read. */
export class Installed {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "snug-installed-")));
  readonly project = join(this.root, "project");
  readonly bin = join(this.project, "node_modules/.bin");
  files: string[] = [];
  /** What npm wrote to stderr as it installed the tarball. */
  warnings = "";
  /** The package.json that packing left in the source. */
  manifestAfter = "";

  async install() {
    const source = join(this.root, "source");
    chmodSync(this.root, 0o755);
    mkdirSync(source);
    // A copy, as packing alters package.json for a moment. The stamp saves a second build.
    const copy = '{ git ls-files -z; printf "dist\\0"; } | xargs -0 cp -a --parents -t "$1"';
    await sh(CHECKOUT, `${copy}; touch "$1/dist/.built"`, source);
    // Not a link: a set-up that found it stale would empty the checkout's own.
    await sh(CHECKOUT, 'cp -al node_modules "$1" || cp -af node_modules "$1"', source);
    const [packed] = JSON.parse((await sh(source, "npm pack --json")).stdout);
    this.manifestAfter = readFileSync(join(source, "package.json"), "utf8");
    this.files = packed.files.map(({ path }) => path);

    cpSync(join(source, "examples/sdk"), this.project, { recursive: true });
    for (const name of ALREADY_THERE) {
      const folder = join("node_modules", name);
      cpSync(join(CHECKOUT, folder), join(this.project, folder), { recursive: true });
    }
    // Without its links in .bin, npm would fetch a package again.
    await sh(this.project, "npm rebuild --ignore-scripts");
    const tarball = join(source, packed.filename);
    this.warnings = (await sh(this.project, 'npm install "$1"', tarball)).stderr;
    rmSync(source, { recursive: true });
  }

  remove() {
    rmSync(this.root, { recursive: true, force: true });
  }
}

function sh(cwd: string, text: string, ...args: string[]) {
  // An enclosing `npm test` passes down settings that name its own project.
  const own = Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name));
  const env = { ...Object.fromEntries(own), npm_config_offline: "true", npm_config_audit: "false" };
  return promisify(execFile)("sh", ["-ec", text, "sh", ...args], { cwd, env });
}
