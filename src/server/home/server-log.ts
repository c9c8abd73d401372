/** The server's own log: one JSON object per line, on its standard output. */
import { copyFileSync, fstatSync, ftruncateSync, statSync } from "node:fs";
import { destination, pino, stdTimeFunctions, type Logger } from "pino";
import { MIB } from "../../core/units.js";
import { serverLogPath } from "../../system/owner.js";
import type { Commit } from "../engine/engine.js";

const STDOUT = 1;
const MOST_BYTES = 4 * MIB;
const LINES_PER_COMMIT = 20;

export function openServerLog(home: string): Logger {
  const output = destination({ fd: STDOUT, sync: true, maxLength: MIB });
  // A full disk must not end the server.
  output.on("error", () => undefined);
  const write = (line: string): void => {
    setAsideIfFull(serverLogPath(home));
    output.write(line);
  };
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ base: undefined, timestamp: stdTimeFunctions.isoTime, formatters }, { write });
}

/**
 * It copies and cuts, because the descriptor cannot be pointed at a new file. Any output other than
 * the home's log, such as systemd's journal, is left to its owner.
 */
function setAsideIfFull(path: string): void {
  try {
    const output = fstatSync(STDOUT);
    if (output.size < MOST_BYTES) return;
    const file = statSync(path);
    if (file.ino !== output.ino || file.dev !== output.dev) return;
    try {
      copyFileSync(path, `${path}.1`);
    } finally {
      ftruncateSync(STDOUT);
    }
  } catch {
    // The log is the only place to say so.
  }
}

/** Failed runs, and attempts that snug killed or lost. Successes would drown them. */
export function logTrouble(log: Logger, { ended, attempts }: Commit): void {
  const lines: [details: object, message: string][] = [];
  for (const { id, worker, grant, result } of attempts) {
    if (result?.outcome !== "out_of_memory" && result?.outcome !== "lost") continue;
    const details = { run: id.run, attempt: id.number, worker, granted_mib: grant.memoryMib };
    const what = result.outcome === "lost" ? "attempt lost" : "attempt ran out of memory";
    lines.push([{ ...details, cause: result.message }, what]);
  }
  for (const { id, job, stage, message } of ended) {
    if (stage.kind !== "ended" || stage.state !== "failed") continue;
    lines.push([
      { run: id, job: job.name, exit_code: stage.exitCode, cause: message },
      "run failed",
    ]);
  }
  for (const [details, message] of lines.slice(0, LINES_PER_COMMIT)) log.warn(details, message);
  const more = lines.length - LINES_PER_COMMIT;
  if (more > 0) log.warn({ more }, "more failures not listed");
}
