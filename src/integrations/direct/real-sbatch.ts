/** Calls the real sbatch as the user would have: with their environment and limits, for as long as it takes. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { binaryArguments, binaryVariables } from "../../shell/encoding.js";
import { signalStatus } from "../../shell/exit-status.js";
import { STDERR, STDOUT, type Descriptor } from "../../shell/output/print.js";
import { caller } from "../../system/caller.js";
import { startOf } from "../../system/files.js";
import { dieOf, ENDING_SIGNALS } from "../../system/hang-up.js";
import { SHIMS_MARKER, withoutShims } from "../../system/shims.js";
import { orNull } from "../../system/system-error.js";
import { SIGNATURE } from "../generated-files.js";

export interface SbatchCall {
  words: string[];
  /** The script, where snug has read it from stdin. */
  input: Buffer | null;
  /** Gets what sbatch prints, as it comes. */
  output: (descriptor: Descriptor, bytes: Buffer) => void;
}

/** A script or an `--export-file` may be an open descriptor, which Node would not pass on. */
const DESCRIPTOR = /(?:\/dev\/fd\/|\/proc\/self\/fd\/|^--export-file=)(\d{1,3})$/;

/** Returns its exit status, as a shell would give it. */
export async function callSbatch({ words, input, output }: SbatchCall): Promise<number> {
  const stdio: ("inherit" | "pipe" | number)[] = [input ? "pipe" : "inherit", "pipe", "pipe"];
  for (const descriptor of words.map((word) => Number(DESCRIPTOR.exec(word)?.[1]))) {
    if (descriptor > STDERR && existsSync(`/dev/fd/${descriptor}`)) stdio[descriptor] = descriptor;
  }
  const sbatch = realSbatch();
  // sbatch hands its limits on to the job, and Node has raised this one.
  const limits = caller.openFiles === null ? [] : ["prlimit", `--nofile=${caller.openFiles}:`];
  const [program = "", ...args] = exactCommand([...limits, sbatch, ...words]);
  const child = spawn(program, args, { env: environmentFor(sbatch), stdio: [...stdio] });
  for (const signal of ENDING_SIGNALS) process.on(signal, () => child.kill(signal));
  child.stdout?.on("data", (bytes: Buffer) => output(STDOUT, bytes));
  child.stderr?.on("data", (bytes: Buffer) => output(STDERR, bytes));
  child.stdin?.on("error", () => {}).end(input);
  const [code, signal] = (await once(child, "close")) as [number | null, NodeJS.Signals];
  if (signal === "SIGINT") process.once("exit", () => dieOf(signal));
  return code ?? signalStatus(signal);
}

/** A shim may also have been linked or copied into another folder. */
function realSbatch(): string {
  for (const folder of (process.env.PATH ?? "").split(delimiter)) {
    const path = resolve(folder, "sbatch");
    const isProgram = orNull(() => accessSync(path, constants.X_OK)) !== null;
    if (isProgram && !startOf(path).includes(SIGNATURE)) return path;
  }
  throw new Error("--direct needs Slurm's own sbatch, and there is none on the PATH");
}

/**
 * A folder of `snug shims --direct` stays on the job's PATH, so that what the job submits is sized
 * too. It goes if sbatch is a site's script, which may look on the PATH for the next one and find snug.
 */
function environmentFor(sbatch: string): NodeJS.ProcessEnv {
  const { env } = process;
  const hasLocalShims = (folder: string): boolean =>
    [SHIMS_MARKER, "squeue"].every((name) => existsSync(join(folder, name)));
  const isPlain =
    !startOf(sbatch).startsWith("#!") && !env.PATH?.split(delimiter).some(hasLocalShims);
  return isPlain ? env : withoutShims(env);
}

/** Node cannot pass on bytes that are not UTF-8, so bash is given them as escapes. */
function exactCommand(command: string[]): string[] {
  const [args, variables] = [binaryArguments(), binaryVariables()];
  if (args.length + variables.length === 0) return command;
  const words = command.map((word) => {
    const index = args.findIndex((bytes) => bytes.toString() === word);
    return index < 0 ? Buffer.from(word) : (args.splice(index, 1)[0] as Buffer);
  });
  const quoted = [...variables, ...words].map(
    (bytes) => `$'${bytes.toString("hex").replace(/../g, "\\x$&")}'`,
  );
  return ["bash", "--norc", "-c", `exec env ${quoted.join(" ")}`];
}
