/** Tells the forms of Slurm's output apart, and cuts it into one record per node, partition or job. */
import { CAPACITY_LIMITS } from "../../core/capacity/limits.js";
import { InputError } from "../../core/errors.js";
import { isObject, listAt, textAt } from "../../input/json-values.js";
import { parseBoundedJson } from "../../input/json.js";
import { splitLines } from "../../input/lines.js";

export type Subject = "nodes" | "partitions" | "jobs";
export type TextRecord = Map<string, string>;

export type Output =
  | { form: "json"; records: Record<string, unknown>[] }
  /** Read one at a time: a million of them held at once would take gigabytes. */
  | { form: "text"; records: Iterable<TextRecord> }
  /** Neither of them: perhaps a table. */
  | { form: "other"; lines: string[] };

interface Layout {
  firstKey: string;
  /** Comes after the keys that matter most, so a record without it was cut off. */
  stateKey: string;
  /** What people typed, which may look like further keys. */
  freeText?: RegExp;
  command: string;
}

const LAYOUTS: Record<Subject, Layout> = {
  nodes: {
    firstKey: "NodeName",
    stateKey: "State",
    freeText: /\s(Reason|Comment|Extra)=.*/s,
    command: "scontrol -a -d -o show nodes",
  },
  partitions: {
    firstKey: "PartitionName",
    stateKey: "State",
    command: "scontrol -a -o show partitions",
  },
  jobs: {
    firstKey: "JobId",
    stateKey: "JobState",
    freeText: /\sJobName=.{0,2000}?(?=\sUserId=[^\s(]*\(\d+\))/s,
    command: "scontrol -a -o show jobs",
  },
};
const SUBJECTS = Object.keys(LAYOUTS) as Subject[];
const PAIR = /(?:^|\s)([A-Za-z][\w:/]{0,40})=(\S*)/g;
/** JSON may follow a prompt or a warning, which a terminal's capture includes. */
const JSON_START = /^[ \t]*[[{]\s*["[\]{}]/m;

export function readOutput(text: string, subject: Subject): Output {
  const lines = splitLines(text, CAPACITY_LIMITS.lines);
  if (lines.some((line) => startsRecord(line, subject))) {
    return { form: "text", records: textRecords(lines, subject) };
  }
  const jsonAt = text.search(JSON_START);
  if (jsonAt >= 0) return { form: "json", records: jsonRecords(text.slice(jsonAt), subject) };
  const filled = lines.map((line) => line.trim()).filter((line) => line !== "");
  if (filled.includes(`No ${subject} in the system`)) return { form: "text", records: [] };
  if (filled.length === 0) throw refusal(subject, "is empty, which is how a failed command looks");
  const other = SUBJECTS.find((known) => filled.some((line) => startsRecord(line, known)));
  if (other !== undefined) throw refusal(subject, `lists ${other}, not ${subject}`);
  const complaint = filled.find((line) => /^(s(control|queue|info)|slurm_load_\w+)[: ]/.test(line));
  if (complaint === undefined) return { form: "other", lines: filled };
  throw refusal(subject, `holds an error of Slurm's (${complaint.slice(0, 200)})`);
}

/** The `Key = value` lines of `scontrol show config`. */
export function readClusterSettings(text: string): TextRecord {
  const settings: TextRecord = new Map();
  for (const [, key = "", value = ""] of text.matchAll(/^(\w+) *= (.*)$/gm)) {
    if (!settings.has(key)) settings.set(key, value.trim());
  }
  if (!settings.has("SelectType")) throw new InputError("holds no SelectType");
  return settings;
}

export function refusal(subject: Subject, cause: string): InputError {
  return new InputError(`${cause}; give the output of: ${LAYOUTS[subject].command}`);
}

/** A JSON record's name or id. */
export function nameOf(record: unknown, key: string, index: number): string {
  const name = textAt(record, key);
  if (name === "") throw new InputError(`entry ${index + 1} has no ${key}`);
  return name;
}

function startsRecord(line: string, subject: Subject): boolean {
  return line.trimStart().startsWith(`${LAYOUTS[subject].firstKey}=`);
}

function* textRecords(lines: string[], subject: Subject): Generator<TextRecord> {
  const { firstKey, stateKey, freeText } = LAYOUTS[subject];
  const starts = lines.flatMap((line, index) => (startsRecord(line, subject) ? [index] : []));
  for (const [index, start] of starts.entries()) {
    const whole = lines.slice(start, starts[index + 1]).join("\n");
    const record: TextRecord = new Map();
    for (const [, key = "", value = ""] of whole.replace(freeText ?? "", "").matchAll(PAIR)) {
      if (!record.has(key)) record.set(key, value);
    }
    const missing = [firstKey, stateKey].find((key) => !record.get(key));
    if (missing !== undefined) {
      throw refusal(subject, `line ${start + 1} has no ${missing}, so it is cut off or filtered`);
    }
    yield record;
  }
}

function jsonRecords(text: string, subject: Subject): Record<string, unknown>[] {
  const document = parseBoundedJson(text);
  const [error] = listAt(document, "errors");
  if (error !== undefined) {
    const words = textAt(error, "description") || textAt(error, "error") || "no description";
    throw new InputError(`holds an error of Slurm's (${words.slice(0, 200)}); query it again`);
  }
  const records = isObject(document) ? document[subject] : document;
  if (Array.isArray(records) && records.every(isObject)) return records;
  const keys = isObject(document) ? Object.keys(document) : [];
  if (keys.includes("sinfo")) {
    throw refusal(subject, "sinfo --json groups nodes since 23.02, and gives no per-node view");
  }
  const other = SUBJECTS.find((known) => known !== subject && keys.includes(known));
  throw refusal(subject, other ? `lists ${other}, not ${subject}` : `has no list of ${subject}`);
}
