import { rmSync } from "node:fs";
import type { Command } from "commander";
import { formatBytes } from "../../core/units.js";
import { connect, localHome } from "../../shell/connect.js";
import { addExamples, parsePath } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";
import { checkDatabase } from "../../system/check-database.js";
import { homeDatabase } from "../../system/home-database.js";
import { databasePath } from "../../system/owner.js";
import { damaged } from "../../system/sqlite-fault.js";

export function define(command: Command): void {
  command
    .description(
      "Copy the runs, schedules, tokens and all that was learned to a new file, while the server " +
        "runs. Logs of over 4 KB are left out. To restore, make it the snug.db of an empty home, and resume.",
    )
    .argument("<FILE>")
    .option("--json", "print JSON");
  addExamples(
    command,
    "snug backup monday.db",
    "install -D -m 600 monday.db ~/restored/snug.db && SNUG_HOME=~/restored snug resume",
  );
  command.action(async (file: string, options: { json?: boolean }) => {
    // The server writes the file, so it must be this machine's.
    const home = localHome();
    const written = await connect().backup(parsePath("the file", file));
    // Pages are copied unread, and to read them all would hold up the server.
    const checked = checkDatabase(written.path);
    if (checked.kind === "damaged") {
      rmSync(written.path);
      throw damaged(homeDatabase(databasePath(home)), checked.cause);
    }
    if (options.json) printJson(written);
    else say(`wrote ${written.path} (${formatBytes(written.bytes)})`);
  });
}
