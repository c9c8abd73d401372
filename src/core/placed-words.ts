/** Takes a command apart into its values, each with a place that the job's other runs share. */
import {
  ASSIGNMENT,
  END_OF_COMMAND,
  KEYWORD_BEFORE_COMMAND,
  REDIRECTION,
  SHELLS,
  shellTokens,
  TEXT_OPTION,
  unquote,
} from "./shell-text.js";

export interface PlacedWord {
  /**
   * Its flag, such as `--reads`, `if=` or `-Xmx`; `<` or `>` for a redirection; or else `#2` for the
   * second value that has no flag. A place that comes again is numbered: `-i`, `-i#2`.
   */
  place: string;
  text: string;
  /** Where each `cd` before it has led, in order. */
  folders: readonly string[];
  isOutput: boolean;
}

export const STDIN_PLACE = "<";
export const MOST_WORDS = 1000;
const FLAG_LENGTH = 40;
/** Of shell text within shell text. */
const MOST_DEPTH = 3;

const FLAG = /^--?[A-Za-z][\w.-]*$/;
/** `--reads=X` and `if=X`, or a number that is joined to its flag, as in `-Xmx4g`. */
const FLAG_WITH_VALUE = /^(?:(--?[A-Za-z][\w.-]*)=|([A-Za-z_+][\w.+-]*=)|(-[A-Za-z]+)(?=\d))/;
const OUTPUT_PLACE = /^(?:>|-o|of=|-{0,2}out.*)$/i;

interface Reading {
  words: PlacedWord[];
  /** How often each place has come. Values with no flag count under the empty one. */
  counts: Map<string, number>;
}

interface Scope {
  folders: readonly string[];
  depth: number;
}

/** At most `MOST_WORDS` of them. Programs are left out, and a shell's `-c` text is read too. */
export function placedWords(argv: readonly string[]): PlacedWord[] {
  const reading: Reading = { words: [], counts: new Map() };
  readCommand(reading, argv, { folders: [], depth: 0 });
  return reading.words;
}

function readCommand(reading: Reading, argv: readonly string[], scope: Scope): void {
  const at = scope.depth < MOST_DEPTH ? shellTextIndex(argv) : -1;
  if (at < 0) return readArguments(reading, argv.slice(1), scope);
  // The text's `$1` is `#1`, however the text is edited. Its `$0` names a program.
  readArguments(reading, argv.slice(at + 2), scope);
  readText(reading, argv[at] ?? "", { ...scope, depth: scope.depth + 1 });
}

/** The shell may stand behind a wrapper, as in `nice bash -o pipefail -c TEXT`. -1 for none. */
function shellTextIndex(argv: readonly string[]): number {
  const shell = argv.findIndex((word) => SHELLS.has(word.slice(word.lastIndexOf("/") + 1)));
  for (let at = shell + 1; shell >= 0 && argv[at]?.startsWith("-"); at += 1) {
    if (TEXT_OPTION.test(argv[at] ?? "")) return at + 1;
    if (/^-[a-z]*o$/.test(argv[at] ?? "")) at += 1;
  }
  return -1;
}

/** Nothing says which flags take a value, so each is given the word that follows it. */
function readArguments(reading: Reading, words: readonly string[], scope: Scope): void {
  let flag = "";
  for (const word of words) {
    if (reading.words.length === MOST_WORDS) return;
    const [start, ...own] = FLAG_WITH_VALUE.exec(word) ?? [];
    const isFlag = start === undefined && FLAG.test(word);
    if (start !== undefined) add(reading, own.join(""), word.slice(start.length), scope);
    else if (!isFlag && word !== "--") add(reading, flag, word, scope);
    flag = isFlag ? word : "";
  }
}

function readText(reading: Reading, text: string, scope: Scope): void {
  /** The commands that a `(` has interrupted. */
  const outer: { argv: string[]; scope: Scope }[] = [];
  let argv: string[] = [];
  let operator: string | null = null;
  for (const token of [...shellTokens(text), "\n"]) {
    if (token === "(") {
      outer.push({ argv, scope });
      argv = [];
    } else if (END_OF_COMMAND.test(token)) {
      if (argv[0] === "cd") scope = { ...scope, folders: [...scope.folders, argv.at(-1) ?? ""] };
      else readCommand(reading, argv, scope);
      ({ argv, scope } = (token === ")" && outer.pop()) || { argv: [], scope });
    } else if (operator !== null) {
      if (/^0?<$/.test(operator)) add(reading, STDIN_PLACE, unquote(token), scope);
      else if (/>\|?$/.test(operator)) add(reading, ">", unquote(token), scope);
    } else if (argv.length === 0 && ASSIGNMENT.test(token)) {
      readArguments(reading, [unquote(token)], scope);
    } else if (!REDIRECTION.test(token) && (argv[0] || !KEYWORD_BEFORE_COMMAND.test(token))) {
      argv.push(unquote(token));
    }
    operator = REDIRECTION.test(token) ? token : null;
  }
}

function add({ words, counts }: Reading, flag: string, text: string, { folders }: Scope): void {
  if (words.length === MOST_WORDS) return;
  const name = flag.slice(0, FLAG_LENGTH);
  const count = (counts.get(name) ?? 0) + 1;
  counts.set(name, count);
  const place = name === "" || count > 1 ? `${name}#${count}` : name;
  words.push({ place, text, folders, isOutput: OUTPUT_PLACE.test(name) });
}
