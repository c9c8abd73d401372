/** Words a job for `sbatch`, and reads what `sbatch` made of it. */
import { join } from "node:path";
import { InputError } from "../core/errors.js";
import type { Resources } from "../core/scheduler/attempt.js";
import type { SlurmRequest } from "../core/scheduler/settings.js";
import { failureText, runSlurm } from "./command.js";
import { cpuFlags, layoutFlags, memoryFlag, signalledEarlier } from "./job-shape.js";

export interface JobOrder {
  /** Unique, since it is how a job is found again. */
  name: string;
  request: Pick<SlurmRequest, "partition" | "account" | "qos" | "flags" | "memPerCpu" | "shape">;
  size: Resources;
  /** In place of the usual flag, where the site would refuse that. */
  memoryFlags?: string[];
  /** Null leaves it to the request's flags, or to the partition. */
  timeLimitMs: number | null;
  /** The limit to try next if Slurm refuses the job. */
  fallbackTimeMs?: number | null;
  /** When snug itself stops the command, which `--signal` is to count back from. */
  timeoutMs?: number | null;
  /** The job starts here, and Slurm's own words about it go to the file `output` here. */
  folder: string;
  output: string;
  argv: string[];
  /** The first of these whose `check` succeeds on the node is run in place of `argv`. */
  preferred?: { check: string[]; argv: string[] }[];
  /** As `jobEnvironment` left it. The job inherits it. */
  env: Readonly<Record<string, string>>;
}

export type Submitted =
  | { kind: "accepted"; id: string }
  /** The user or the account has all the jobs that it may. */
  | { kind: "at_limit"; words: string }
  /** Slurm may or may not have the job. */
  | { kind: "unsure"; words: string }
  | { kind: "refused"; words: string };

/** A busy controller is slow, and giving up on it only leaves doubt. */
const TIME_LIMIT_MS = 60_000;
const MINUTE_MS = 60_000;

const AT_LIMIT = /(Max|Grp)Submit\w*Job/i;
const NO_ANSWER =
  /unable to contact|timed out|connect failure|connection (refused|reset)|zero bytes|temporarily|try again|standby mode|communication/i;

const OWN_FLAGS: [RegExp, string][] = [
  [/^--mem(-per-[cg]pu)?(=|$)/, "give --memory"],
  [/^(--cpus-per-task(=|$)|-c)/, "give --cpus"],
  [/^(--partition(=|$)|-p)/, "give --partition"],
  [/^(--job-name(=|$)|-J)/, "give --job"],
  [
    /^(--(output|error|input|chdir)(=|$)|-[oeiD])/,
    "snug keeps the logs, and has --stdin and --cwd",
  ],
  [/^(--array(=|$)|-a)/, "use snug map"],
  [/^(--(wrap|wait|test-only|clusters?|requeue)(=|$)|-[WM])/, "snug could not follow such a job"],
];

export function checkFlags(flags: string[]): void {
  for (const flag of flags) {
    const remedy = OWN_FLAGS.find(([pattern]) => pattern.test(flag))?.[1];
    if (remedy !== undefined) throw new InputError(`${flag} cannot be passed on; ${remedy}`);
  }
}

/** Of two flags for one thing the later wins, so the user's come between defaults and essentials. */
export function sbatchArguments(order: JobOrder): string[] {
  const { request, size, timeLimitMs } = order;
  const flag = (name: string, value: string | number | null): string[] =>
    value === null ? [] : [`--${name}=${value}`];
  const minutes = timeLimitMs === null ? null : Math.ceil(timeLimitMs / MINUTE_MS);
  const slackMs = minutes && order.timeoutMs ? minutes * MINUTE_MS - order.timeoutMs : 0;
  const layout = layoutFlags(request, size);
  // A script's flags beat those of snug.toml, which beat snug's own.
  const asked = request.shape ? [...request.flags, ...layout] : [...layout, ...request.flags];
  return [
    "--export=ALL",
    ...flag("account", request.account),
    ...flag("qos", request.qos),
    ...asked.map((word) => signalledEarlier(word, slackMs)),
    ...flag("partition", request.partition),
    ...flag("time", minutes),
    ...cpuFlags(request, size),
    ...(order.memoryFlags ?? [memoryFlag(request, size)]),
    `--job-name=${order.name}`,
    `--chdir=${order.folder}`,
    // Slurm reads a percent sign as a pattern, even in the folder of a relative name.
    `--output=${join(order.folder, order.output).replaceAll("%", "%%")}`,
    ...["--open-mode=append", "--no-requeue", "--parsable"],
  ];
}

/** The arguments are snug's own paths and token. The user's Node options are for the command alone. */
export function batchScript({
  argv,
  preferred = [],
}: Pick<JobOrder, "argv" | "preferred">): string {
  const line = (words: string[]): string =>
    words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");
  const tries = preferred.map(
    (one) => `${line(one.check)} 2>/dev/null && exec ${line(one.argv)}\n`,
  );
  return `#!/bin/sh\n${tries.join("")}unset NODE_OPTIONS\nexec ${line(argv)}\n`;
}

export async function sbatch(order: JobOrder): Promise<Submitted> {
  const answer = await runSlurm({
    program: "sbatch",
    args: sbatchArguments(order),
    input: batchScript(order),
    env: {},
    extraEnv: order.env,
    cwd: order.folder,
    timeLimitMs: TIME_LIMIT_MS,
  });
  if (answer.ok) {
    // A site's wrapper may say more, and a federation adds the cluster's name.
    const id = /^(\d+)(;\S+)?$/m.exec(answer.stdout)?.[1];
    if (id !== undefined) return { kind: "accepted", id };
    return { kind: "unsure", words: "sbatch printed no job id" };
  }
  const { failure } = answer;
  const words = failureText(failure).replaceAll("sbatch: error: ", "");
  if (failure.kind === "not_started") return { kind: "refused", words };
  if (failure.kind !== "failed" || failure.exitCode === null) return { kind: "unsure", words };
  if (AT_LIMIT.test(failure.stderr)) return { kind: "at_limit", words };
  return { kind: NO_ANSWER.test(failure.stderr) ? "unsure" : "refused", words };
}

/** Whether sbatch's complaint shows that Slurm certainly did not take the job. */
export function isRefusal(stderr: string): boolean {
  return /submission failed|allocation failure/.test(stderr) && !NO_ANSWER.test(stderr);
}
