import { CsvError, parse } from "csv-parse/sync";

export interface Splitter {
  /** Null where cells are told apart by their place. */
  separator: string | null;
  /** Where each cell is in a line's bytes, if that is fixed. */
  spans?: readonly { start: number; end: number }[];
  /** Null means that a quoted cell goes on in the next line. */
  split(text: string): string[] | null;
}

const SEPARATORS = ["\t", "|", ",", ";"];
const SIMPLY_QUOTED = /^\s*"([^"]*)"\s*$/;
/** Columns lined up with spaces, as `column -t` prints them. */
const AT_GAPS: Splitter = { separator: null, split: (text) => text.trim().split(/\s{2,}/) };

/** The ways in which a header line might be cut, the likeliest first. */
export function splittersFor(header: string): Splitter[] {
  // Both Nextflow and sacct let the user choose any separator.
  const chosen = /^"?[\w%]+"?([^\w%"\s]{1,3})/.exec(header)?.[1];
  const separators = new Set(chosen === undefined ? SEPARATORS : [chosen, ...SEPARATORS]);
  const present = [...separators].filter((separator) => header.includes(separator));
  return [...present.map(splitterAt), AT_GAPS, splitterAt(" ")];
}

/** Cuts where a rule such as `------ ----` has its gaps. Null if the line is no such rule. */
export function splitterUnder(rule: string): Splitter | null {
  if (!/^ *-+( +-+)+ *$/.test(rule)) return null;
  const spans = [...rule.matchAll(/-+/g)].map((run) => ({
    start: run.index,
    end: run.index + run[0].length,
  }));
  const split = (text: string): string[] => {
    // sacct pads by bytes, so a name that is not ASCII shifts the characters after it.
    const bytes = Buffer.from(text);
    return spans.map(({ start, end }) => bytes.toString("utf8", start, end));
  };
  return { separator: null, spans, split };
}

function splitterAt(separator: string): Splitter {
  const split = (text: string): string[] | null => {
    const cells = text.split(separator);
    if (!text.includes('"')) return cells;
    const unquoted = cells.map((cell) => SIMPLY_QUOTED.exec(cell)?.[1] ?? cell);
    const simple = !unquoted.some((cell) => cell.trimStart().startsWith('"'));
    return simple ? unquoted : splitQuoted(text, separator, cells);
  };
  return { separator, split };
}

function splitQuoted(text: string, delimiter: string, plain: string[]): string[] | null {
  try {
    return (
      parse(text, { delimiter, relax_quotes: true, ltrim: delimiter.trim() !== "" })[0] ?? plain
    );
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return error.code === "CSV_QUOTE_NOT_CLOSED" ? null : plain;
  }
}
