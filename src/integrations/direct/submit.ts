/** `snug sbatch --direct`: the user's own call of the real sbatch, with another figure for memory or time. */
import { isatty } from "node:tty";
import { blaming } from "../../config/blame.js";
import { checkJobName } from "../../config/job-name.js";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { SECOND_MS } from "../../core/units.js";
import { readBounded, STDIN } from "../../input/bytes.js";
import { addFlags } from "../../shell/flags.js";
import { STDOUT, writeNow, type Descriptor } from "../../shell/output/print.js";
import { runSlurm } from "../../slurm/command.js";
import { isRefusal } from "../../slurm/sbatch.js";
import { errorMessage, orNull } from "../../system/system-error.js";
import { Options } from "../sbatch/request.js";
import { hookCommand, sayBesideAnswer } from "../tool-run.js";
import { passArguments, type PassedArguments } from "./arguments.js";
import { planOf, SCRIPT_MAX_BYTES, type OwnOptions, type Plan } from "./plan.js";
import { callSbatch } from "./real-sbatch.js";

/** With `--parsable` the id stands alone. Either form may end with the cluster's name. */
const JOB_ID = /^(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?\n/m;
/** Snakemake takes a job for refused if it finds "submission failed" on stderr. */
const REFUSAL_WORDING = /sbatch: error: |Batch job submission failed: /g;
const LOOK_UP_MS = 5 * SECOND_MS;

export async function sbatchDirect(args: string[], isShim: boolean): Promise<number> {
  const { passed, own } = readDirect(args, isShim);
  const typed = new Options(passed.given);
  if (typed.last("help", "usage", "version")) {
    return callSbatch({ words: passed.words, input: null, output: pass });
  }
  const readsStdin = passed.operands.length === 0 && !typed.last("wrap") && !isatty(0);
  const input = readsStdin ? await readBounded(STDIN, SCRIPT_MAX_BYTES) : null;
  const plan = await planOf(passed, input, own).catch(unchanged);
  const say = (notice: string): void => sayBesideAnswer(notice, isShim);

  let isChanged = plan.changes.length > 0;
  let notices = [...plan.changes.map(({ notice }) => notice), ...plan.notices];
  const accepted = (id: string | null): void => {
    notices.forEach(say);
    try {
      if (id !== null) plan.learning?.record.add(plan.learning.submitted(id, isChanged));
    } catch (error) {
      say(`cannot learn from job ${id}: ${errorMessage(error)}`);
    }
  };
  let answer = await submit(withChanges(passed, plan), input, accepted);
  if (isChanged && plan.mayUndo && answer.id === null && isRefusal(answer.heldText())) {
    const words = answer.heldText().replace(REFUSAL_WORDING, "").trim().replaceAll("\n", "; ");
    const flags = plan.changes.map(({ flag }) => flag).join(" ");
    isChanged = false;
    notices = [`submitted unchanged, as Slurm refused ${flags}: ${words}`, ...plan.notices];
    answer = await submit(passed.words, input, accepted);
  }
  answer.release();
  if (answer.id === null && answer.status === 0) {
    accepted(typed.last("quiet") && !typed.last("test-only") ? await newestId(plan) : null);
  }
  return answer.status;
}

/** Through a shim, `--job` is what it is to sbatch: short for `--job-name`. */
function readDirect(args: string[], isShim: boolean): { passed: PassedArguments; own: OwnOptions } {
  const command = hookCommand("sbatch").option("--direct");
  if (!isShim) command.option("--job <NAME>");
  const { memory, timeout, learn } = RUN_SETTINGS;
  const flags = addFlags(command, { memory, timeout, learn });
  const passed = passArguments(args, "", command.options);
  const { job } = command.parse(passed.own, { from: "user" }).opts<{ job?: string }>();
  if (job !== undefined) blaming("--job", () => checkJobName(job));
  return { passed, own: { job, flags: flags.read() } };
}

function unchanged(error: unknown): Plan {
  const notices = [`submitted unchanged: ${errorMessage(error)}`];
  return { changes: [], mayUndo: false, notices, learning: null };
}

/** A flag beats directives and variables. It goes first, or just after the user's own of that name. */
function withChanges({ words, given }: PassedArguments, { changes }: Plan): string[] {
  const placed = changes.map(({ option: name, flag }) => ({
    flag,
    at: given.findLast(({ option }) => option.name === name)?.end ?? 0,
  }));
  return placed
    .sort((a, b) => b.at - a.at)
    .reduce((all, { flag, at }) => all.toSpliced(at, 0, flag), words);
}

/** With nobody to read it, the job is still submitted, noted and waited for. */
function pass(descriptor: Descriptor, bytes: Buffer): void {
  orNull(() => writeNow(descriptor, bytes));
}

/** What sbatch printed. It is held back until Slurm has taken the job, since a refusal may be snug's doing. */
class Answer {
  id: string | null = null;
  status = 0;
  private held: [Descriptor, Buffer][] = [];

  constructor(private readonly accepted: (id: string) => void) {}

  take(descriptor: Descriptor, bytes: Buffer): void {
    this.held.push([descriptor, bytes]);
    if (this.id !== null) return this.release();
    this.id = JOB_ID.exec(this.heldText(STDOUT))?.[1] ?? null;
    if (this.id === null) return;
    this.release();
    this.accepted(this.id);
  }

  heldText(only?: Descriptor): string {
    const parts = this.held.filter(([descriptor]) => descriptor === (only ?? descriptor));
    return Buffer.concat(parts.map(([, bytes]) => bytes)).toString();
  }

  release(): void {
    for (const [descriptor, bytes] of this.held.splice(0)) pass(descriptor, bytes);
  }
}

async function submit(
  words: string[],
  input: Buffer | null,
  accepted: (id: string) => void,
): Promise<Answer> {
  const answer = new Answer(accepted);
  const output = (descriptor: Descriptor, bytes: Buffer): void => answer.take(descriptor, bytes);
  answer.status = await callSbatch({ words, input, output });
  return answer;
}

/** Under `--quiet`, sbatch prints no id. */
async function newestId({ learning }: Plan): Promise<string | null> {
  if (learning === null) return null;
  const args = [
    "-ah",
    "--states=all",
    "--me",
    `--name=${learning.name}`,
    "--sort=-V,-i",
    "-o",
    "%F",
  ];
  const call = { program: "squeue", args, timeLimitMs: LOOK_UP_MS };
  const answer = await runSlurm(call);
  return (answer.ok && /^\d+$/m.exec(answer.stdout)?.[0]) || null;
}
