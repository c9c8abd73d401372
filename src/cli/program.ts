import { Command } from "commander";
import { VERSION } from "../core/version.js";
import { print, say } from "../shell/output/print.js";
import type { CommandEntry } from "./command-table.js";
import { suggestCommand } from "./suggest-command.js";

/** Help gives each command of these groups a line, and the other groups one line each. */
const DAILY_GROUPS = ["Run:", "Steer:"];

/** The `snug` program. With a chosen command it has that one alone; else all, by name only. */
export async function createProgram(
  all: CommandEntry[],
  chosen: CommandEntry | undefined,
): Promise<Command> {
  const program = new Command("snug")
    .version(VERSION, "-V, --version", "print snug's version")
    .helpOption("-h, --help", "show this help")
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      writeOut: print,
      outputError: (message) => say(usageProblem(message, all, chosen)),
    });
  if (chosen === undefined) {
    for (const { name } of all) program.command(name);
    return program
      .showSuggestionAfterError(false)
      .configureHelp({ formatHelp: () => overview(all) });
  }
  const command = program.command(chosen.name).description(chosen.summary);
  (await chosen.load()).define(command);
  return program;
}

/** Fits a terminal of 24 lines by 80 columns. */
function overview(all: CommandEntry[]): string {
  const lines = [...new Set(all.map(({ group }) => group))].flatMap((group) => {
    const entries = all.filter((entry) => entry.group === group);
    const texts = DAILY_GROUPS.includes(group)
      ? entries.map(({ name, summary }) => `${name.padEnd(8)}${summary}`)
      : [entries.map(({ name }) => name).join(", ")];
    return texts.map((text, index) => `${(index === 0 ? group : "").padEnd(9)}${text}`);
  });
  return [
    "snug is a job scheduler that sizes jobs for you.  Try: snug run -- echo hi",
    "",
    ...lines,
    "Usage: snug COMMAND [options].  See also snug COMMAND --help and snug --version.",
    "",
  ].join("\n");
}

/** Commander's complaint as one line with a remedy. */
function usageProblem(
  message: string,
  all: CommandEntry[],
  chosen: CommandEntry | undefined,
): string {
  const [problem = "", suggestion] = message.trim().split("\n(Did you mean ");
  const cause = problem.replace(/^error: /, "").replace(/\.$/, "");
  const word = chosen ? undefined : /^unknown (?:command|option) '(.*)'$/s.exec(cause)?.[1];
  const remedy =
    word === undefined
      ? null
      : suggestCommand(
          word,
          all.map(({ name }) => name),
        );
  if (remedy !== null) return `${cause}; ${remedy}`;
  if (suggestion !== undefined) return `${cause}; did you mean ${suggestion.slice(0, -1)}`;
  return `${cause}; see ${chosen === undefined ? "snug" : `snug ${chosen.name}`} --help`;
}
