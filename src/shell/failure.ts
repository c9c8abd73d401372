import { CommanderError } from "commander";
import { InputError } from "../core/errors.js";
import { errorCode, errorMessage } from "../system/system-error.js";
import { BAD_INPUT, BROKEN_PIPE } from "./exit-status.js";
import { OutputError, say } from "./output/print.js";

/** Says what went wrong in one line, and returns the exit status. */
export function reportFailure(
  error: unknown,
  failureStatus: number | undefined,
  tell = say,
): number {
  if (error instanceof CommanderError) {
    return error.exitCode === 0 ? 0 : (failureStatus ?? BAD_INPUT);
  }
  if (error instanceof OutputError && error.code === "EPIPE") return BROKEN_PIPE;
  tell(errorMessage(error));
  return failureStatus ?? (isBadInput(error) ? BAD_INPUT : 1);
}

function isBadInput(error: unknown): boolean {
  const code = errorCode(error);
  return error instanceof InputError || code === "invalid" || code === "not_found";
}
