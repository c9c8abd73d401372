import { InputError } from "../../core/errors.js";
import { splitterUnder } from "../../input/cells.js";
import { forEachLine, UnknownFormatError, type Line } from "../../input/lines.js";
import { HISTORY_LIMITS } from "../limits.js";
import type { Source } from "../record.js";
import { UnusableRecordsError } from "../unread-files.js";
import { Body } from "./body.js";
import type { TableFormat } from "./format.js";
import { missingColumnsText, parseHeader, type Header } from "./header.js";

/** Any table may have two of a format's columns, such as `name` and `status`. */
const CHANCE_COLUMNS = 2;
const DIGIT = /\d/;
/** Empty rows, and rules drawn between rows. */
const BLANK = /^[\s,;|"'`:=+\-\x1a]*$/; // eslint-disable-line no-control-regex -- DOS ends a file with it
const SENTENCE_END = /\.(\s|$)/;
const SACCT_ROW = /^\s*\d[\w.+]*[|\s].*\b(COMPLETED|FAILED|CANCELLED|RUNNING|PENDING|TIMEOUT)/;

/** Reads text that holds a table of one of the formats, or several tables one after another. */
export async function readTable(
  pieces: AsyncIterable<string>,
  formats: readonly TableFormat[],
  source: Source,
): Promise<void> {
  const tables = new Tables(formats, source);
  await forEachLine(pieces, source.path, HISTORY_LIMITS.lineLength, (line) => tables.take(line));
  tables.end();
}

class Tables {
  private body: Body | null = null;
  /** The lines above the first header. */
  private readonly titles: string[] = [];
  /** The latest header, until the next line shows whether a rule gives its columns' widths. */
  private fresh: Header | null = null;

  constructor(
    private readonly formats: readonly TableFormat[],
    private readonly source: Source,
  ) {}

  take(line: Line): void {
    const { text } = line;
    if (this.fresh !== null) this.startBody(this.fresh, text);
    if (this.body === null) return this.seekHeader(text);
    // Nearly every row has a digit and nearly no header has, which spares rows a closer look.
    if (this.body.withinRow || (DIGIT.test(text) && text !== this.body.header.text)) {
      return this.body.take(line);
    }
    if (BLANK.test(text) || text === this.body.header.text) return;
    const header = parseHeader(text, this.formats);
    if (header === null || (header.missing.length > 0 && line.open)) return this.body.take(line);
    if (header.missing.length > 0) {
      throw new InputError(`${this.source.path}:${line.number}: ${missingColumnsText(header)}`);
    }
    this.fresh = header;
  }

  end(): void {
    if (this.body === null && this.fresh === null) throw this.refusal();
    this.body?.end();
  }

  private seekHeader(text: string): void {
    const header = parseHeader(text, this.formats);
    if (header?.missing.length === 0) this.fresh = header;
    else if (this.titles.push(text) > HISTORY_LIMITS.titleLines) throw this.refusal();
  }

  private startBody(header: Header, nextLine: string): void {
    this.body?.end();
    this.fresh = null;
    const splitter = splitterUnder(nextLine);
    const names = splitter?.split(header.text)?.map((name) => name.trim());
    this.body = new Body(splitter && names ? { ...header, splitter, names } : header, this.source);
  }

  private refusal(): InputError {
    const { path } = this.source;
    if (this.titles.every((text) => BLANK.test(text))) {
      return new UnknownFormatError(`${path}: empty; give a file with a header and rows`);
    }
    const notProse = this.titles.filter((text) => !SENTENCE_END.test(text));
    const [partial] = notProse.flatMap((text) => parseHeader(text, this.formats) ?? []);
    if (partial) {
      const Refusal = partial.known > CHANCE_COLUMNS ? UnusableRecordsError : UnknownFormatError;
      return new Refusal(`${path}: ${missingColumnsText(partial)}`);
    }
    if (this.titles.some((text) => SACCT_ROW.test(text))) {
      return new UnusableRecordsError(
        `${path}: rows with no header to name their columns; keep the header ` +
          "(for sacct, leave out -n and --noheader)",
      );
    }
    const known = this.formats.map(
      ({ title, needs }) => `${title} (columns ${needs.map(([column]) => column).join(", ")})`,
    );
    return new UnknownFormatError(
      `${path}: no header that snug knows in its first ${HISTORY_LIMITS.titleLines} lines; give ` +
        known.join(", or "),
    );
  }
}
