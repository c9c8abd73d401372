/** Starts the command, failing in the same steps and ways as the C keeper. */
import { spawn, type ChildProcess } from "node:child_process";
import { accessSync, closeSync, constants, existsSync, openSync, statSync } from "node:fs";
import { constants as system, getPriority } from "node:os";
import type { Adjustments } from "../../core/surroundings.js";
import { errorCode, orNull } from "../../system/system-error.js";
import type { FailedStep, KeeperRequest } from "../keepers/protocol.js";
import { writeKernelFile } from "../kernel-files.js";
import { readOwnOomScoreAdj } from "../measure/proc.js";

const DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin";
const REWRITE = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC;

export class StartFailure extends Error {
  constructor(
    readonly step: FailedStep,
    readonly errno: number,
  ) {
    super(`${step} failed with errno ${errno}`);
  }
}

export function errnoOf(error: unknown): number {
  return (
    (system.errno as Record<string, number | undefined>)[errorCode(error) ?? ""] ?? system.errno.EIO
  );
}

/** Runs one step of a start, and names it in any failure. */
export function inStep<Value>(step: FailedStep, action: () => Value): Value {
  try {
    return action();
  } catch (error) {
    throw error instanceof StartFailure ? error : new StartFailure(step, errnoOf(error));
  }
}

/** The child leads a session of its own. If it has no pid, ask `whyNotSpawned`. */
export function spawnCommand(
  request: KeeperRequest,
  wrapper: string[],
  outputFds: number[],
): ChildProcess {
  const [name = ""] = request.argv;
  const [argv0, ...args] = [...wrapper, ...request.argv];
  const env = { ...request.env, ...request.attemptEnv };
  const ownScore = request.oomScoreAdj === null ? null : readOwnOomScoreAdj();
  const opened: number[] = [];
  const open = (step: FailedStep, path: string, flags: number): number => {
    // Opening a named pipe must not hold up the keeper.
    const fd = inStep(step, () => openSync(path, flags | constants.O_NONBLOCK));
    opened.push(fd);
    return fd;
  };
  // The child inherits the directory, the mask and the score.
  inStep("cwd", () => process.chdir(request.cwd));
  const ownUmask = process.umask(request.umask);
  try {
    const { stdinPath, stdoutPath, stderrPath } = request;
    const inputFd = open("stdin", stdinPath ?? "/dev/null", constants.O_RDONLY);
    let [stdoutFd, stderrFd] = outputFds;
    if (stdoutPath) stdoutFd = open("stdout", stdoutPath, REWRITE);
    if (stderrPath)
      stderrFd = stderrPath === stdoutPath ? stdoutFd : open("stderr", stderrPath, REWRITE);
    const program = inStep("exec", () => findProgram(name, env.PATH ?? DEFAULT_PATH));
    const stdio = [inputFd, stdoutFd, stderrFd];
    setOomScore(request.oomScoreAdj);
    return inStep("exec", () =>
      spawn(wrapper[0] ?? program, args, { argv0, env, stdio, detached: true }),
    );
  } finally {
    setOomScore(ownScore);
    for (const fd of opened) closeSync(fd);
    process.umask(ownUmask);
    process.chdir("/");
  }
}

export function whyNotSpawned(child: ChildProcess): Promise<StartFailure> {
  return new Promise((settle) => {
    child.on("error", (error) => {
      // The program itself has been found, so what is missing is the one that its first line names.
      const steps: Record<string, FailedStep> = { ENOENT: "interpreter", EACCES: "exec" };
      settle(new StartFailure(steps[errorCode(error) ?? ""] ?? "spawn", errnoOf(error)));
    });
  });
}

function findProgram(name: string, searchPath: string): string {
  if (name.includes("/")) {
    accessSync(name, constants.X_OK);
    return name;
  }
  // An empty entry means the working directory.
  const files = searchPath
    .split(":")
    .map((folder) => `${folder || "."}/${name}`)
    .filter((path) => existsSync(path) && !statSync(path).isDirectory());
  const program = files.find((path) => orNull(() => accessSync(path, constants.X_OK)) !== null);
  if (program !== undefined) return program;
  throw new StartFailure("exec", files.length > 0 ? system.errno.EACCES : system.errno.ENOENT);
}

function setOomScore(score: number | null): void {
  if (score !== null) orNull(() => writeKernelFile("/proc/self/oom_score_adj", score));
}

const FOLDERS = ["/usr/bin", "/bin", ...(process.env.PATH?.split(":") ?? [])];

interface Wrapping {
  /** To put before the command. Each program in them becomes the next. */
  words: string[];
  /** A program that was needed is not installed. */
  unmet: boolean;
}

/** Node cannot set a child's niceness, limits or CPUs before it runs, so other programs do. */
export function wrappingFor(adjustments: Adjustments | undefined): Wrapping {
  const wrapping: Wrapping = { words: [], unmet: false };
  if (adjustments === undefined) return wrapping;
  const wrap = (name: string, ...args: string[]): void => {
    const program = FOLDERS.map((folder) => `${folder}/${name}`).find((path) => existsSync(path));
    if (program === undefined) wrapping.unmet = true;
    else wrapping.words.push(program, ...args);
  };
  const { niceness, limits, cpus } = adjustments;
  const flags = Object.entries(limits).map(
    ([name, { soft, hard }]) => `--${name}=${soft ?? "unlimited"}:${hard ?? "unlimited"}`,
  );
  if (niceness !== null) wrap("nice", "-n", String(niceness - getPriority()), "--");
  if (cpus !== null) wrap("taskset", "-c", cpus.join(","));
  if (flags.length > 0) wrap("prlimit", ...flags, "--");
  return wrapping;
}
