/** Reads options as sbatch does, from its command line or from a script's directive. */
import type { Option } from "commander";
import { excerpt } from "../../config/blame.js";
import { isOption, longOption, takeOption, type GivenOption } from "../getopt.js";
import { INPUT_VARIABLES, SBATCH_OPTIONS, type SbatchOption } from "./options.js";

const COMMAND = "snug sbatch";
/** The values of a switch's variable that turn it on. */
const TURNS_ON = /^(|yes|[+-]?0*[1-9]\d*)$/i;

export interface Given extends GivenOption<SbatchOption> {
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

export function readArguments(
  words: string[],
  place: string,
  ownOptions: readonly Option[],
): Arguments {
  const rest = [...words];
  const read: Arguments = { given: [], own: [], operands: rest };
  while (isOption(rest[0])) {
    const own = takeOwnOption(rest, ownOptions);
    if (own.length > 0) read.own.push(...own);
    else read.given.push(...takeSbatchOption(rest, place));
  }
  if (rest[0] === "--") rest.shift();
  return read;
}

/** Takes nothing unless the first word is snug's. A name that sbatch has too is sbatch's. */
export function takeOwnOption(words: string[], ownOptions: readonly Option[]): string[] {
  const [flag, attached] = (words[0] ?? "").split("=");
  const own = ownOptions.find(({ long }) => long === flag);
  if (own === undefined || SBATCH_OPTIONS.some(({ name }) => `--${name}` === flag)) return [];
  return words.splice(0, own.required && attached === undefined ? 2 : 1);
}

export function takeSbatchOption(words: string[], place: string): Given[] {
  return takeOption(words, SBATCH_OPTIONS, COMMAND).map((given) => ({ ...given, place }));
}

export function givenByVariables(env: NodeJS.ProcessEnv): Given[] {
  return Object.entries(INPUT_VARIABLES).flatMap(([place, name]) => {
    const value = env[place];
    if (value === undefined) return [];
    const option = longOption(name, SBATCH_OPTIONS, COMMAND);
    if (option.value === "none") return TURNS_ON.test(value) ? [{ option, value: "", place }] : [];
    return value === "" && option.value === "required" ? [] : [{ option, value, place }];
  });
}

export function flagOf({ option, value }: Given): string {
  const isBare = value === "" && option.value !== "required";
  return isBare ? `--${option.name}` : `--${option.name}=${value}`;
}

/** The option as the start of a complaint about it. */
export function describeGiven({ option, value, place }: Given): string {
  const flag = value === "" ? `--${option.name}` : `--${option.name}=${excerpt(value)}`;
  return place === "" ? flag : `${place}: ${flag}`;
}
