/** Reads options as Slurm's commands do, which is by the rules of getopt_long. */
import { excerpt } from "../config/blame.js";
import { InputError } from "../core/errors.js";
import { didYouMean } from "../system/suggest.js";

export interface OptionRule {
  name: string;
  short?: string;
  /** An optional value can only be attached, as in `--nice=5`. */
  value: "required" | "optional" | "none";
}

export interface GivenOption<Rule extends OptionRule> {
  option: Rule;
  /** Empty for a switch. */
  value: string;
}

export class UnknownOptionError extends InputError {}

const VALUES: Record<string, OptionRule["value"]> = { "=": "required", "?": "optional" };

/** Each is `NAME` or `NAME,LETTER`; then `=` if it needs a value, or `?` if it may have one. */
export function optionRules(written: string): OptionRule[] {
  return [...written.matchAll(/([\w-]+)(?:,(\w))?([=?]?)/g)].map(
    ([, name = "", short, mark = ""]) => ({ name, short, value: VALUES[mark] ?? "none" }),
  );
}

export function isOption(word: string | undefined): boolean {
  return /^-./.test(word ?? "") && word !== "--";
}

/**
 * Takes the first of `words`, which must be an option, and the next too if that is its value.
 * Switches may share one dash, as in `-WQ`. `command` is where an unknown option's error sends the user.
 */
export function takeOption<Rule extends OptionRule>(
  words: string[],
  rules: readonly Rule[],
  command: string,
): GivenOption<Rule>[] {
  const word = words.shift() ?? "";
  const [, name, attached] = /^--([^=]*)(?:=([^]*))?$/.exec(word) ?? [];
  if (name !== undefined) return [withValue(longOption(name, rules, command), attached, words)];
  const given: GivenOption<Rule>[] = [];
  for (let index = 1; index < word.length; index += 1) {
    const option = rules.find(({ short }) => short === word[index]);
    if (option === undefined) {
      throw new UnknownOptionError(`unknown option -${word[index]}; see ${command} --help`);
    }
    if (option.value !== "none") {
      return [...given, withValue(option, word.slice(index + 1) || undefined, words)];
    }
    given.push({ option, value: "" });
  }
  return given;
}

/** Any beginning of a name will do, as long as only one option has it. */
export function longOption<Rule extends OptionRule>(
  name: string,
  rules: readonly Rule[],
  command: string,
): Rule {
  const matches = rules.filter((option) => option.name.startsWith(name));
  const exact = matches.find((option) => option.name === name);
  const option = exact ?? (matches.length === 1 ? matches[0] : undefined);
  if (option !== undefined) return option;
  const flags = (matches.length > 1 ? matches : rules).map((other) => `--${other.name}`);
  if (matches.length > 1) throw new InputError(`--${name} could be ${excerpt(flags.join(" or "))}`);
  const remedy = didYouMean(`--${name}`, flags, `see ${command} --help`);
  throw new UnknownOptionError(`unknown option --${excerpt(name)}; ${remedy}`);
}

function withValue<Rule extends OptionRule>(
  option: Rule,
  attached: string | undefined,
  words: string[],
): GivenOption<Rule> {
  if (option.value === "none" && attached !== undefined) {
    throw new InputError(`--${option.name} takes no value`);
  }
  const value = attached ?? (option.value === "required" ? words.shift() : "");
  if (value === undefined) throw new InputError(`--${option.name} needs a value`);
  return { option, value };
}
