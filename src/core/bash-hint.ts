/** Recognises a command that was meant for bash, so that its failure can say so. */
import { commandLineOf } from "./command-text.js";

const WORD_START = String.raw`(?:^|[\s;&|(\x60])`;
const COMMAND_START = String.raw`(?:^|[\n;&|(\x60{!]|\b(?:if|then|else|elif|do|while|until)\s)\s*`;

/** What bash has and a plain POSIX shell lacks, with the name that a message gives it. */
const BASH_ONLY: [RegExp, string][] = [
  [/\bset\s[^;\n]*\bpipefail\b/, "pipefail"],
  [new RegExp(String.raw`${WORD_START}\[\[\s`), "[[ ]]"],
  [new RegExp(String.raw`${WORD_START}[<>]\(`), "<( )"],
  [/<<</, "<<<"],
  [/&>|\|&/, "&> or |&"],
  [new RegExp(String.raw`${WORD_START}\w+\+?=\(`), "an array"],
  [new RegExp(String.raw`${COMMAND_START}(?:for\s*)?\(\(`), "(( ))"],
  [/\$\{(?:!\w|#?\w+(?:\[|\/|\^|,|:\d|: -))/, "an expansion of bash's"],
  [/(?<!\$)\{(?:\w+\.\.\w+|[^\s{},]*(?:,[^\s{},]*)+)\}/, "brace expansion"],
  [/\[\s[^\]\n]*\s==\s/, "== in a test"],
];
const BUILTIN = new RegExp(
  String.raw`${COMMAND_START}(source|function|declare|typeset|let|shopt|mapfile|readarray|pushd)\s`,
);

/** Reading further would cost every start of a long script more than a hint is worth. */
const LONGEST_TEXT = 8192;

/** What to add if the command fails where `/bin/sh` is not bash; null if nothing. */
export function bashHint(argv: string[], env: Readonly<Record<string, string>>): string | null {
  const isFunction = (word: string): boolean => `BASH_FUNC_${word}%%` in env;
  const command = commandLineOf(argv);
  if (typeof command !== "string") {
    const [program = ""] = command;
    if (!isFunction(program)) return null;
    return `${program} is a bash function, so give it as text: --use-shell bash -c '${program} ...'`;
  }
  const code = command.slice(0, LONGEST_TEXT).replace(/\\.|'[^']*'|"[^"$`]*"/gs, "_");
  const called = code.split(/[\s;&|()`"]+/).find(isFunction);
  const used =
    called === undefined
      ? (BUILTIN.exec(code)?.[1] ?? BASH_ONLY.find(([pattern]) => pattern.test(code))?.[1])
      : `the bash function ${called}`;
  if (used === undefined) return null;
  return `its text uses ${used}, which /bin/sh may not know; --use-shell bash runs it with bash`;
}
