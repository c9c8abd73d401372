import { isatty } from "node:tty";
import type { Command } from "commander";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines } from "../../shell/output/print.js";
import { outputColumns } from "../../shell/output/terminal.js";
import { body, headline } from "../top/frame.js";
import { rowsOf, takeGlance } from "../top/glance.js";
import { showLive } from "../top/live-view.js";

const KEYS = `
Keys:
  ↑ ↓, tab    choose a row, or the next list
  enter       show its output
  p, r        pause it, resume it
  c           cancel it, once y confirms that
  +, -        raise or lower its priority, while it waits
  q           go back, or quit`;

export function define(command: Command): void {
  command
    .description("Watch and steer the workers, what runs, the batches, and what waits.")
    .option("--once", "print one frame, as for a pipe")
    .option("--json", "print one frame's data as JSON")
    .addHelpText("after", KEYS);
  addExamples(command, "snug top", "snug top --once");
  command.action(async ({ once, json }: { once?: boolean; json?: boolean }) => {
    const hasScreen = isatty(0) && isatty(1) && process.env.TERM !== "dumb";
    if (hasScreen && !once && !json) return showLive();
    const glance = await takeGlance(connect(failIfHalted), () => Infinity);
    if (json) return printJson(glance);
    const width = outputColumns();
    const scene = {
      glance,
      rows: rowsOf(glance),
      chosen: null,
      nowMs: Date.now(),
      runningLines: 0,
    };
    printLines([headline(glance, width), ...body(scene, { width, height: Infinity })]);
  });
}
