/** What the options on a line of a build list mean to EasyBuild, as far as they touch a plan. */
import { isRecipe } from "../../core/plans/names.js";

export interface LineOptions {
  /** The line runs even if its recipe's module is installed. */
  isForced: boolean;
  /** With these the line builds another module than its recipe's, from the same dependencies. */
  renaming: string[];
  /** Where its recipe is downloaded from, as `--from-commit=SHA`. */
  source: string | null;
  /** Its dependencies are built with these too. */
  inherited: string[];
  /** EasyBuild needs these to read the recipe as the build will. */
  reading: string[];
  /** Why the line cannot be planned. */
  fault: string | null;
}

export const NO_OPTIONS: LineOptions = {
  isForced: false,
  renaming: [],
  source: null,
  inherited: [],
  reading: [],
  fault: null,
};

const FORCING = /^(--(rebuild|force|sanity-check-only|prefix|installpath)|-[a-z]*f[a-z]*)(=|$)/i;
const RENAMING = /^--try-(software(-name|-version)?=|amend=(name|version(prefix|suffix)?)=)/;
const SOURCE = /^--from-(commit|pr)=/;
const INHERITED = /^--(include-easyblocks-)?from-(commit|pr)=/;
const READING = /^--((hooks|robot|robot-paths|include-(easyblocks|toolchains))=|hidden$)/;
const RETARGETING = /^--try-(update-deps|toolchain(-name|-version)?)(?==|$)/;
const RESHAPING =
  /^--(filter-deps|hide-(deps|toolchains)|(disable-)?minimal-toolchains|module-naming-scheme)(?==|$)/;

/** `words` follow the recipe. */
export function lineOptions(words: string[]): LineOptions {
  // A value stands after `=`, or in the next word.
  const options = words.map((word, index) => {
    const next = words[index + 1] ?? "-";
    return /^--[^=]+$/.test(word) && !next.startsWith("-") ? `${word}=${next}` : word;
  });
  const matching = (pattern: RegExp): string[] => options.filter((text) => pattern.test(text));
  const inherited = matching(INHERITED);
  return {
    isForced: matching(FORCING).length > 0,
    renaming: matching(RENAMING),
    source: matching(SOURCE).at(-1) ?? null,
    inherited,
    reading: [...inherited, ...matching(READING)],
    fault: words.map(faultOf).find((fault) => fault !== null) ?? null,
  };
}

function faultOf(word: string): string | null {
  if (isRecipe(word) && !word.startsWith("-")) {
    return "a recipe follows the first word (begin each line with its one recipe)";
  }
  const [option] = RETARGETING.exec(word) ?? RESHAPING.exec(word) ?? [];
  if (option === undefined) return null;
  const remedy = RETARGETING.test(word)
    ? "write out the changed recipes with eb --copy-ec, and list those"
    : "set it for the whole list, in EasyBuild's configuration";
  return `${option} changes the graph for one line (${remedy})`;
}
