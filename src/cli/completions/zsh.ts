import { shellQuote } from "../../core/command-text.js";
import type { Place, Word } from "./outline.js";

/** The script works both when sourced and as the file `_snug` on `fpath`. */
export function zshScript(places: Place[]): string {
  return `#compdef snug
# Completions for snug, from: snug completions zsh
_snug_place() {
  case $1 in
${places.map(caseOf).join("\n")}
    *) return 1 ;;
  esac
}

_snug() {
  local place=snug index
  local -a choices flags values
  _snug_place snug
  for ((index = 2; index < CURRENT; index++)); do
    if [[ \${words[index]} == -- ]]; then
      shift $index words
      ((CURRENT -= index))
      _normal
      return
    fi
    _snug_place "$place \${words[index]}" && place="$place \${words[index]}"
  done
  if ((\${values[(Ie)\${words[CURRENT - 1]}]})); then
    _files
  elif [[ $PREFIX == -* ]]; then
    _describe option flags
  elif (($#choices)); then
    _describe command choices
  else
    _files
  fi
}

if [[ \${funcstack[1]} == _snug ]]; then
  _snug "$@"
else
  compdef _snug snug
fi
`;
}

function caseOf({ path, words, flags, takingValues }: Place): string {
  const described = (items: Word[]): string =>
    items.map(({ text, help }) => shellQuote(help === "" ? text : `${text}:${help}`)).join(" ");
  return [
    `    ${shellQuote(path)})`,
    `      choices=(${described(words)})`,
    `      flags=(${described(flags)})`,
    `      values=(${takingValues.join(" ")}) ;;`,
  ].join("\n");
}
