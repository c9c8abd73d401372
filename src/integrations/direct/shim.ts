/** The `sbatch` of `snug shims --direct`. */
import { shellQuote } from "../../core/command-text.js";
import { packagePath } from "../../system/package-path.js";
import { SHIMS_MARKER } from "../../system/shims.js";
import { hookScript, SIGNATURE } from "../generated-files.js";

/**
 * It may stay on a PATH for longer than Node or snug stay where they are, and jobs must still get
 * through then. It is for bash, since dash would drop exported functions such as `module`.
 */
export function directShim(runFlags: string[]): string {
  const [node, hook] = [process.execPath, packagePath("dist/cli/hook.cjs")].map(shellQuote);
  const [, callsSnug] = hookScript("sbatch", ["--direct", ...runFlags]).split(SIGNATURE);
  return `#!/bin/bash -p
${SIGNATURE}
if [[ ! -x ${node} || ! -r ${hook} ]]; then
  while IFS= read -r -u 9 next; do
    [[ $next -ef $0 || -e \${next%/*}/${SHIMS_MARKER} ]] && continue
    [[ -p /dev/stderr && /dev/stderr -ef /dev/stdout ]] ||
      echo "snug: submitted unchanged: snug or Node has moved; run snug shims --direct again" >&2
    exec "$next" "$@" 9<&-
  done 9< <(type -ap sbatch)
fi${callsSnug}`;
}
