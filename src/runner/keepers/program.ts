/** Chooses the program that commands are launched through. */
import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../../core/errors.js";
import { packagePath } from "../../system/package-path.js";
import { errorCode, errorMessage, orNull } from "../../system/system-error.js";
import { holdProgram, KEEP_SCRIPT_PATH } from "./held-program.js";
import { compiledKeeperPath, packagedKeeperPath } from "./locate.js";

export interface KeeperProgram {
  launcher: "keeper" | "node";
  path: string;
  args: string[];
  /** Why the C keeper was wanted but cannot be used. */
  fallbackReason: string | null;
}

const COMPILERS = [["musl-gcc", "-static"], ["cc", "-static"], ["cc"]] as const;
const RUN_TIMEOUT_MS = 60_000;

export async function chooseKeeper(
  home: string,
  wanted: "auto" | "keeper" | "node",
): Promise<KeeperProgram> {
  if (wanted === "node") return nodeKeeper(null);
  const found = await findOrCompile(home);
  if ("path" in found) {
    return { launcher: "keeper", path: found.path, args: ["serve"], fallbackReason: null };
  }
  if (wanted === "auto") return nodeKeeper(found.problem);
  throw new InputError(`launcher "keeper": ${found.problem}; use "auto" or "node"`);
}

/** Returns what gives the command line of a keeper of this build, whatever becomes of the package. */
export function holdKeeper({ launcher, path, args }: KeeperProgram): () => [string, ...string[]] {
  // The archive's Node is part of its package.
  const program = holdProgram(path);
  if (launcher === "keeper") return () => [program(), ...args];
  const script = holdProgram(nodeKeeperPath());
  return () => [program(), KEEP_SCRIPT_PATH, script()];
}

function nodeKeeperPath(): string {
  return packagePath("dist/cli/node-keeper.cjs");
}

function nodeKeeper(fallbackReason: string | null): KeeperProgram {
  return { launcher: "node", path: process.execPath, args: [nodeKeeperPath()], fallbackReason };
}

async function findOrCompile(home: string): Promise<{ path: string } | { problem: string }> {
  if (process.platform !== "linux") return { problem: "the C keeper runs only on Linux" };
  const packaged = packagedKeeperPath();
  if (await works(packaged)) return { path: packaged };
  // Some package managers drop the permission to execute.
  if (orNull(() => chmodSync(packaged, 0o755)) !== null && (await works(packaged))) {
    return { path: packaged };
  }
  const path = compiledKeeperPath(home);
  if (await works(path)) return { path };
  const problem = await compile(path).catch((error) => `compiling failed: ${errorMessage(error)}`);
  if (problem === null) return { path };
  return { problem: `the package has no keeper that runs on this machine, and ${problem}` };
}

/** Gives what went wrong, or null. */
async function compile(target: string): Promise<string | null> {
  const folder = packagePath("native");
  const sources = readdirSync(folder)
    .filter((name) => name.endsWith(".c"))
    .map((name) => join(folder, name));
  const partial = `${target}.${process.pid}`;
  mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
  let problem = "there is no C compiler";
  for (const [compiler, ...linking] of COMPILERS) {
    const failure = await run(compiler, ["-O2", ...linking, "-o", partial, ...sources]);
    if (failure === "ENOENT") continue;
    if (failure === null && (await works(partial))) {
      renameSync(partial, target);
      return null;
    }
    problem = failure === null ? "a compiled one does not run" : `${compiler} failed: ${failure}`;
    rmSync(partial, { force: true });
  }
  return problem;
}

async function works(path: string): Promise<boolean> {
  return (await run(path, ["check"]).catch(errorMessage)) === null;
}

/** Gives the first line of the program's complaint, or null if it succeeded. */
function run(program: string, args: string[]): Promise<string | null> {
  return new Promise((settle) => {
    execFile(program, args, { timeout: RUN_TIMEOUT_MS }, (error, _stdout, stderr) => {
      settle(error === null ? null : stderr.split("\n")[0] || (errorCode(error) ?? error.message));
    });
  });
}
