/** The `sbatch` of `snug shims --direct`. */
import { shellQuote } from "../../core/command-text.js";
import { packagePath } from "../../system/package-path.js";
import { SHIMS_MARKER } from "../../system/shims.js";
import { hookScript, SIGNATURE } from "../generated-files.js";

/**
 * It may stay on a PATH for longer than Node or snug stay where they are, or reach a host on which
 * Node cannot start, and jobs must still get through then. Only a full start, which is slow, shows
 * whether Node fits under `ulimit -v`. It is for bash, since dash would drop exported functions such as `module`.
 */
export function directShim(runFlags: string[]): string {
  const inPackage = ["hook.cjs", "record-caller.sh"].map((name) => packagePath(`dist/cli/${name}`));
  const [node, hook, record] = [process.execPath, ...inPackage].map(shellQuote);
  const [, callsSnug] = hookScript("sbatch", ["--direct", ...runFlags]).split(SIGNATURE);
  return `#!/bin/bash -p
${SIGNATURE}
if ! (
  [[ -r ${hook} ]] && . ${record} && ulimit -c 0 || exit
  [[ $(ulimit -v) == unlimited ]] && exec ${node} --version
  ${node} -e 0; exit
) </dev/null &>/dev/null; then
  while IFS= read -r -u 9 next; do
    [[ $next -ef $0 || -e \${next%/*}/${SHIMS_MARKER} ]] && continue
    [[ -p /dev/stderr && /dev/stderr -ef /dev/stdout ]] ||
      echo "snug: submitted unchanged: snug or Node has moved or cannot start; after a move, run snug shims --direct again" >&2
    exec "$next" "$@" 9<&-
  done 9< <(type -ap sbatch)
fi${callsSnug}`;
}
