/** Reads sbatch's words without judging them, since the real sbatch may know options that snug does not. */
import { Option } from "commander";
import { InputError } from "../../core/errors.js";
import { startOf } from "../../system/files.js";
import { isOption } from "../getopt.js";
import { takeOwnOption, takeSbatchOption, type Given } from "../sbatch/arguments.js";

export interface PassedArguments {
  /** All that is for sbatch, as it was given. */
  words: string[];
  /** The options that snug knows, each with the place in `words` that follows it. */
  given: (Given & { end: number })[];
  /** The words that are snug's own options. */
  own: string[];
  /** The script and its arguments. */
  operands: string[];
}

export function asksForDirect(words: string[]): boolean {
  return (
    words.includes("--direct") && passArguments(words, "", [new Option("--direct")]).own.length > 0
  );
}

export function passArguments(
  words: string[],
  place: string,
  ownOptions: readonly Option[],
): PassedArguments {
  const rest = [...words];
  const passed: PassedArguments = { words: [], given: [], own: [], operands: rest };
  while (isOption(rest[0])) {
    const own = takeOwnOption(rest, ownOptions);
    passed.own.push(...own);
    if (own.length > 0) continue;
    const { given, length } = peekOption(rest, place);
    const end = passed.words.push(...rest.splice(0, length));
    passed.given.push(...given.map((option) => ({ ...option, end })));
  }
  passed.words.push(...rest);
  if (rest[0] === "--") rest.shift();
  return passed;
}

/** The first option, and how many words it takes. */
function peekOption(
  [word = "", next]: string[],
  place: string,
): { given: Given[]; length: number } {
  const pair = next === undefined ? [word] : [word, next];
  const left = [...pair];
  try {
    return { given: takeSbatchOption(left, place), length: pair.length - left.length };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // A plugin's option may have a value or not. On the command line, a file after it may be the script.
    const mayBeScript = place === "" && startOf(next ?? "").startsWith("#!");
    const isAlone = word.includes("=") || next === undefined || next.startsWith("-") || mayBeScript;
    return { given: [], length: isAlone ? 1 : 2 };
  }
}
