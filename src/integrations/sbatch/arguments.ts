/** Reads options as sbatch does, from its command line or from a script's directive. */
import type { Option } from "commander";
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { didYouMean } from "../../system/suggest.js";
import { INPUT_VARIABLES, SBATCH_OPTIONS, type SbatchOption } from "./options.js";

export interface Given {
  option: SbatchOption;
  /** Empty for a switch. */
  value: string;
  /** Where it was given, like `job.sh:3`; empty on the command line. */
  place: string;
}

export interface Arguments {
  given: Given[];
  /** The words that are snug's own options. */
  own: string[];
  /** The script and its arguments. */
  operands: string[];
}

/** Where one name is both sbatch's and among `ownOptions`, it is sbatch's. */
export function readArguments(
  words: string[],
  place: string,
  ownOptions: readonly Option[],
): Arguments {
  const rest = [...words];
  const read: Arguments = { given: [], own: [], operands: rest };
  while (/^-./.test(rest[0] ?? "")) {
    const word = rest.shift() ?? "";
    if (word === "--") break;
    const [, name, attached] = /^--([^=]*)(?:=([^]*))?$/.exec(word) ?? [];
    const isTheirs = SBATCH_OPTIONS.some((option) => option.name === name);
    const own = isTheirs ? undefined : ownOptions.find(({ long }) => long === `--${name}`);
    if (own !== undefined) {
      read.own.push(word, ...(own.required && attached === undefined ? rest.splice(0, 1) : []));
    } else if (name === undefined) {
      read.given.push(...readLetters(word.slice(1), rest, place));
    } else {
      const option = longOption(name);
      read.given.push({ option, value: valueOf(option, attached, rest), place });
    }
  }
  return read;
}

export function givenByVariables(env: NodeJS.ProcessEnv): Given[] {
  return Object.entries(INPUT_VARIABLES).flatMap(([place, name]) => {
    const value = env[place];
    return value ? [{ option: longOption(name), value, place }] : [];
  });
}

/** The option as the start of a complaint about it. */
export function describeGiven({ option, value, place }: Given): string {
  const flag = value === "" ? `--${option.name}` : `--${option.name}=${excerpt(value)}`;
  return place === "" ? flag : `${place}: ${flag}`;
}

/** Any beginning of a name will do, as long as only one option has it. */
function longOption(name: string): SbatchOption {
  const matches = SBATCH_OPTIONS.filter((option) => option.name.startsWith(name));
  const exact = matches.find((option) => option.name === name);
  const option = exact ?? (matches.length === 1 ? matches[0] : undefined);
  if (option !== undefined) return option;
  const flags = (matches.length > 1 ? matches : SBATCH_OPTIONS).map((other) => `--${other.name}`);
  if (matches.length > 1) throw new InputError(`--${name} could be ${excerpt(flags.join(" or "))}`);
  const remedy = didYouMean(`--${name}`, flags, "see snug sbatch --help");
  throw new InputError(`unknown option --${excerpt(name)}; ${remedy}`);
}

/** Switches may share one dash, as in `-WQ`. What follows a letter that takes a value is that value. */
function readLetters(letters: string, rest: string[], place: string): Given[] {
  const given: Given[] = [];
  for (let index = 0; index < letters.length; index += 1) {
    const option = SBATCH_OPTIONS.find(({ short }) => short === letters[index]);
    if (option === undefined) {
      throw new InputError(`unknown option -${letters[index]}; see snug sbatch --help`);
    }
    const attached = option.value === "none" ? "" : letters.slice(index + 1);
    given.push({ option, value: valueOf(option, attached || undefined, rest), place });
    if (option.value !== "none") break;
  }
  return given;
}

function valueOf(option: SbatchOption, attached: string | undefined, rest: string[]): string {
  if (option.value === "none" && attached !== undefined) {
    throw new InputError(`--${option.name} takes no value`);
  }
  const value = attached ?? (option.value === "required" ? rest.shift() : "");
  if (value === undefined) throw new InputError(`--${option.name} needs a value`);
  return value;
}
