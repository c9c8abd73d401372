/** A batch script: its text, its interpreter and its `#SBATCH` directives. */
import { basename } from "node:path";
import { isatty } from "node:tty";
import { blaming, excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { inputName, readBounded, STDIN } from "../../input/bytes.js";
import { exactText } from "../../input/exact-text.js";
import { SBATCH, wordsOf } from "../../input/words.js";
import { readArguments, type Arguments, type Given } from "./arguments.js";

const SCRIPT_MAX_BYTES = 1024 * 1024;
const DIRECTIVE = "#SBATCH";
const INTERPRETER = /^#![ \t]*(\S+)[ \t]*(.*)/;

export interface Script {
  /** What Slurm would call the job. */
  name: string;
  /** It is not from `--wrap` or stdin. */
  isFile: boolean;
  text: string;
  /** The program of its first line, with the one argument that it may have. */
  interpreter: string[];
  directives: Given[];
  notices: string[];
}

type ReadWords = (words: string[], place: string) => Pick<Arguments, "given" | "operands">;

export async function readScript(path: string): Promise<Script> {
  if (path === STDIN && isatty(0)) throw new InputError("no script; give one, or use --wrap TEXT");
  return parseScript(exactText(await readBounded(path, SCRIPT_MAX_BYTES), inputName(path)), path);
}

export function wrappedScript(command: string): Script {
  const text = `#!/bin/sh\n${command}\n`;
  return {
    name: "wrap",
    isFile: false,
    text,
    interpreter: ["/bin/sh"],
    directives: [],
    notices: [],
  };
}

/** Directives end at the first command, and nothing in them is expanded. */
export function parseScript(
  text: string,
  path = STDIN,
  read: ReadWords = (words, place) => readArguments(words, place, []),
): Script {
  const name = inputName(path);
  const [, program, argument = ""] = INTERPRETER.exec(text) ?? [];
  if (program === undefined) {
    throw new InputError(`${name}:1: a batch script must begin with a line such as #!/bin/sh`);
  }
  const directives: Given[] = [];
  const ignored: string[] = [];
  let isHeader = true;
  for (const [index, line] of text.split("\n").entries()) {
    const place = `${name}:${index + 1}`;
    isHeader &&= /^\s*(#|$)/.test(line);
    if (isHeader && line.startsWith(DIRECTIVE)) {
      directives.push(...blaming(place, () => readDirective(line, place, read)));
    } else if (line.trimStart().startsWith(DIRECTIVE)) {
      const cause = isHeader ? "is indented" : "follows a command";
      ignored.push(`${place}: this ${DIRECTIVE} ${cause}, so it is ignored, as by sbatch`);
    }
  }
  const interpreter = argument.trim() === "" ? [program] : [program, argument.trim()];
  const isFile = path !== STDIN;
  const notices = ignored.slice(0, 1);
  return {
    name: isFile ? basename(path) : "sbatch",
    isFile,
    text,
    interpreter,
    directives,
    notices,
  };
}

function readDirective(line: string, place: string, read: ReadWords): Given[] {
  const words = wordsOf(line.slice(DIRECTIVE.length), SBATCH);
  const { given, operands } = read(words, place);
  if (operands[0] === undefined) return given;
  throw new InputError(`"${excerpt(operands[0])}" is not an option; write one such as --mem=4G`);
}
