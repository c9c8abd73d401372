/**
 * Lets shell text start a program with the variables that `/bin/sh` itself was given. The shell drops
 * those whose names it cannot hold, such as bash's exported functions, and gives some its own values.
 */

/** What dash, bash or busybox sets, resets or stops exporting. PATH is changed by `BEGIN_SHELL`. */
export const SHELLS_OWN = `_ BASH BASHOPTS BASHPID BASH_ENV EUID IFS LINENO OLDPWD OPTARG OPTERR
  OPTIND PATH POSIXLY_CORRECT PPID PS1 PS2 PS4 PWD RANDOM SECONDS SHELLOPTS SHLVL UID`.split(/\s+/);

/** `snug_words SED` filters entries that end in zero bytes, and prints them as quoted words. */
export const BEGIN_SHELL = String.raw`{ set +aeuvxC; } 2>/dev/null
snug_path=$PATH PATH=/usr/bin:/bin:$PATH
snug_words() { LC_ALL=C sed -z "$1;s/'/'\\\\''/g;s/.*/ '&'/" | tr -d '\0'; }`;

/** Sets `snug_kept` to words for `env`. */
export const KEEP_VARIABLES =
  `snug_kept=$(snug_words '/^\\(${SHELLS_OWN.join("\\|")}\\)=/!{/^[A-Za-z_][A-Za-z0-9_]*=/d};/=/!d' ` +
  `</proc/$$/environ)`;

/** Becomes `"$@"`, which may begin with more words such as `NAME=VALUE`. */
export const EXEC_WITH_KEPT = `eval "exec /usr/bin/env -u ${SHELLS_OWN.join(" -u ")} -- $snug_kept"' "$@"'`;

/** `env` would take a program whose path has an equals sign for a variable. */
export function programWords(program: string): string[] {
  return program.includes("=") ? ["/usr/bin/nice", "-n0", program] : [program];
}
