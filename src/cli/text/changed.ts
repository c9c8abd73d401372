import type { Changed } from "../../api/submission.js";
import { count } from "../../core/units.js";
import { printJson, say } from "../../shell/output/print.js";

/** Reports a change to runs. `verb` is what was done, such as `cancelled`. */
export function reportChange(result: Changed, verb: string, asJson: boolean | undefined): void {
  if (asJson) return printJson(result);
  for (const { id, why } of result.skipped) say(`run ${id} was not ${verb}: ${why}`);
  if (result.changed > 0) say(`${verb} ${count(result.changed, "run")}`);
  else if (result.skipped.length === 0)
    say(`${verb} 0 runs: none that matches is left to be ${verb}`);
}
