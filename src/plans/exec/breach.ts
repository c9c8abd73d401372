import { InputError } from "../../core/errors.js";

/** The clauses of the execution contract. A refusal begins with the one that was broken. */
export type Clause =
  | "plan digest"
  | "phase"
  | "execution list"
  | "route"
  | "allocation"
  | "request"
  | "host target"
  | "compile target"
  | "mutable root"
  | "real disk"
  | "node-local disk"
  | "host proof"
  | "admission";

export class Breach extends Error {
  override name = "Breach";

  constructor(
    readonly clause: Clause,
    readonly detail: string,
  ) {
    super(`refused: ${clause}: ${detail}`);
  }
}

/** Input that cannot be read breaks the clause that needed it. */
export function under<Result>(clause: Clause, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new Breach(clause, error.message) : error;
  }
}
