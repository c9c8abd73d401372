/** One call of a shim: its options, read as Slurm's command of that name reads them. */
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import { addExamples } from "../../shell/flags.js";
import { STDERR, writeBytes } from "../../shell/output/print.js";
import { isOption, optionRules, takeOption, type OptionRule } from "../getopt.js";
import { hookCommand } from "../tool-run.js";

/** What the one cluster and its default partition are called. */
export const OWN_NAME = "snug";

const FLAGS = /^(?:-(\w), )?--([\w-]+)( <)?/;
const COMMON_OPTIONS = {
  "--help": "print this",
  "-V, --version": "print the release of Slurm whose commands these follow",
  "-v, --verbose": "accepted",
  "-M, --clusters <LIST>": "accepted: every name leads to snug, as it does for sbatch",
};

export interface Shim {
  name: string;
  summary: string;
  example: string;
  /** How help shows its operands. Without this it takes none. */
  operands?: string;
  /** Each option's help, by flags such as `-j, --jobs <LIST>`. */
  options: Record<string, string>;
  /** Slurm's other options, as for `optionRules`. They are known so that they are refused by name. */
  refused: string;
  /** Other spellings of long options. */
  aliases?: Record<string, string>;
  /** The options that variables stand in for. */
  variables?: Record<string, string>;
  /** Returns the exit status. */
  answer(call: Call): Promise<number>;
}

export class Call {
  readonly operands: string[] = [];
  private readonly values = new Map<string, string[]>();

  constructor(shim: Shim, args: string[], env: NodeJS.ProcessEnv) {
    const refused = optionRules(shim.refused);
    const rules = [...optionsOf(shim).map(([flags]) => ruleOf(flags)), ...refused];
    const words = [...args];
    while (words.length > 0 && words[0] !== "--") {
      const [word = ""] = words;
      if (!isOption(word)) {
        this.operands.push(...words.splice(0, 1));
        continue;
      }
      const aliases = new Map(Object.entries({ usage: "help", ...shim.aliases }));
      words[0] = word.replace(/(?<=^--)[^=]+/, (name) => aliases.get(name) ?? name);
      for (const { option, value } of takeOption(words, rules, shim.name)) {
        if (refused.includes(option)) throw unsupported(`--${option.name}`, shim.name);
        this.values.set(option.name, [...(this.values.get(option.name) ?? []), value]);
      }
    }
    this.operands.push(...words.slice(1));
    if (shim.operands === undefined && this.operands[0] !== undefined) {
      throw new InputError(`"${excerpt(this.operands[0])}" is no option; see ${shim.name} --help`);
    }
    for (const [variable, name] of Object.entries(shim.variables ?? {})) {
      if (env[variable] && !this.has(name)) this.values.set(name, [env[variable]]);
    }
  }

  has(...names: string[]): boolean {
    return names.some((name) => this.values.has(name));
  }

  last(name: string): string | undefined {
    return this.values.get(name)?.at(-1);
  }

  /** The items of every value given, which commas separate. */
  list(name: string): string[] | undefined {
    return this.values.get(name)?.flatMap(itemsOf);
  }
}

/** A comma in brackets separates nothing, as in `12_[1,3]`. */
export function itemsOf(list: string): string[] {
  return list.match(/(?:[^,[]|\[[^[\]]*\]?)+/g) ?? [];
}

export function unsupported(what: string, command: string): InputError {
  return new InputError(`snug cannot do ${excerpt(what)}; see ${command} --help`);
}

/** A line in Slurm's own words, which clients look for. Returns the status of a failure. */
export async function complain(line: string): Promise<number> {
  await writeBytes(STDERR, Buffer.from(`${safeText(line)}\n`));
  return 1;
}

export function printHelp(shim: Shim): void {
  const command = hookCommand(shim.name).description(shim.summary).helpOption(false);
  command.usage(`[options] ${shim.operands ?? ""}`.trim());
  for (const [flags, help] of optionsOf(shim)) command.option(flags, help);
  addExamples(command, shim.example).outputHelp();
}

/** A shim's own form of a common option replaces it. */
function optionsOf({ options }: Shim): [flags: string, help: string][] {
  const names = Object.keys(options).map((flags) => ruleOf(flags).name);
  const common = Object.entries(COMMON_OPTIONS);
  return [
    ...Object.entries(options),
    ...common.filter(([flags]) => !names.includes(ruleOf(flags).name)),
  ];
}

function ruleOf(flags: string): OptionRule {
  const [, short, name = "", argument] = FLAGS.exec(flags) ?? [];
  return { name, short, value: argument === undefined ? "none" : "required" };
}
