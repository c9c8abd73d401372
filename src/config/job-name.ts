/** Names the job of a command, so that runs of the same work share a history. It is pure. */
import { LIMITS } from "../api/limits.js";
import { commandText, type CommandLine } from "../core/command-text.js";
import { InputError } from "../core/errors.js";
import {
  ASSIGNMENT,
  END_OF_COMMAND,
  KEYWORD_BEFORE_COMMAND,
  REDIRECTION,
  SHELLS,
  shellTokens,
  TEXT_OPTION,
} from "../core/shell-text.js";
import { knownProgram, lists, type Program } from "./programs.js";

const SUB_COMMAND = /^[A-Za-z][\w:.-]*$/;
const KEYWORDS_WITHOUT_COMMAND = "for case fi done esac } $";
/** Commands that prepare for the work or report on it, and so name a job only if it has no other. */
const INCIDENTAL =
  "cd set export source . module trap ulimit umask mkdir echo printf true : [ test exit wait";
const NAMED_COMMANDS = 3;
/** Bounds the work on a hostile command line. No real one nests so far. */
const MAX_DEPTH = 16;

/** The program's base name, plus its script or sub-command, seen through wrappers. */
export function jobNameOf(command: CommandLine): string {
  const name = typeof command === "string" ? nameOfText(command, 0) : nameOfWords(command, 0);
  return fitted(name ?? "sh");
}

/** The job of a `map` is its whole template, which all its runs share. */
export function templateName(template: CommandLine): string {
  return fitted(commandText(template));
}

export function checkJobName(name: string): string {
  if (name.trim() === "") throw new InputError("is empty; give a name");
  if (name.length > LIMITS.nameLength) {
    throw new InputError(`give at most ${LIMITS.nameLength} characters`);
  }
  return name;
}

function nameOfWords(words: string[], depth: number): string | null {
  const [path, ...rest] = words;
  if (path === undefined) return null;
  const name = baseName(path);
  const program = depth < MAX_DEPTH ? knownProgram(name) : null;
  if (program === null) return name;
  const { options, operands } = splitOptions(rest, program);
  switch (program.role) {
    case "wrapper":
      return nameOfWrapped(operands.slice(program.operands), depth) ?? name;
    case "interpreter":
      return nameOfScript(name, program, options, operands, depth);
    case "tool":
      return nameOfSubCommand(name, program, operands, depth);
  }
}

/** `npx prettier@3` and `npx prettier` are the same work. */
function nameOfWrapped([program, ...rest]: string[], depth: number): string | null {
  if (program === undefined) return null;
  return nameOfWords([program.replace(/(?<=\w)@[\w.^~-]+$/, ""), ...rest], depth + 1);
}

function nameOfScript(
  name: string,
  program: Program,
  options: string[],
  operands: string[],
  depth: number,
): string {
  const [script] = operands;
  if (script === undefined || options.some((option) => lists(program.inline, option))) return name;
  if (SHELLS.has(name) && options.some((option) => TEXT_OPTION.test(option))) {
    return nameOfText(script, depth + 1) ?? name;
  }
  if (/^py/.test(name) && options.includes("-m")) return nameOfWrapped(operands, depth) ?? name;
  return `${name} ${baseName(script)}`;
}

function nameOfSubCommand(name: string, tool: Program, operands: string[], depth: number): string {
  const [subCommand, ...rest] = operands;
  if (subCommand === undefined || !SUB_COMMAND.test(subCommand)) return name;
  const named = `${name} ${subCommand}`;
  const following = splitOptions(rest, tool).operands;
  if (lists(tool.wrapping, subCommand)) return nameOfWrapped(following, depth) ?? named;
  const [nested] = following;
  return nested && lists(tool.nested, subCommand) ? `${named} ${baseName(nested)}` : named;
}

/** Parts a program's leading options and `NAME=VALUE` words from all that follows them. */
function splitOptions(
  words: string[],
  program: Program,
): { options: string[]; operands: string[] } {
  const options: string[] = [];
  let index = 0;
  for (let word = words[0]; word !== undefined; word = words[index]) {
    const isCount = program.role === "tool" && /^\d+$/.test(word);
    if (!/^[-+]/.test(word) && !ASSIGNMENT.test(word) && !isCount) break;
    options.push(word);
    index += lists(program.valued, word) ? 2 : 1;
    if (word === "--") break;
  }
  return { options, operands: words.slice(index) };
}

/** Shell text is named for the first few commands that do its work: `sort + uniq`. */
function nameOfText(text: string, depth: number): string | null {
  const commands = simpleCommands(text);
  const working = commands.filter(([program = ""]) => !lists(INCIDENTAL, program));
  const named = working.length > 0 ? working : commands.slice(0, 1);
  const names = new Set(named.map((words) => nameOfWords(words, depth)));
  return [...names].slice(0, NAMED_COMMANDS).join(" + ") || null;
}

/** The words of each command in shell text, less keywords, assignments and redirections. */
function simpleCommands(text: string): string[][] {
  const commands: string[][] = [];
  let words: string[] = [];
  let isRedirected = false;
  for (const token of [...shellTokens(text), "\n"]) {
    const isTarget = isRedirected;
    isRedirected = REDIRECTION.test(token);
    if (END_OF_COMMAND.test(token)) {
      if (words[0] && !lists(KEYWORDS_WITHOUT_COMMAND, words[0])) commands.push(words);
      words = [];
    } else if (!isTarget && !isRedirected) {
      const isPrefix = ASSIGNMENT.test(token) || KEYWORD_BEFORE_COMMAND.test(token);
      if (words.length > 0 || !isPrefix) words.push(unquote(token));
    }
  }
  return commands;
}

/** Unlike a shell, this keeps a backslash within double quotes. Stored names were made so. */
function unquote(word: string): string {
  return word.replace(/\\([^])|'([^']*)'|"((?:\\[^]|[^"\\])*)"/g, "$1$2$3");
}

function baseName(path: string): string {
  return path.split("/").findLast((part) => part !== "") ?? path;
}

/** One line within the limit on names. A checksum keeps long names with one beginning apart. */
function fitted(name: string): string {
  const line = name.replace(/\s+/g, " ").trim() || "unnamed";
  if (line.length <= LIMITS.nameLength) return line;
  let checksum = 0x811c9dc5;
  for (let index = 0; index < line.length; index += 1) {
    checksum = Math.imul(checksum ^ line.charCodeAt(index), 0x01000193) >>> 0;
  }
  const start = line.slice(0, LIMITS.nameLength - 9).replace(/[\ud800-\udbff]$/, "");
  return `${start}…${checksum.toString(16).padStart(8, "0")}`;
}
