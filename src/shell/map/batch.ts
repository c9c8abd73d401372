/** Checks a whole batch, then submits it in parts that the server's limits allow. */
import { availableParallelism } from "node:os";
import { LIMITS } from "../../api/limits.js";
import type { Command, Receipt } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { blaming, excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { errorMessage } from "../../system/system-error.js";
import { InputSizer } from "../submit/input-size.js";
import type { Invocation } from "../submit/invocation.js";
import {
  checkArguments,
  environmentBytes,
  waitsForOthers,
  type Shared,
} from "../submit/submission.js";
import { compileFiles, sharingCheck } from "./files.js";
import type { Row } from "./placeholders.js";
import type { Rows } from "./sources.js";
import { compileTemplate, compileWords } from "./template.js";

/** JSON may spell one byte with six, and the environment comes along with each part. */
const PART_BYTES = Math.floor(LIMITS.bodyBytes / 6) - LIMITS.commandBytes;

export interface Batch {
  shared: Shared;
  maxFailures: number | undefined;
  /** Each part's commands are made when asked for, so that a huge batch is never held whole. */
  parts: (() => Command[])[];
}

/** A batch that the server has taken. */
export interface Submitted {
  id: number;
  /** One for each part, in order. */
  receipts: [Receipt, ...Receipt[]];
}

/** Throws for the first value that could not run, before anything is submitted. */
export function prepareBatch(invocation: Invocation, shared: Shared, rows: Rows): Batch {
  const argvOf = compileTemplate(invocation.command, rows.sources, {
    shell: invocation.settings.use_shell,
  });
  const inputsOf = compileWords(invocation.settings.input ?? [], rows.sources);
  const filesOf = compileFiles(invocation, rows.sources);
  const sizer = new InputSizer(invocation.cwd, waitsForOthers(invocation));
  const commandOf = (row: Row): Command => ({
    argv: argvOf(row),
    input_bytes: sizer.totalBytes(inputsOf(row)),
    ...filesOf(row),
  });
  const refuseSharing = sharingCheck();
  const envBytes = environmentBytes(shared.env);
  const starts = [0];
  let part = { commands: 0, bytes: 0 };
  for (let index = 0; index < rows.count; index += 1) {
    const row = rows.at(index);
    const bytes = blaming(`value ${row.number}`, () => {
      const command = commandOf(row);
      refuseSharing(command, row);
      const paths = [command.stdout, command.stderr, command.creates].join();
      return checkArguments(command.argv, envBytes) + Buffer.byteLength(paths);
    });
    if (part.commands === LIMITS.commandsPerSubmission || part.bytes + bytes > PART_BYTES) {
      starts.push(index);
      part = { commands: 0, bytes: 0 };
    }
    part.commands += 1;
    part.bytes += bytes;
  }
  const commandsBetween = (start: number, end: number): Command[] =>
    Array.from({ length: end - start }, (_, offset) => commandOf(rows.at(start + offset)));
  return {
    shared,
    maxFailures: invocation.settings.max_failures,
    parts: starts.map(
      (start, index) => () => commandsBetween(start, starts[index + 1] ?? rows.count),
    ),
  };
}

/** If a later part is refused, the earlier ones are cancelled. */
export async function submitBatch(
  client: Client,
  { shared, maxFailures, parts }: Batch,
  isInterrupted: () => boolean,
): Promise<Submitted> {
  const submitPart = (index: number, id?: number): Promise<Receipt> =>
    client.submit({
      ...shared,
      commands: parts[index]?.() ?? [],
      key: shared.key === undefined || index === 0 ? shared.key : `${shared.key}#${index + 1}`,
      batch: { id, max_failures: maxFailures },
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
  return { id, receipts };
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
