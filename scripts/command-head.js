// The `snug` command begins as a shell script, in a line that is a comment to Node.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const NODE_ON_PATH = 'exec node -- "$0" "$@"';
/** The archive's command is reached through links, and has its Node beside it. */
export const OWN_NODE =
  'snug_self=$(PATH=/usr/bin:/bin:$PATH; exec readlink -f -- "$0"); ' +
  'exec "${snug_self%/*}/node" -- "$snug_self" "$@"';

/** Two lines, which end with the shell text that starts Node. */
export function commandHead(start) {
  const record = readFileSync(join(import.meta.dirname, "../src/cli/record-caller.sh"), "utf8");
  return `#!/bin/sh\n':' //; ${record.replace(/^#.*\n/gm, "").replace(/\s+/g, " ")}${start}\n`;
}
