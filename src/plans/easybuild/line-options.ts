/** What the options on a line of a build list mean to EasyBuild, as far as they touch a plan. */

export interface LineOptions {
  /** The line runs even if its recipe's module is installed. */
  isForced: boolean;
  /** Where its recipe is downloaded from, as `--from-commit=SHA`. */
  source: string | null;
  /** Its dependencies are built with these too. */
  inherited: string[];
  /** EasyBuild needs these to read the recipe as the build will. */
  reading: string[];
  /** An option that would give this line other dependencies than the rest of the list has. */
  reshaping: string | null;
}

export const NO_OPTIONS: LineOptions = {
  isForced: false,
  source: null,
  inherited: [],
  reading: [],
  reshaping: null,
};

/** The `try` options among them build another module than the recipe's, which may be installed. */
const FORCING =
  /^(--(rebuild|force|sanity-check-only|try-software-version|try-amend)|-[a-z]*f[a-z]*)$/i;
const SOURCE = /^--from-(commit|pr)$/;
const INHERITED = /^--(include-easyblocks-)?from-(commit|pr)$/;
const READING = /^--(hooks|robot|robot-paths|include-(easyblocks|toolchains))$/;
const RESHAPING =
  /^--(filter-deps|hide-(deps|toolchains)|(disable-)?minimal-toolchains|module-naming-scheme|try-update-deps|try-toolchain(-name|-version)?)$/;

/** `words` follow the recipe. A value stands after `=`, or in the next word. */
export function lineOptions(words: string[]): LineOptions {
  const options = words.map((word, index) => {
    const [name = ""] = word.split("=", 1);
    const next = words[index + 1];
    const takesNext = name === word && next !== undefined && !next.startsWith("-");
    return { name, text: takesNext ? `${name}=${next}` : word };
  });
  const textsOf = (pattern: RegExp): string[] =>
    options.filter(({ name }) => pattern.test(name)).map(({ text }) => text);
  const inherited = textsOf(INHERITED);
  return {
    isForced: textsOf(FORCING).length > 0,
    source: textsOf(SOURCE).at(-1) ?? null,
    inherited,
    reading: [...inherited, ...textsOf(READING).filter((text) => text.includes("="))],
    reshaping: options.find(({ name }) => RESHAPING.test(name))?.name ?? null,
  };
}
