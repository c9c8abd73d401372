import { Command } from "commander";
import type { ServerSettings } from "../../api/defaults.js";
import { LIMITS } from "../../api/limits.js";
import type { PruneResult } from "../../api/views.js";
import { duration } from "../../config/kinds.js";
import { resolveServerConfig } from "../../config/server-config.js";
import { SERVER_SETTINGS, serverSettingsOf } from "../../config/server-settings.js";
import { valuesOf } from "../../config/setting.js";
import { count } from "../../core/units.js";
import { connect, remoteOptions } from "../../shell/connect.js";
import { addExamples, addFlags, parseFlag } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";
import { DISK_FULL_REMEDY } from "../../system/disk-full.js";
import { homeFolder } from "../../system/home.js";
import { readOwner } from "../../system/owner.js";
import { errorMessage } from "../../system/system-error.js";

export function define(command: Command): void {
  command
    .description("Remove old ended runs and their logs now. What was learned from them stays.")
    .option("--older-than <DURATION>", "all that ended this long ago, whatever the server's rule")
    .option("--json", "print JSON");
  addExamples(command, "snug gc --older-than 7d", "snug gc --older-than 0    # every ended run");
  command.action(async ({ olderThan, json }: { olderThan?: string; json?: boolean }) => {
    const age = duration(0, LIMITS.timeoutMs);
    const ageMs = olderThan === undefined ? undefined : parseFlag("--older-than", age, olderThan);
    const result = await prune(ageMs);
    if (json) return printJson(result);
    const hint = result.runs_removed === 0 && ageMs === undefined ? "; try --older-than 1d" : "";
    say(`removed ${count(result.runs_removed, "run")}${hint}`);
  });
}

/** Where the disk is too full for the server to start or to write, this makes the room for it. */
async function prune(ageMs: number | undefined): Promise<PruneResult> {
  for (let step = 0; ; step += 1) {
    try {
      return await connect().prune({ older_than_ms: ageMs });
    } catch (error) {
      const full = fullDisk(error);
      if (full === null || remoteOptions() !== null) throw error;
      const home = homeFolder();
      // eslint-disable-next-line snug/inward -- no server has the room to do this
      const { removeDueLogs, spendReserve } = await import("../../server/home/make-room.js");
      if (step === 0) spendReserve(home);
      else if (step === 1) await removeDueLogs(home, await nextServerSettings(home), ageMs);
      else {
        const more = ageMs === 0 ? "" : ", or give a shorter --older-than";
        throw new Error(`${full}, and no more logs can go; remove 1 MB of other files${more}`);
      }
    }
  }
}

/** What an error says of a full disk, without its advice to run this very command; or null. */
function fullDisk(error: unknown): string | null {
  const message = errorMessage(error);
  return message.endsWith(DISK_FULL_REMEDY) ? message.slice(0, -DISK_FULL_REMEDY.length) : null;
}

/** A server that crashed is started again with its flags, which may keep runs for longer. */
async function nextServerSettings(home: string): Promise<ServerSettings> {
  const start = new Command();
  const flags = addFlags(start, SERVER_SETTINGS);
  start.parseOptions(readOwner(home)?.flags ?? []);
  return serverSettingsOf(valuesOf(await resolveServerConfig(flags.read(), process.env)));
}
