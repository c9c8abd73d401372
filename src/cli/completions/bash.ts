import { shellQuote } from "../../core/command-text.js";
import type { Place, Word } from "./outline.js";

/** This needs no bash-completion package. Where the script offers nothing, bash offers files. */
export function bashScript(places: Place[]): string {
  return `# Completions for snug, from: snug completions bash
_snug_place() {
  case $1 in
${places.map(caseOf).join("\n")}
    *) return 1 ;;
  esac
}

_snug() {
  local place=snug words flags values word index
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD - 1]}
  COMPREPLY=()
  _snug_place snug
  for ((index = 1; index < COMP_CWORD; index++)); do
    word=\${COMP_WORDS[index]}
    if [[ $word == -- ]]; then
      ((index + 1 == COMP_CWORD)) && COMPREPLY=($(compgen -c -- "$current"))
      return 0
    fi
    _snug_place "$place $word" && place="$place $word"
  done
  [[ " $values = " == *" $previous "* ]] && return 0
  [[ $current == -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$current"))
  return 0
}

complete -o default -F _snug snug
`;
}

function caseOf({ path, words, flags, takingValues }: Place): string {
  const list = (items: Word[]): string => shellQuote(items.map(({ text }) => text).join(" "));
  return [
    `    ${shellQuote(path)})`,
    `      words=${list(words)}`,
    `      flags=${list(flags)}`,
    `      values=${shellQuote(takingValues.join(" "))} ;;`,
  ].join("\n");
}
