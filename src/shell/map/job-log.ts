/** GNU parallel's `--joblog`: a line for each command that has ended, in parallel's own columns. */
import {
  appendFileSync,
  closeSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  statSync,
} from "node:fs";
import { constants, hostname } from "node:os";
import type { AttemptView, RunView } from "../../api/views.js";
import { InputError } from "../../core/errors.js";
import { asInputError, readChunks } from "../../input/bytes.js";
import { orNull } from "../../system/system-error.js";
import { RUN_FAILURE } from "../exit-status.js";
import { OutputError, print } from "../output/print.js";

const HEADER = "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n";
const TO_STDOUT = "-";
const ENTRY = /^(\d+)(?:\t[^\t]+){5}\t(-?\d+)\t(\d+)(?:\t|\r?$)/;
/** The header, a blank line, or the start of a line whose writer was killed. */
const NO_ENTRY = /^(Seq\t.*\r?$|\d+(\t|$)|\s*$)/;
/** All columns but the command are within this much of a line. */
const READ_LENGTH = 1024;

export class JobLog {
  private readonly path: string;
  private readonly keepsEarlier: boolean;
  private descriptor: number | null = null;

  /** `+FILE` adds to the file, as resuming does. */
  constructor(typed: string, isResumed: boolean) {
    this.path = typed.replace(/^\+/, "");
    this.keepsEarlier = isResumed || typed.startsWith("+");
    if (this.path === "") throw new InputError("--joblog: give a file");
    if (isResumed && this.isStdout)
      throw new InputError("--joblog -: resuming needs a file to read");
  }

  get isStdout(): boolean {
    return this.path === TO_STDOUT;
  }

  /** The numbers of the commands that have ended, or of those that have succeeded. */
  async numbers(onlySucceeded: boolean, most: number): Promise<Set<number>> {
    const numbers = new Set<number>();
    if (!orNull(() => statSync(this.path).isFile())) return numbers;
    let lineNumber = 0;
    for await (const lines of beginningsOfLines(this.path)) {
      for (const line of lines) {
        lineNumber += 1;
        const [, number, status, signal] = ENTRY.exec(line) ?? [];
        if (number === undefined && !NO_ENTRY.test(line)) {
          const remedy = "name one that snug map or parallel wrote";
          throw new InputError(`${this.path}:${lineNumber}: is no line of a job log; ${remedy}`);
        }
        const counts = !onlySucceeded || (status === "0" && signal === "0");
        if (counts && Number(number) <= most) numbers.add(Number(number));
      }
    }
    return numbers;
  }

  /** Finds out that it can be written, and leaves what it holds, since the batch may yet be refused. */
  open(): void {
    try {
      if (!this.isStdout) this.descriptor = openSync(this.path, "a");
    } catch (error) {
      throw asInputError(error, `--joblog ${this.path}`);
    }
  }

  begin(): void {
    if (this.descriptor === null) return print(HEADER);
    const stats = fstatSync(this.descriptor);
    if (stats.isFile() && !this.keepsEarlier) ftruncateSync(this.descriptor);
    if (stats.size === 0 || !this.keepsEarlier) return this.append(HEADER);
    if (orNull(() => characterAt(this.path, stats.size - 1)) !== "\n") this.append("\n");
  }

  append(text: string): void {
    try {
      if (this.descriptor !== null) appendFileSync(this.descriptor, text);
    } catch (error) {
      throw new OutputError(error, `--joblog ${this.path}`);
    }
  }
}

/** As in parallel, a zero byte stands for a line break in the command. */
export function jobLogLine(number: number, run: RunView, command: string): string {
  const last = run.attempts.at(-1);
  const host = last?.slurm_job?.node ?? last?.worker ?? hostname();
  const columns = [
    number,
    host === hostname() ? ":" : host,
    (Date.parse(last?.started_at ?? run.ended_at ?? run.submitted_at) / 1000).toFixed(3),
    ((last?.runtime_ms ?? 0) / 1000).toFixed(3).padStart(10),
    0,
    last?.stdout_bytes ?? 0,
    ...exitOf(run, last),
    command.replaceAll("\n", "\0"),
  ];
  return `${columns.join("\t")}\n`;
}

/** Exitval and Signal. Both are 0 only for a success, which is what resuming goes by. */
function exitOf(run: RunView, last: AttemptView | undefined): [number, number] {
  if (run.state === "succeeded") return [0, 0];
  const name = last?.signal ?? "SIG0";
  const signal = constants.signals[name as NodeJS.Signals] ?? Number(name.slice("SIG".length));
  if (last?.outcome === "timed_out") return [-1, signal];
  return signal > 0 ? [0, signal] : [run.exit_code || RUN_FAILURE, 0];
}

function characterAt(path: string, offset: number): string {
  const [descriptor, byte] = [openSync(path, "r"), Buffer.alloc(1)];
  readSync(descriptor, byte, 0, 1, offset);
  closeSync(descriptor);
  return byte.toString();
}

/** A command may hold any bytes, a lone CR too, so lines end only at LF and are not decoded. */
async function* beginningsOfLines(path: string): AsyncGenerator<string[]> {
  let rest: string | null = null;
  for await (const chunk of readChunks(path)) {
    const text: string = (rest ?? "") + chunk.toString("latin1");
    const lines: string[] = (rest === null ? text.replace(/^\xef\xbb\xbf/, "") : text).split("\n");
    rest = lines.pop()?.slice(0, READ_LENGTH) ?? "";
    yield lines;
  }
  yield [rest ?? ""];
}
