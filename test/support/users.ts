import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, onTestFinished } from "vitest";
import { hogPath } from "./hog.js";
import { Home, SNUG, type CallOptions } from "./home.js";
import { need, needProgram, needRoot } from "./needs.js";
import { shortcut } from "./shortcut.js";

const AS_NOBODY = ["--reuid=65534", "--regid=65534", "--clear-groups"];

const BUILD = ["dist", "package.json"];

export type User = "root" | "an ordinary user";

let publicSnug = SNUG;

export function needOrdinaryUser() {
  if (!needRoot("act as another user") || !needProgram("setpriv", "util-linux")) return false;
  publicSnug = copyBuild();
  const { status } = spawnSync("setpriv", [...AS_NOBODY, process.execPath, "--check", publicSnug]);
  return need(status === 0, "keep Node where every user can read it");
}

/** Root and an ordinary user, or whichever of them the tests can be. */
export function users(): User[] {
  if (needOrdinaryUser()) return ["root", "an ordinary user"];
  return [process.getuid?.() === 0 ? "root" : "an ordinary user"];
}

/** The checkout may be in a folder that an ordinary user cannot enter. */
function copyBuild() {
  const copy = mkdtempSync(join(tmpdir(), "snug-build-"));
  afterAll(() => rmSync(copy, { recursive: true, force: true }));
  execFileSync("cp", ["-RL", "--parents", ...BUILD, copy], { cwd: join(SNUG, "../../..") });
  execFileSync("chmod", ["-R", "a+rX", copy]);
  return join(copy, "dist/cli/snug.cjs");
}

/** A home whose programs run as one user, with `snug-sh` on the PATH and `./hog` in its folder. */
export class UserHome extends Home {
  readonly hog = this.path("hog");
  readonly sdk = join(publicSnug, "../../sdk.js");
  private readonly dropsRoot: boolean;

  constructor(user: User, onFinished = onTestFinished) {
    super(onFinished, publicSnug);
    this.dropsRoot = user !== "root" && process.getuid?.() === 0;
    copyFileSync(hogPath(), this.hog);
    symlinkSync(join(dirname(publicSnug), "snug-sh"), join(this.root, "bin/snug-sh"));
    if (this.dropsRoot) execFileSync("chown", ["-hR", "65534:65534", this.root]);
  }

  /** A client trusts only a socket of its own user's. */
  override async stopServer() {
    if (await shortcut(this.env.SNUG_HOME!, "/v1/stop", { cancel: true })) return;
    await this.snug(["server", "stop", "--cancel"], { cwd: this.root });
  }

  override start(program: string, args: string[], options: CallOptions = {}) {
    if (!this.dropsRoot) return super.start(program, args, options);
    return super.start("setpriv", [...AS_NOBODY, program, ...args], options);
  }
}
