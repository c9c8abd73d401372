import { basename } from "node:path";
import { MIB } from "../../core/units.js";
import { isObject, parseJson } from "../../input/json-values.js";
import { forEachLine } from "../../input/lines.js";
import { HISTORY_LIMITS } from "../limits.js";
import { NO_FAILURES, type Source } from "../record.js";
import type { RowReader, TableFormat } from "../table/format.js";
import { LACKS_DIGITS, Row } from "../table/row.js";
import {
  cpuCount,
  cpuSeconds,
  durationInSeconds,
  memoryInMib,
  percentAsCpus,
  positive,
} from "../table/values.js";
import { isRuleName } from "./rule-name.js";

const NUMERIC = ["s", "max_rss", "max_vms", "max_uss", "max_pss", "mean_load", "cpu_time"];
const COLUMNS = [
  ...NUMERIC,
  ...["h:m:s", "rule_name", "wildcards", "threads", "resources", "input_size_mb"],
];
/** These cells hold a mapping, as Python or JSON writes it. */
const MEMORY_RESOURCE = /["']mem_mb["']:\s*["']?(\d+(?:\.\d+)?)["']?\s*[,}]/;
const RUNTIME_RESOURCE = /["']runtime["']:\s*["']?(\d{1,7})["']?\s*[,}]/;
const WILDCARD = /["'](\w+)["']:\s*(?:'([^']*)'|"([^"]*)"|([^,}]*))/g;
const RULE_KEY = /"rule_name":\s*"(\w+)"/;
const INPUT_SIZE = /["']:\s*(\d[\d.e+-]*)\s*[,}]/g;

export const SNAKEMAKE: TableFormat = {
  title: "a Snakemake benchmark",
  columns: COLUMNS,
  needs: [["max_rss"]],
  remedy: "give the rule a benchmark: directive, and run Snakemake with psutil installed",
  peaks: ["max_rss"],
  numeric: NUMERIC,
  open,
};

/** `isClassic` says whether the current row lacks the field for a rule, where its columns do not. */
function open(row: Row, source: Source, isClassic?: () => boolean): RowReader {
  const columns = {
    rule: row.column("rule_name", "rule"),
    wildcards: row.column("wildcards"),
    runtime: row.column("s", "h:m:s"),
    peak: row.column("max_rss"),
    load: row.column("mean_load"),
    cpuTime: row.column("cpu_time"),
    threads: row.column("threads"),
    resources: row.column("resources"),
    inputs: row.column("input_size_mb"),
  };
  const fileName = basename(source.path, ".gz");
  const { ruleFrom } = source.options;
  let pathRule: string | undefined;
  const ruleOfPath = (): string => (pathRule ??= source.guessRule());
  source.note(
    "sampled",
    "Snakemake samples memory only every 30 s after a job's start, so it can miss a peak",
  );
  if (columns.resources === null) {
    const remedy = "recent versions of Snakemake record it with --benchmark-extended";
    source.note("no memory", `${source.path} does not say what memory was requested; ${remedy}`);
  }

  const take = (): void => {
    const peak = row.strict(columns.peak, memoryInMib);
    // One extended file may hold several rules, so its name cannot stand in for an empty cell.
    const goesByPath = ruleFrom !== undefined || (isClassic?.() ?? columns.rule === null);
    const job = row.text(columns.rule) || (goesByPath ? ruleOfPath() : "");
    if (Number.isNaN(peak)) return row.reject(columns.peak, job);
    const runtimeSeconds = positive(row.value(columns.runtime, durationInSeconds));
    const cpuTime = row.value(columns.cpuTime, cpuSeconds) ?? 0;
    // Both miss the processes that ended between samples, so the larger is nearer the truth.
    const load = row.value(columns.load, percentAsCpus) ?? 0;
    const meanCpus = Math.max(load, runtimeSeconds === null ? 0 : cpuTime / runtimeSeconds);
    const resources = row.text(columns.resources);
    const requestedMemoryBytes = requestedBytesOf(resources);
    source.run({
      format: "snakemake",
      job,
      nameKind: job === pathRule && !isRuleName(ruleFrom) ? "path" : "rule",
      outcome: "succeeded",
      inputBytes: inputBytesOf(row.text(columns.inputs)),
      sample: source.options.times ? sampleOf(row.text(columns.wildcards)) : null,
      task: null,
      attempt: null,
      retried: false,
      firstRequestBytes: requestedMemoryBytes,
      earlierFailures: NO_FAILURES,
      exitCode: null,
      timeLimitSeconds: positive(Number(RUNTIME_RESOURCE.exec(resources)?.[1]) * 60),
      requestedMemoryBytes,
      peakMemoryBytes: positive(peak),
      runtimeSeconds,
      startSeconds: null,
      endSeconds: null,
      requestedCpus: positive(row.value(columns.threads, cpuCount)),
      meanCpus: positive(meanCpus),
      nodes: 1,
      parallel: false,
      identity: [job, row.text(columns.wildcards) || fileName, peak, runtimeSeconds],
      unique: false,
      warning: row.mayLackDigits ? LACKS_DIGITS : null,
    });
  };
  return {
    take,
    identify: (cells) => (columns.rule === null ? { job: ruleOfPath() } : { mentions: cells }),
  };
}

/** Snakemake hands `mem_mb` to a scheduler as MiB. */
function requestedBytesOf(resources: string): number | null {
  const mib = MEMORY_RESOURCE.exec(resources)?.[1];
  return mib === undefined ? null : positive(memoryInMib(mib, "point"));
}

/** `lane=1,sample=a`, whatever the order of the wildcards and the form of the file. */
function sampleOf(wildcards: string): string | null {
  const pairs = [...wildcards.matchAll(WILDCARD)].map(
    ([, name, single, double, bare]) => `${name}=${single ?? double ?? bare}`,
  );
  return pairs.sort().join(",") || null;
}

function inputBytesOf(sizes: string): number | null {
  const mib = [...sizes.matchAll(INPUT_SIZE)].reduce((sum, [, size]) => sum + Number(size), 0);
  const bytes = Math.round(mib * MIB);
  return Number.isSafeInteger(bytes) ? positive(bytes) : null;
}

/** Reads the JSON Lines form, whose keys are the table's columns. */
export async function readSnakemakeLines(
  pieces: AsyncIterable<string>,
  source: Source,
): Promise<void> {
  const row = new Row(COLUMNS, source);
  let isClassic = false;
  const reader = open(row, source, () => isClassic);
  await forEachLine(pieces, source.path, HISTORY_LIMITS.lineLength, (line) => {
    const text = line.text.trim();
    if (text === "" || text === "```") return;
    const record = parseJson(text);
    if (!isObject(record)) {
      const example = `${source.path}:${line.number}: not a JSON object`;
      return source.skip(line.open ? "cut_off" : "malformed", example, {
        job: RULE_KEY.exec(text)?.[1],
      });
    }
    row.line = { ...line, open: false };
    isClassic = record.rule_name === undefined;
    row.cells = COLUMNS.map((key) => cellText(record[key]));
    reader.take();
  });
}

function cellText(value: unknown): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}
