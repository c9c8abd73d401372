/** Checks a whole batch, then submits it in parts that the server's limits allow. */
import { availableParallelism } from "node:os";
import { LIMITS } from "../../api/limits.js";
import type { Command, Receipt } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { blaming, excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { errorMessage } from "../../system/system-error.js";
import { InputSizer } from "../submit/input-size.js";
import {
  checkArguments,
  environmentBytes,
  fileFinderFor,
  waitsForOthers,
  type Shared,
} from "../submit/submission.js";
import type { Commands } from "./command.js";
import { pathCheck } from "./path-check.js";
import type { Row } from "./placeholders.js";
import type { Rows } from "./sources.js";

/** JSON may spell one byte with six, and the environment comes along with each part. */
const PART_BYTES = Math.floor(LIMITS.bodyBytes / 6) - LIMITS.commandBytes;

export interface Batch extends Pick<Commands, "commandOf"> {
  shared: Shared;
  maxFailures: number | undefined;
  rows: Rows;
  /** Each part's commands are made when asked for, so that a huge batch is never held whole. */
  parts: (() => Command[])[];
}

/** A batch that the server has taken. */
export interface Submitted extends Pick<Batch, "rows" | "commandOf"> {
  id: number;
  /** One for each part, in order. */
  receipts: [Receipt, ...Receipt[]];
}

/** Throws for the first value that could not run, before anything is submitted. */
export function prepareBatch(commands: Commands, shared: Shared, rows: Rows): Batch {
  const { invocation } = commands;
  const sizer = new InputSizer(invocation.cwd, waitsForOthers(invocation));
  const commandOf = (row: Row): Command => {
    const command = commands.commandOf(row);
    command.input_bytes = sizer.totalBytes(commands.inputsOf(row));
    return command;
  };
  const checkPaths = pathCheck(commands);
  const envBytes = environmentBytes(shared.env);
  const starts = [0];
  let part = { commands: 0, bytes: 0 };
  for (let index = 0; index < rows.count; index += 1) {
    const row = rows.at(index);
    const bytes = blaming(`value ${row.number}`, () => {
      const command = commandOf(row);
      checkPaths(command, row);
      const { cwd, stdin, stdout, stderr, creates, slot_places: slots } = command;
      const paths = [cwd, stdin, stdout, stderr, creates, slots].join();
      return checkArguments(command.argv, envBytes) + Buffer.byteLength(paths);
    });
    if (part.commands === LIMITS.commandsPerSubmission || part.bytes + bytes > PART_BYTES) {
      starts.push(index);
      part = { commands: 0, bytes: 0 };
    }
    part.commands += 1;
    part.bytes += bytes;
  }
  // No check depends on the files that are found, so only a command that is sent looks for them.
  const finder = fileFinderFor(invocation, shared);
  const commandsBetween = (start: number, end: number): Command[] =>
    Array.from({ length: end - start }, (_, offset) => {
      const command = commandOf(rows.at(start + offset));
      command.found_bytes = finder?.bytesOf(command);
      return command;
    });
  return {
    shared,
    rows,
    commandOf: commands.commandOf,
    maxFailures: invocation.settings.max_failures,
    parts: starts.map(
      (start, index) => () => commandsBetween(start, starts[index + 1] ?? rows.count),
    ),
  };
}

/** If a later part is refused, the earlier ones are cancelled. */
export async function submitBatch(
  client: Client,
  { shared, maxFailures, parts, rows, commandOf }: Batch,
  isInterrupted: () => boolean,
): Promise<Submitted> {
  const submitPart = (index: number, id?: number): Promise<Receipt> =>
    client.submit({
      ...shared,
      commands: parts[index]?.() ?? [],
      key: shared.key === undefined || index === 0 ? shared.key : `${shared.key}#${index + 1}`,
      batch: { id, max_failures: maxFailures, more: index + 1 < parts.length },
    });
  const first = await submitPart(0);
  const id = first.batch_id;
  if (id === null) throw new Error(`this --key belongs to run ${first.first_id}; choose another`);
  const receipts: Submitted["receipts"] = [first];
  try {
    for (let index = 1; index < parts.length && !isInterrupted(); index += 1) {
      receipts.push(await submitPart(index, id));
    }
  } catch (error) {
    const cancelled = await client.cancel({ batches: [id] }).then(
      () => "was cancelled",
      () => "goes on",
    );
    const cause = errorMessage(error);
    throw new Error(`${cause}; the part of batch b${id} that was submitted ${cancelled}`);
  }
  return { id, receipts, rows, commandOf };
}

/** Undefined for a run that another client has added to the batch. */
export function rowOf({ receipts, rows }: Submitted, id: number): Row | undefined {
  let before = 0;
  for (const { first_id: firstId, count } of receipts) {
    if (id >= firstId && id < firstId + count) return rows.at(before + id - firstId);
    before += count;
  }
  return undefined;
}

/** GNU parallel's `-j`: a number; or `50%`, `+2` or `-1`, of this machine's CPUs. 0 is no limit. */
export function parseJobs(text: string): number | undefined {
  const [, sign, digits, percent] = /^([+-]?)(\d+)(%?)$/.exec(text.trim()) ?? [];
  const amount = Number(digits);
  if (!(amount <= LIMITS.maxRunning) || (sign && percent)) {
    throw new InputError(
      `-j ${excerpt(text)}: give a number up to ${LIMITS.maxRunning}, or 50%, +2 or -1 of the CPUs`,
    );
  }
  if (!sign && !percent) return amount === 0 ? undefined : amount;
  const cpus = availableParallelism();
  const jobs = percent ? (cpus * amount) / 100 : cpus + Number(`${sign}${amount}`);
  return Math.min(Math.max(1, Math.floor(jobs)), LIMITS.maxRunning);
}
