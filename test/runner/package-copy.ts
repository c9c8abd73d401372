import { execFile } from "node:child_process";
import { chmodSync, cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { build } from "rolldown";
import { hogPath } from "../support/hog.js";

export const CHECKOUT = resolve(import.meta.dirname, "../..");
export const AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];

/** The worker and standalone.ts, laid out like the package in a folder that any user can read. */
export class PackageCopy {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "snug-package-")));
  /** The start of a command line for standalone.ts. */
  readonly standalone = [
    process.execPath,
    join(this.root, "dist/cli/standalone.cjs"),
    join(this.root, "bin/hog"),
  ];

  static async make() {
    const copy = new PackageCopy();
    chmodSync(copy.root, 0o755);
    writeFileSync(join(copy.root, "package.json"), "{}");
    cpSync(hogPath(), join(copy.root, "bin/hog"));
    for (const folder of ["native", "dist/native"]) {
      cpSync(join(CHECKOUT, folder), join(copy.root, folder), { recursive: true });
    }
    await build({
      platform: "node",
      input: {
        standalone: join(CHECKOUT, "test/runner/standalone.ts"),
        "node-keeper": join(CHECKOUT, "src/runner/node-keeper/main.ts"),
      },
      output: {
        dir: join(copy.root, "dist/cli"),
        format: "cjs",
        entryFileNames: "[name].cjs",
        chunkFileNames: "[name]-[hash].cjs",
      },
    });
    return copy;
  }

  /** Runs a command in the copy, and returns the lines of JSON that it printed. */
  async run([program, ...args]: string[], env: Record<string, string> = {}) {
    const options = { cwd: this.root, env: { PATH: "/usr/bin:/bin", ...env } };
    const { stdout } = await promisify(execFile)(program!, args, options);
    return stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  }

  remove() {
    rmSync(this.root, { recursive: true, force: true });
  }
}
