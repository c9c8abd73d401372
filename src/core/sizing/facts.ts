/** What is known of a run before it starts, by which it can be told from its job's other runs. */
export interface RunFacts {
  /** The size of the inputs that were declared. */
  inputBytes: number | null;
  /** Other amounts that its memory may follow, by `amountName`. Absent if there are none. */
  amounts?: Amounts;
  /** The same for two runs only if they are the same command line. */
  line?: string;
}

export type Amounts = Readonly<Record<string, number>>;

/**
 * - `input`: the bytes of the declared inputs, which are kept in `inputBytes`.
 * - `file`: the bytes of the file at a place in the command, such as `--reads` or `#2`.
 * - `files`: the bytes of all the files that the command names.
 * - `number`: the number at a place in the command.
 * - `values`: how many values a command that names files has.
 * - `request`: the bytes that its first attempt asked another tool for.
 * - `step`, `took`: another job's peak in bytes, and its runtime in ms, on the same sample.
 */
export type AmountKind =
  "input" | "file" | "files" | "number" | "values" | "request" | "step" | "took";

/** Such as `file:--reads` or `request:`. These names are stored. */
export function amountName(kind: AmountKind, place = ""): string {
  return `${kind}:${place}`;
}

export const INPUT = amountName("input");
export const FILES = amountName("files");
export const VALUES = amountName("values");
export const REQUEST = amountName("request");

/** The inverse of `amountName`. An imported name may be of any kind. */
export function amountParts(name: string): { kind: string; place: string } {
  const colon = name.indexOf(":");
  return { kind: name.slice(0, colon), place: name.slice(colon + 1) };
}

export function isFileAmount(name: string): boolean {
  return name.startsWith(amountName("file"));
}

/** An amount of Infinity, which only a program can give, is unknown: no trend reaches it. */
export function amountOf(facts: RunFacts, name: string): number | null {
  const amount = name === INPUT ? facts.inputBytes : (facts.amounts?.[name] ?? null);
  return amount === Infinity ? null : amount;
}

/** The amounts that a run has, the declared input first. */
export function amountNames({ inputBytes, amounts = {} }: RunFacts): string[] {
  return inputBytes === null ? Object.keys(amounts) : [INPUT, ...Object.keys(amounts)];
}

/** An input size alone stands for the facts of a run of which no more is known. */
export type GivenFacts = RunFacts | number | null;

export function asFacts(given: GivenFacts): RunFacts {
  return given === null || typeof given === "number" ? { inputBytes: given } : given;
}
