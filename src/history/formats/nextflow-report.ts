/** Nextflow's HTML report ends in a script that holds its whole trace. The script is never run. */
import { JSONParser } from "@streamparser/json";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { isObject, textAt } from "../../input/json-values.js";
import { lineAt, lineOf, UnknownFormatError } from "../../input/lines.js";
import { startingWith } from "../../input/records-text.js";
import { HISTORY_LIMITS, limitText } from "../limits.js";
import type { RecordedRun, Source } from "../record.js";
import { REPORT_TITLE } from "../report/own-report.js";
import { Row } from "../table/row.js";
import { UnusableRecordsError } from "../unread-files.js";
import { limitDepth } from "./json-depth.js";
import { NEXTFLOW } from "./nextflow.js";

/** A browser that saves a page may put a comment first. */
export const PAGE_START = /^\s*<(!doctype html|!--|html|head|body|script)/i;
/** Nextflow puts a number after the name of a report that a later one replaces. */
export const PAGE_NAME = /\.html?(\.\d+)?(\.gz)?$/i;

const TRACE_START = /window\.data\s*=\s*\{\s*"trace"\s*:\s*(?=\[|null)/;
/** Enough of one piece of text to find a `TRACE_START` that ends in the next. */
const OVERLAP = 200;
const GIVE_REPORT = "give the report that Nextflow wrote for -with-report, or its trace";
const CUT_REPORT =
  "a Nextflow report that was cut off, or saved without its scripts; give the file as Nextflow wrote it";
/** Pages without a trace, by words near their start. */
const OTHER_PAGES: [words: string, fault: string][] = [
  [REPORT_TITLE, "snug's own report, which holds no runs; give the records behind it"],
  ["Processes execution timeline", "Nextflow's timeline, not its report or its trace"],
  ["Nextflow Workflow Report", CUT_REPORT],
];

export async function readNextflowReport(
  page: AsyncGenerator<string>,
  source: Source,
): Promise<void> {
  try {
    const { text, line } = await findTrace(page, source.path);
    if (text.startsWith("null")) {
      throw new UnusableRecordsError(
        `${source.path}: Nextflow left the tasks out of this report, as it does above 10,000; ` +
          "give the run's trace, or raise report.maxTasks in nextflow.config and run with -resume",
      );
    }
    let take: TaskTaker | undefined;
    await forEachTask(asJson(startingWith(text, page)), source, (task) => {
      take ??= taskTaker(Object.keys(task), line, source);
      take(task);
    });
  } finally {
    await page.return(undefined);
  }
}

/** Reads up to the trace, and gives the rest of the piece in which it starts. */
async function findTrace(
  page: AsyncGenerator<string>,
  path: string,
): Promise<{ text: string; line: number }> {
  let fault: string | undefined;
  let text = "";
  let line = 1;
  for (let length = 0; length <= HISTORY_LIMITS.pageLength;) {
    const next = await page.next();
    if (next.done === true) {
      const Refusal = fault === CUT_REPORT ? UnusableRecordsError : UnknownFormatError;
      throw new Refusal(`${path}: ${fault ?? `a page with no tasks; ${GIVE_REPORT}`}`);
    }
    text = text.slice(-OVERLAP) + next.value;
    if (length === 0) fault = OTHER_PAGES.find(([words]) => text.includes(words))?.[1];
    length += next.value.length;
    const found = TRACE_START.exec(text);
    const end = found === null ? text.length - OVERLAP : found.index + found[0].length;
    line += lineAt(text, end) - 1;
    if (found !== null) return { text: text.slice(end), line };
  }
  const limit = limitText(HISTORY_LIMITS.pageLength);
  throw new UnknownFormatError(
    `${path}: no tasks in the page's first ${limit} characters; ${GIVE_REPORT}`,
  );
}

/** Nextflow escapes its strings for JavaScript. Of those escapes, JSON lacks only `\'`. */
async function* asJson(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let unpaired = "";
  for await (const piece of pieces) {
    const text = unpaired + piece;
    unpaired = "";
    yield text.replace(/\\(?:['\\]|$)/g, (escape) => {
      if (escape !== "\\") return escape === "\\'" ? "'" : escape;
      unpaired = escape;
      return "";
    });
  }
}

type TaskTaker = (task: Record<string, unknown>) => void;

/** Reads the list at the start of `pieces` one task at a time, and stops at the list's end. */
async function forEachTask(
  pieces: AsyncIterable<string>,
  source: Source,
  take: TaskTaker,
): Promise<void> {
  const { path } = source;
  const parser = new JSONParser({ paths: ["$.*"], keepStack: false });
  let tasks = 0;
  let lengthSinceTask = 0;
  limitDepth(parser, () => new Error("too deeply nested"));
  parser.onValue = ({ value }) => {
    tasks += 1;
    lengthSinceTask = 0;
    if (isObject(value)) take(value);
    else source.skip("malformed", `${path}: task ${tasks} is not an object`);
  };
  for await (const piece of pieces) {
    lengthSinceTask += piece.length;
    if (lengthSinceTask > HISTORY_LIMITS.jsonJobLength) {
      const limit = limitText(HISTORY_LIMITS.jsonJobLength);
      throw new InputError(`${path}: a task of more than ${limit} characters; give the trace`);
    }
    try {
      parser.write(piece);
    } catch (error) {
      if (error instanceof InputError) throw error;
      // The parser also objects to the script that follows the list.
      if (!parser.isEnded) {
        throw new InputError(
          `${path}: the list of tasks is damaged after ${count(tasks, "task")}; ${GIVE_REPORT}`,
        );
      }
    }
    if (parser.isEnded) return;
  }
  source.skip("cut_off", `${path} ends after ${count(tasks, "whole task")}`);
}

/** A task is a row of a trace in raw units, and every task has the same fields. */
function taskTaker(fields: string[], line: number, source: Source): TaskTaker {
  const row = new Row(fields, source);
  const missing = NEXTFLOW.needs.find((group) => !group.some((field) => fields.includes(field)));
  if (missing !== undefined) {
    throw new UnusableRecordsError(
      `${source.path}: its tasks have no ${missing[0]}; ${GIVE_REPORT}`,
    );
  }
  row.line = lineOf("", line);
  row.mark = "point";
  // A task that was imported from the default trace must keep its fingerprint here.
  const run = (task: RecordedRun): void =>
    source.run({ ...task, identity: task.roundedIdentity ?? task.identity });
  const reader = NEXTFLOW.open(row, { ...source, run });
  return (task) => {
    row.cells = fields.map((field) => textAt(task, field));
    reader.take();
  };
}
