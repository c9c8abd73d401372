/** Where a `map`'s values come from, and how several sources combine. */
import { LIMITS } from "../../api/limits.js";
import { InputError } from "../../core/errors.js";
import { STDIN } from "../../input/bytes.js";
import { say } from "../output/print.js";
import { BETWEEN_COLUMNS } from "./columns.js";
import type { Columns, Row } from "./placeholders.js";
import { readTable, refuseUneven, type Format, type Source } from "./table.js";

const MAX_SOURCES = 100;
const SEPARATOR = /^:::[:+]*$/;
const KNOWN_SEPARATOR = /^::::?\+?$/;

/** Each row is made when asked for, so that a large product is never held whole. */
export interface Rows {
  columns: Columns;
  count: number;
  at(index: number): Row;
}

/** Parts the words at `:::` and its like. Without any, the one source is standard input. */
export function splitSources(words: string[]): { template: string[]; sources: Source[] } {
  const starts = words.flatMap((word, index) => (SEPARATOR.test(word) ? [index] : []));
  const sources = starts.flatMap((start, index) =>
    sourcesAfter(words[start] ?? "", words.slice(start + 1, starts[index + 1])),
  );
  if (sources.length === 0) sources.push({ paired: false, file: STDIN });
  if (sources.length > MAX_SOURCES) throw new InputError(`give at most ${MAX_SOURCES} sources`);
  if (sources.filter(isStdin).length > 1) throw new InputError("only one source can be stdin");
  return { template: words.slice(0, starts[0]), sources };
}

export function readsStdin(sources: Source[]): boolean {
  return sources.some(isStdin);
}

/** Every combination, with the last source changing fastest. */
export async function readRows(sources: Source[], format: Format): Promise<Rows> {
  const groups: string[][][] = [];
  const names: string[] = [];
  for (const [index, source] of sources.entries()) {
    // Dropping a blank line from one of a pair would shift all the pairs after it.
    const keepBlanks = source.paired || sources[index + 1]?.paired === true;
    const table = await readTable(source, format, keepBlanks);
    if (format.hasHeader && index < sources.length - 1) refuseUneven(table);
    names.push(...table.names);
    const group = source.paired ? groups.at(-1) : undefined;
    if (group === undefined) groups.push([table.rows]);
    else group.push(table.rows);
  }
  const sized = groups.map((lists) => ({ lists, length: pairedLength(lists) }));
  const count = sized.reduce((product, { length }) => product * length, 1);
  if (count > LIMITS.runsPerBatch) {
    throw new InputError(`a batch has at most ${LIMITS.runsPerBatch} runs; split the values`);
  }
  const isSplit = format.separator !== null;
  const at = (index: number): Row => {
    const values: string[] = [];
    let stride = count;
    for (const { lists, length } of sized) {
      stride /= length;
      for (const list of lists) values.push(list[Math.floor(index / stride) % length] ?? "");
    }
    const cells = isSplit ? values.flatMap((value) => value.split(BETWEEN_COLUMNS)) : values;
    return { values: cells, number: index + 1 };
  };
  return { columns: { count: isSplit ? Infinity : sources.length, names }, count, at };
}

function sourcesAfter(separator: string, words: string[]): Source[] {
  if (!KNOWN_SEPARATOR.test(separator)) {
    throw new InputError(`${separator} is no separator; give :::, :::+, :::: or ::::+`);
  }
  const paired = separator.endsWith("+");
  if (!separator.startsWith("::::")) return [{ paired, values: words }];
  if (words.length === 0) throw new InputError(`${separator} needs a file of values after it`);
  return words.map((file) => ({ paired, file }));
}

function isStdin(source: Source): boolean {
  return "file" in source && source.file === STDIN;
}

function pairedLength(lists: string[][]): number {
  const lengths = lists.map((list) => list.length);
  const shortest = Math.min(...lengths);
  if (Math.max(...lengths) > shortest) {
    say(`paired sources have ${lengths.join(" and ")} values, so the extra ones are left out`);
  }
  return shortest;
}
