/** The shell text that gives a batch script what it expects of Slurm, and then becomes the script. */
import { shellQuote } from "../../core/command-text.js";
import { BATCH_VARIABLES, READ_LABEL, savingScript } from "../../core/tool-commands.js";
import { SHIMS_MARKER } from "../../system/shims.js";
import { BEGIN_SHELL, EXEC_WITH_KEPT, KEEP_VARIABLES, programWords } from "../shell-environment.js";
import { defaultOutput, NO_INDEX, partsOf } from "../../core/batch-files.js";
import type { BatchRequest, Options } from "./request.js";
import type { Script } from "./script.js";
import { variableLines } from "./variables.js";

/** Shell words for the fields of a file name. Those that are numbers may be padded, as in `%4a`. */
const NUMBERS: Record<string, string> = {
  j: '"$SNUG_RUN"',
  J: '"$SNUG_RUN"',
  A: '"$((SNUG_RUN - ${snug_position:-0}))"',
  a: `"\${snug_index:-${NO_INDEX}}"`,
  n: "0",
  t: "0",
};
const TEXTS: Record<string, string> = {
  x: '"$snug_name"',
  u: '"$snug_user"',
  N: '"${snug_host%%.*}"',
  s: "batch",
};

/** The worker removes the folder however the attempt ends. A worker of an earlier snug makes none. */
const FIND_FOLDER = `snug_folder=\${${BATCH_VARIABLES.folder}:-$(mktemp -d)} || exit 125
unset ${BATCH_VARIABLES.folder}`;

/**
 * The job's id is snug's, so Slurm's own commands would act on someone else's job. A folder of the
 * user's shims keeps its place, since its `sbatch` may have options for every job.
 */
const PUT_SHIMS_FIRST = `export SNUG_STEPS="$snug_folder"
snug_shims=$(PATH=$snug_path; command -v srun); snug_shims=\${snug_shims%/*}
[ -e "$snug_shims/${SHIMS_MARKER}" ] || snug_shims=$${BATCH_VARIABLES.shims}
case $snug_path in "$snug_shims":*) ;; *) snug_path=\${snug_shims:+$snug_shims:}$snug_path ;; esac
set -- "PATH=$snug_path" "$@"`;

/** A login shell's profile may set PATH anew. bash reads `BASH_ENV` after that. */
const PUT_SHIMS_BACK = `export SNUG_SHIMS="$snug_shims" SNUG_BASH_ENV="$BASH_ENV"
echo 'PATH=\${SNUG_SHIMS:+$SNUG_SHIMS:}$PATH BASH_ENV=$SNUG_BASH_ENV; unset SNUG_SHIMS SNUG_BASH_ENV
[ -z "$BASH_ENV" ] || . "$BASH_ENV"' >"$snug_folder/bash_env"
set -- "BASH_ENV=$snug_folder/bash_env" "$@"`;

/** Without `--export=ALL` Slurm gives a job a login's variables, which is where `module` comes from. */
const ADD_LOGIN = String.raw`snug_shell=$(getent passwd "$snug_user" | cut -d: -f7)
env -i HOME="$HOME" USER="$snug_user" LOGNAME="$snug_user" SHELL="$snug_shell" PATH=/usr/bin:/bin \
  timeout -s KILL 120 "$snug_shell" -lc 'exec env -0 >"$0"' "$snug_folder/login" </dev/null >/dev/null 2>&1
snug_kept=$(
  exec 2>/dev/null; eval "set -- $(snug_words '' <"$snug_folder/login")"
  for snug_entry; do
    printenv -- "${"$"}{snug_entry%%=*}" >/dev/null || printf '%s\0' "$snug_entry"
  done | snug_words ''
)$snug_kept`;

export function launcherOf(
  script: Script,
  request: BatchRequest,
  options: Options,
  isOnSlurm: boolean,
): string {
  const [program = "", ...flags] = script.interpreter;
  const interpreter = [...programWords(program), ...flags].map(shellQuote).join(" ");
  const missing = `snug: cannot run the script with ${program}: No such file or directory`;
  const isLoginBash = /bash\s.*-(\w*l|-login)/.test(script.interpreter.join(" "));
  const logsIn = !request.exports.all && !/^nil\b/i.test(options.last("export")?.value ?? "");
  return [
    BEGIN_SHELL,
    READ_LABEL,
    "snug_host=$(uname -n) snug_user=$(id -un 2>/dev/null)",
    FIND_FOLDER,
    savingScript(script.text),
    `set -- ${interpreter} "$snug_file" "$@"`,
    ...variableLines(request, options, isOnSlurm),
    KEEP_VARIABLES,
    ...(logsIn ? [ADD_LOGIN] : []),
    ...(isOnSlurm ? [] : [PUT_SHIMS_FIRST, ...(isLoginBash ? [PUT_SHIMS_BACK] : [])]),
    redirections(request),
    // The statuses for a file or an interpreter that is missing are Slurm's.
    `[ -e ${shellQuote(program)} ] || { printf '%s\\n' ${shellQuote(missing)} >&2; exit 2; }`,
    EXEC_WITH_KEPT,
  ].join("\n");
}

/**
 * Without a file of its own, stderr goes with stdout. Folders are made, as by newer Slurm. submitit
 * makes its `%j` only once it has the id, and by then snug may have started the job.
 */
function redirections({ files, array }: BatchRequest): string {
  const { input = "/dev/null", output = defaultOutput(array !== undefined) } = files;
  const operator = files.append ? ">>" : ">";
  const isMerged = files.error === undefined || files.error === output;
  const errors = isMerged ? "2>&1" : `2${operator}${fileWord(files.error ?? "")}`;
  return `for snug_output in ${fileWord(output)} ${fileWord(files.error ?? output)}; do
  case $snug_output in ?*/*) [ -d "\${snug_output%/*}" ] || mkdir -p -- "\${snug_output%/*}" ;; esac
done
command exec <${fileWord(input)} ${operator}${fileWord(output)} ${errors} || exit 1`;
}

function fileWord(pattern: string): string {
  const words = partsOf(pattern).map(({ text, field = "", width }) => {
    const number = NUMBERS[field];
    if (number === undefined) return TEXTS[field] ?? shellQuote(text);
    return width === 0 ? number : `"$(printf %0${width}d ${number})"`;
  });
  return words.join("");
}
