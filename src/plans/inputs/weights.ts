/** A table of steps and seconds, as typed or as a spreadsheet saves it. */
import { blaming, excerpt } from "../../config/blame.js";
import { parseDurationMs } from "../../config/duration.js";
import { InputError } from "../../core/errors.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import type { StepNames } from "../../core/plans/names.js";
import { splittersFor } from "../../input/cells.js";
import {
  AmbiguousNumber,
  inferDecimalMark,
  parseNumber,
  type DecimalMark,
} from "../../input/numbers.js";
import { clockSeconds } from "../../input/time.js";
import { contentLines, type InputFile } from "./input-file.js";

export interface Weights {
  byStep: Map<string, number>;
  /** The rows that name no step of this graph. */
  unused: string[];
}

interface Row {
  number: number;
  cells: string[];
}

const WEIGHT_TITLE = /weight|sec|time|duration|cost/i;
const OTHER_UNIT = /(^|[^a-z])(ms|millis\w*|min(ute)?s?|h|hours?|hrs?|days?)($|[^a-z])/i;
const NUMERIC = /^[+−-]?[.,]?\d/;

export function readWeights(file: InputFile, names: StepNames): Weights {
  const rows = contentLines(file)
    .map(({ number, text }) => ({ number, cells: cellsOf(text) }))
    .filter(({ cells }) => cells.length > 0);
  const isStep = (cell: string): boolean => names.findRoot(cell).length > 0;
  const start = rows.findIndex(({ cells }) => cells.some(isStep));
  const weights: Weights = { byStep: new Map(), unused: [] };
  if (start === -1) {
    throw new InputError(`${file.path}: no row names a step of the graph; write STEP SECONDS`);
  }
  const titles = rows.slice(0, start).findLast(isHeader)?.cells ?? [];
  const mark = inferDecimalMark(rows.flatMap(({ cells }) => cells.filter(isNumeric)));
  for (const { number, cells } of rows) {
    const name = cells.find(isStep);
    if (name === undefined) {
      if (cells.length > 1 && cells.some(isNumeric)) weights.unused.push(cells[0] ?? "");
      continue;
    }
    blaming(`${file.path}:${number}`, () => {
      const seconds = secondsOf(weightCell(cells, name, titles), mark);
      for (const id of names.findRoot(name)) setOnce(weights.byStep, id, seconds);
    });
  }
  return weights;
}

/** The cells that hold something. A comma divides only where nothing else does. */
function cellsOf(line: string): string[] {
  const text = line.replace(/\s+#.*/, "");
  const separator = ["\t", ";", "|"].find((mark) => text.includes(mark));
  const spaced = /^([^\s,"]+?)(?:\s*[:=]\s+|\s+(?![\s,]))(.*)$/.exec(text)?.slice(1);
  const splitter = splittersFor(text).find((way) => way.separator === (separator ?? ","));
  const isSpaced = separator === undefined && spaced !== undefined;
  const cells = isSpaced ? spaced : (splitter?.split(text) ?? quotedThenRest(text));
  return cells.map((cell) => cell.trim().replace(/^'(.*)'$/, "$1")).filter((cell) => cell !== "");
}

function quotedThenRest(text: string): string[] {
  return /^"([^"]*)"\s+"?([^"]*)"?$/.exec(text)?.slice(1) ?? [text];
}

function isNumeric(cell: string): boolean {
  return NUMERIC.test(cell);
}

function isHeader({ cells }: Row): boolean {
  return cells.length > 1 && !cells.some(isNumeric);
}

function weightCell(cells: string[], name: string, titles: string[]): string {
  const others = cells.toSpliced(cells.indexOf(name), 1);
  const titled = titles.filter((title) => WEIGHT_TITLE.test(title));
  const otherUnit = titles.find((title) => OTHER_UNIT.test(title));
  if (otherUnit !== undefined) {
    throw new InputError(`the column "${excerpt(otherUnit)}" is not in seconds; convert it`);
  }
  if (titled.length === 1 && titles.length === cells.length) {
    const cell = cells[titles.indexOf(titled[0] ?? "")];
    if (cell !== undefined && cell !== name) return cell;
  }
  const [weight, second] = others.length === 1 ? others : others.filter(isNumeric);
  if (weight === undefined) throw new InputError(`${excerpt(name)} has no weight; give seconds`);
  if (second === undefined) return weight;
  throw new InputError('has several numbers; keep one, or title its column "seconds"');
}

function secondsOf(text: string, mark: DecimalMark | null): number {
  const seconds = blaming(`"${excerpt(text)}"`, () => numberOrDuration(text, mark));
  if (seconds >= 0 && seconds <= STORAGE_LIMITS.weight) return seconds;
  throw new InputError(`"${excerpt(text)}": give seconds from 0 to ${STORAGE_LIMITS.weight}`);
}

function numberOrDuration(text: string, mark: DecimalMark | null): number {
  // `3:04` could be hours or minutes.
  if (text.split(":").length === 3) return clockSeconds(text);
  if (/^\d.*[a-z]$/i.test(text)) return parseDurationMs(text) / 1000;
  try {
    return parseNumber(text, mark);
  } catch (error) {
    if (!(error instanceof AmbiguousNumber)) throw error;
    throw new InputError("the comma may group digits or start decimals; write it without one");
  }
}

function setOnce(byStep: Map<string, number>, id: string, seconds: number): void {
  const earlier = byStep.get(id) ?? seconds;
  if (earlier !== seconds) throw new InputError(`${id} already weighs ${earlier}; keep one row`);
  byStep.set(id, seconds);
}
