/** A command as its user gave it: a program with its arguments, or text for a shell. */
export type CommandLine = string[] | string;

export const SHELL = "/bin/sh";

export function argvOf(command: CommandLine, shell = SHELL): string[] {
  return typeof command === "string" ? [shell, "-c", command] : command;
}

/** The inverse of `argvOf`. */
export function commandLineOf(argv: string[]): CommandLine {
  const [program, flag, text, ...rest] = argv;
  const isShellText = program === SHELL && flag === "-c" && rest.length === 0;
  return isShellText && text !== undefined ? text : argv;
}

/** The command as one would type it. */
export function commandText(command: CommandLine): string {
  if (typeof command === "string") return command;
  return command.map((word) => (/^[\w=./{}-]+$/.test(word) ? word : shellQuote(word))).join(" ");
}

/** Text that a POSIX shell reads as exactly this one word. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
