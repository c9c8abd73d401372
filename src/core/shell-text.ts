/** Cuts text for a shell into its words and operators. Nothing in it is ever expanded. */

export const SHELLS = new Set(["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"]);
/** The option after which a shell takes text, alone or among others: `-c`, `-ec`. */
export const TEXT_OPTION = /^-[a-z]*c[a-z]*$/;
export const ASSIGNMENT = /^[A-Za-z_]\w*=/;
export const KEYWORD_BEFORE_COMMAND = /^(?:if|then|elif|else|while|until|do|!|\{)$/;
export const REDIRECTION = /^(?:\d*[<>]|&>)/;
export const END_OF_COMMAND = /^[;&|()`\n]$/;

const TOKEN =
  /#.*|\d*[<>][<>&|]*|&>>?|[;&|()`\n]|(?:[^\s;&|()`<>'"\\]+|\\[^]|'[^']*'|"(?:\\[^]|[^"\\])*")+/g;
/** Bounds the work on a hostile command line. */
const READ_LENGTH = 8192;

/** The tokens as they are written, less comments, up to the text of the first here-document. */
export function shellTokens(text: string): string[] {
  const joined = text.slice(0, READ_LENGTH).replaceAll("\\\n", "");
  const end = joined.includes("<<") ? joined.indexOf("\n", joined.indexOf("<<")) : -1;
  const tokens = (end < 0 ? joined : joined.slice(0, end)).match(TOKEN) ?? [];
  return tokens.filter((token) => !token.startsWith("#"));
}

/** A word without its quotes and backslashes. */
export function unquote(word: string): string {
  return word.replace(
    /\\([^])|"((?:[^"\\]|\\[^])*)"|'([^']*)'/g,
    (_, escaped?: string, double?: string, single?: string) =>
      escaped ?? double?.replace(/\\(["\\$`])/g, "$1") ?? single ?? "",
  );
}
