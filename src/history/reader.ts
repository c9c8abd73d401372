import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../core/errors.js";
import { count } from "../core/units.js";
import { asInputError, inputName, readChunks, STDIN } from "../input/bytes.js";
import { UnknownFormatError } from "../input/lines.js";
import { recordsText, startingWith } from "../input/records-text.js";
import { NEXTFLOW } from "./formats/nextflow.js";
import { PAGE_NAME, PAGE_START, readNextflowReport } from "./formats/nextflow-report.js";
import { RuleNames } from "./formats/rule-name.js";
import { readSacctJson } from "./formats/sacct-json.js";
import { SACCT } from "./formats/sacct-text.js";
import { readSnakemakeLines, SNAKEMAKE } from "./formats/snakemake.js";
import { TRACE } from "./formats/trace.js";
import { HISTORY_LIMITS, limitText } from "./limits.js";
import {
  isMeasuredSuccess,
  type InputFile,
  type LostRun,
  type ReadOptions,
  type RecordedRun,
  type SkipCause,
  type Source,
} from "./record.js";
import { Retries } from "./retries.js";
import { SeenRuns } from "./seen-runs.js";
import { readTable } from "./table/read-table.js";
import { Tally } from "./tally.js";
import { UnreadFiles, type FileYield } from "./unread-files.js";

const TABLE_FORMATS = [NEXTFLOW, SACCT, SNAKEMAKE, TRACE];
/** Comment lines, and the fence that Markdown puts around code. */
const JSON_PREAMBLE = /^(\s*(```|#|\/\/).*\n)+/;
const JSON_START = /^\s*(\{\s*["}]|\[\s*[[{\]])/;
/** Less than any process has, so peaks below it were not written in bytes. */
const LEAST_LIKELY_PEAK_BYTES = 100_000;

const LOSSES: Partial<Record<SkipCause, LostRun["reason"]>> = {
  unreadable: "damaged",
  malformed: "damaged",
  unnamed: "damaged",
  cut_off: "cut_off",
  orphan_step: "orphan",
  unfinished: "unfinished",
};

/** Gets each run that has ended once, successful or not. */
export type RunTaker = (run: RecordedRun) => void;

/** Reads files of any known format as one history. `tally` accounts for every row. */
export class HistoryReader {
  private readonly seen = new SeenRuns();
  private readonly retries = new Retries();
  private readonly jobNames = new Map<string, string>();
  private largestPeakBytes = 0;
  private hasReport = false;
  private isReadingPage = false;

  constructor(
    private readonly options: ReadOptions,
    private readonly take: RunTaker,
    readonly tally = new Tally(),
    private readonly lose: (lost: LostRun) => void = () => {},
  ) {}

  /** Each path is a file, a folder of files, or `-` for standard input. */
  async read(paths: readonly string[]): Promise<void> {
    const { tally } = this;
    const rowsBefore = tally.rows;
    const understoodBefore = tally.understood;
    const lists = paths.map((path) => reportsFirst(listFiles(path), (file) => file));
    const rules = new RuleNames(lists.flat(), this.options.ruleFrom);
    const unread = new UnreadFiles((file) => rules.suggest(file));
    for (const files of reportsFirst(lists, ([file]) => file)) {
      await this.readFiles(files, rules, unread);
    }
    for (const { path, lost } of unread.losses()) {
      tally.note("unread file", `${path} gave no runs, though it may be the record of some`);
      this.lose(lost);
    }
    const names = paths.length === 1 ? paths.join("") : count(paths.length, "file");
    if (tally.rows === rowsBefore) {
      throw new InputError(`${names}: no rows; give records of runs that have ended`);
    }
    if (tally.understood === understoodBefore) {
      throw new InputError(`${names}: no row can be read; ${tally.skippedText()}`);
    }
  }

  private async readFiles(
    files: readonly InputFile[],
    rules: RuleNames,
    unread: UnreadFiles,
  ): Promise<void> {
    const refusals: Error[] = [];
    for (const file of files) {
      const found: FileYield = { rows: 0, rules: new Set() };
      const rowsBefore = this.tally.rows;
      try {
        await this.readFile(file, rules, found.rules);
      } catch (error) {
        if (file.folder === null || !(error instanceof UnknownFormatError)) throw error;
        refusals.push(error);
        found.refusal = error;
      }
      unread.add(file, { ...found, rows: this.tally.rows - rowsBefore });
    }
    const [first] = refusals;
    if (first === undefined) return;
    if (refusals.length === files.length) throw first;
    const text = `passed over ${count(refusals.length, "file")}, such as ${first.message}`;
    this.tally.note(text, text);
  }

  private async readFile(
    file: InputFile,
    rules: RuleNames,
    rulesFound: Set<string>,
  ): Promise<void> {
    const { tally } = this;
    const source: Source = {
      path: inputName(file.path),
      guessRule: () => rules.ruleOf({ ...file, path: source.path }, source.note),
      options: this.options,
      run: (run) => {
        this.takeRun(run, source.path);
        if (run.format === "snakemake" && run.job !== "") rulesFound.add(run.job);
      },
      skip: (cause, example, lost) => this.skip(cause, source.path, example, lost),
      note: (topic, text) => {
        // A trace need not have the requests that the report beside it has.
        if (topic !== "no memory" || !this.hasReport) tally.note(topic, text);
      },
    };
    this.largestPeakBytes = 0;
    this.isReadingPage = PAGE_NAME.test(source.path);
    await readAnyFormat(recordsText(readChunks(file.path), source.path, source.note), source);
    this.seen.endFile();
    if (this.largestPeakBytes > 0 && this.largestPeakBytes < LEAST_LIKELY_PEAK_BYTES) {
      const text = `${source.path} has no peak above ${this.largestPeakBytes} bytes`;
      tally.note("tiny peaks", `${text}; if they are not bytes, write their unit, as in 512M`);
    }
  }

  private takeRun(run: RecordedRun, path: string): void {
    const { tally } = this;
    const { peakMemoryBytes: peakBytes, runtimeSeconds } = run;
    if (run.job === "") {
      const needBytes = run.outcome === "succeeded" ? peakBytes : null;
      return this.skip("unnamed", path, undefined, { peakBytes: needBytes, runtimeSeconds });
    }
    const job = this.jobNamed(run.job, path);
    if (job === null) {
      const fault = `a zero byte or more than ${HISTORY_LIMITS.nameLength} characters`;
      return this.skip("unreadable", path, `${path}: a name with ${fault}`);
    }
    // A run that has not ended must not hide a later record of its end.
    if (run.outcome === "unfinished") {
      return this.skip("unfinished", path, undefined, {
        reason: run.slurm?.wasRequeued ? "requeued" : "unfinished",
        job,
        peakBytes: peakBytes ?? 0,
        runtimeSeconds,
      });
    }
    if (!this.seen.add(run)) return tally.skip("repeated");
    if (isMeasuredSuccess(run)) tally.use();
    else tally.skip(run.outcome === "succeeded" ? "unmeasured" : run.outcome);
    this.largestPeakBytes = Math.max(this.largestPeakBytes, run.peakMemoryBytes ?? 0);
    if (run.format === "nextflow" && run.peakMemoryBytes !== null) this.checkHash(run, path);
    run.job = job;
    this.retries.link(run);
    this.take(run);
  }

  /** Only its hash shows that a task in a trace is one that a report gave. */
  private checkHash(run: RecordedRun, path: string): void {
    if (run.roundedIdentity !== undefined) this.hasReport ||= this.isReadingPage;
    else if (this.hasReport) {
      const fault = `${path} has no hash column, so tasks that a report also holds count twice`;
      this.tally.note("no hash", `${fault}; give only the report`);
    }
  }

  private skip(
    cause: SkipCause,
    path: string,
    example?: string,
    lost: Partial<LostRun> | null = {},
  ): void {
    this.tally.skip(cause, example);
    const reason = LOSSES[cause];
    if (reason === undefined || lost === null) return;
    const job = lost.job ? this.jobNamed(lost.job, path) : null;
    this.lose({ ...lost, reason: lost.reason ?? reason, job: job ?? undefined });
  }

  /** Null for a name that no job can have. */
  private jobNamed(name: string, path: string): string | null {
    const known = this.jobNames.get(name);
    if (known !== undefined) return known;
    if (name.length > HISTORY_LIMITS.nameLength || name.includes("\0")) return null;
    if (this.jobNames.size >= HISTORY_LIMITS.jobs) {
      throw new InputError(
        `${path}: more than ${limitText(HISTORY_LIMITS.jobs)} job names; ` +
          "give like runs one name, or read fewer at a time",
      );
    }
    // A slice of the file's text would keep the whole piece that it was cut from in memory.
    const copy = Buffer.from(name).toString();
    const composed = copy.normalize();
    this.jobNames.set(copy, composed);
    return composed;
  }
}

async function readAnyFormat(text: AsyncGenerator<string>, source: Source): Promise<void> {
  const first = await text.next();
  const head = first.done === true ? "" : first.value;
  if (PAGE_START.test(head)) return readNextflowReport(startingWith(head, text), source);
  // Only the text goes, so that lines keep their numbers.
  const json = head.replace(JSON_PREAMBLE, (lines) => lines.replace(/[^\n]/g, ""));
  if (!JSON_START.test(json)) return readTable(startingWith(head, text), TABLE_FORMATS, source);
  const pieces = startingWith(json, text);
  if (/^\s*\{.*"max_rss"/.test(json)) return readSnakemakeLines(pieces, source);
  return readSacctJson(pieces, source, json.trimStart().startsWith("["));
}

/** A run's first record is the one that counts, and a Nextflow report says more than its trace. */
function reportsFirst<Item>(items: Item[], fileOf: (item: Item) => InputFile | undefined): Item[] {
  const isPage = (item: Item): boolean => PAGE_NAME.test(fileOf(item)?.path ?? "");
  return [...items.filter(isPage), ...items.filter((item) => !isPage(item))];
}

/** The file itself, or all files below a folder in order of name, but for hidden ones. */
function listFiles(path: string): InputFile[] {
  try {
    if (path === STDIN || !statSync(path).isDirectory()) return [{ path, folder: null }];
    const files: InputFile[] = [];
    for (const found of walk(path)) {
      if (files.push({ path: found, folder: path }) <= HISTORY_LIMITS.files) continue;
      const limit = limitText(HISTORY_LIMITS.files);
      throw new InputError(`${path}: more than ${limit} files; name a smaller folder`);
    }
    return files;
  } catch (error) {
    throw asInputError(error, path);
  }
}

/** Links to files count. Links to folders are not followed, since they can form a loop. */
function* walk(folder: string): Generator<string> {
  const entries = readdirSync(folder, { withFileTypes: true });
  entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const entry of entries) {
    if (entry.name.startsWith(".")) continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* walk(path);
    else if (entry.isFile() || statSync(path, { throwIfNoEntry: false })?.isFile()) yield path;
  }
}
