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
 * | Kind      | Its place                                      | Its amount                   |
 * | --------- | ---------------------------------------------- | ---------------------------- |
 * | `file`    | A flag such as `--reads`, or `#2` for argument 2 | That file's bytes          |
 * | `files`   | None                                           | The bytes of all named files |
 * | `number`  | As for a file                                  | That number                  |
 * | `request` | None                                           | The bytes first asked for    |
 * | `step`    | Another job                                    | Its peak bytes on the sample |
 */
export type AmountKind = "file" | "files" | "number" | "request" | "step";

/** Such as `file:--reads` or `request:`. These names are stored. */
export function amountName(kind: AmountKind, place = ""): string {
  return `${kind}:${place}`;
}

/** An input size alone stands for the facts of a run of which no more is known. */
export type GivenFacts = RunFacts | number | null;

export function asFacts(given: GivenFacts): RunFacts {
  return given === null || typeof given === "number" ? { inputBytes: given } : given;
}
