import { existsSync, statfsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import type { StatusView } from "../../api/views.js";
import { ServerSilent } from "../../client/errors.js";
import { resolveServerConfig } from "../../config/server-config.js";
import { settle } from "../../core/surroundings.js";
import { formatBytes, MIB } from "../../core/units.js";
import { VERSION } from "../../core/version.js";
import { diagnose } from "../../runner/diagnose.js";
import { RESTART_REMEDY } from "../../runner/inheritance.js";
import { serverStatus } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { logoutWarning } from "../../shell/logout.js";
import { printJson, printLines } from "../../shell/output/print.js";
import { tableLines, titled, type Cell } from "../../shell/output/table.js";
import { currentConfig, ignoredFileNotice } from "../../shell/project.js";
import { checkDatabase } from "../../system/check-database.js";
import { diskFullText, isDiskFull } from "../../system/disk-full.js";
import { namesIn } from "../../system/files.js";
import { homeDatabase, refuseForeignLog } from "../../system/home-database.js";
import { homeFolder } from "../../system/home.js";
import { databasePath } from "../../system/owner.js";
import {
  accessRefusal,
  expendableFile,
  noLocks,
  systemFault,
  tryLocks,
  tryWriting,
  type SqliteFile,
} from "../../system/sqlite-fault.js";
import { callerSurroundings } from "../../system/surroundings.js";
import { systemCause } from "../../system/system-error.js";
import { workerNote } from "../../wording/worker.js";
import { amountsText } from "../text/server-text.js";

interface Finding {
  /** `limited` works with less than it could; `broken` does not work. */
  status: "ok" | "limited" | "broken";
  detail: string;
  remedy: string | null;
}

type Check = Finding & { name: string };

const STYLES = { ok: "green", limited: "yellow", broken: "red" } as const;
const OLDEST_NODE = { major: 20, minor: 20 };
const LOW_DISK_BYTES = 512 * MIB;

export function define(command: Command): void {
  command
    .description("Check what this machine can measure and enforce. Exit 1 if something is broken.")
    .option("--json", "print JSON");
  addExamples(command, "snug doctor");
  command.action(async (options: { json?: boolean }) => {
    const home = homeFolder();
    const { server, status } = await checkServer();
    // Whatever holds up the server, such as a frozen disk, would hold up a trial write too.
    const mayWrite = server[0]?.status !== "limited";
    const checks = [
      await check("node", checkNode),
      await check("home", () => checkHome(home, mayWrite)),
      await check("database", () => checkState(home)),
      await check("config", checkConfig),
      ...server,
      await check("logout", checkLogout),
      ...(await checkMachine(home, status)),
    ];
    if (options.json) printJson({ checks });
    else printLines(tableLines(titled("", "", ""), checks.flatMap(rows)));
    if (checks.some(({ status }) => status === "broken")) process.exitCode = 1;
  });
}

function rows({ name, status, detail, remedy }: Check): Cell[][] {
  const first = [{ text: status, style: STYLES[status] }, name, detail];
  return remedy === null ? [first] : [first, ["", "", `remedy: ${remedy}`]];
}

async function check(name: string, examine: () => Finding | Promise<Finding>): Promise<Check> {
  try {
    return { name, ...(await examine()) };
  } catch (error) {
    return { name, ...broken(error) };
  }
}

function ok(detail: string): Finding {
  return { status: "ok", detail, remedy: null };
}

function broken(error: unknown): Finding {
  return { status: "broken", detail: systemCause(error), remedy: null };
}

function checkNode(): Finding {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  const detail = `snug ${VERSION} on Node ${process.versions.node}`;
  if (major > OLDEST_NODE.major || (major === OLDEST_NODE.major && minor >= OLDEST_NODE.minor)) {
    return ok(detail);
  }
  const remedy = `install Node ${OLDEST_NODE.major}.${OLDEST_NODE.minor} or later`;
  return { status: "limited", detail, remedy };
}

function checkHome(home: string, mayWrite: boolean): Finding {
  let existing = home;
  while (!existsSync(existing)) existing = dirname(existing);
  const elsewhere = "set SNUG_HOME to another folder";
  if (!statSync(existing).isDirectory() || accessRefusal(existing) === "EACCES") {
    const detail = `${existing} is not a folder that you may write to`;
    return { status: "broken", detail, remedy: elsewhere };
  }
  const fault = mayWrite ? tryFilesystem(home, existing) : null;
  if (fault !== null) return findingOf(fault);
  if (existing === home && (statSync(home).mode & 0o077) !== 0) {
    return { status: "limited", detail: `${home} is open to others`, remedy: `chmod 700 ${home}` };
  }
  const { bavail, bsize } = statfsSync(existing);
  const detail = `${home}, with ${formatBytes(bavail * bsize)} free`;
  if (bavail * bsize >= LOW_DISK_BYTES) return ok(detail);
  return { status: "limited", detail, remedy: `run snug gc --older-than 1d, or ${elsewhere}` };
}

/** Writes and locks a file in the home, or in the folder that will hold it. Returns what fails. */
function tryFilesystem(home: string, existing: string): string | null {
  const folder = { ...homeDatabase(databasePath(home)), path: existing };
  const code = tryWriting(existing);
  if (code !== null) {
    const fault = systemFault(folder, code);
    return isDiskFull(fault) ? diskFullText(home, fault) : fault.message;
  }
  const refusal = tryLocks(existing);
  return refusal === null ? null : noLocks(folder, refusal).message;
}

/** From a message of the form `cause; remedy`. */
function findingOf(message: string): Finding {
  const [detail = "", ...remedy] = message.split("; ");
  return { status: "broken", detail, remedy: remedy.join("; ") };
}

function checkState(home: string): Finding {
  const path = databasePath(home);
  refuseForeignLog(path);
  const workers = namesIn(join(home, "workers"));
  const others = ["steps.db", ...workers.map((name) => join("workers", name, "worker.db"))];
  const files = [homeDatabase(path), ...others.map((name) => expendableFile(join(home, name)))];
  const findings = files.filter((file) => existsSync(file.path)).map(checkFile);
  return findings.find(({ status }) => status !== "ok") ?? findings[0] ?? ok("none yet");
}

function checkFile(file: SqliteFile): Finding {
  const { path } = file;
  if (accessRefusal(path) === "EACCES") return findingOf(systemFault(file, "EACCES").message);
  const result = checkDatabase(path);
  switch (result.kind) {
    case "sound":
      return ok(`${path}, ${formatBytes(statSync(path).size)}`);
    case "unchecked":
      return { status: "limited", detail: `${path} is not checked: ${result.cause}`, remedy: null };
    case "unreadable":
      return findingOf(systemFault(file, result.code).message);
    case "damaged": {
      const detail = `${path} is damaged: ${result.cause}`;
      return { status: "broken", detail, remedy: file.afterDamage };
    }
  }
}

async function checkConfig(): Promise<Finding> {
  const { project, files } = await currentConfig();
  await resolveServerConfig({}, process.env);
  if (project.ignoredFile !== null) {
    return { status: "limited", detail: ignoredFileNotice(project.ignoredFile), remedy: null };
  }
  return ok(files.map(({ path }) => path).join(", ") || "no snug.toml, and none is needed");
}

async function checkServer(): Promise<{ server: Check[]; status: StatusView | null }> {
  let isSlow = false;
  try {
    const status = await serverStatus(({ message, halted }) => {
      isSlow = !halted;
      throw new ServerSilent(message);
    });
    const server = [
      { name: "server", ...describeServer(status) },
      await check("surroundings", () => checkSurroundings(status?.surroundings)),
    ];
    return { server, status };
  } catch (error) {
    const status = isSlow ? "limited" : "broken";
    return { server: [{ name: "server", ...broken(error), status }], status: null };
  }
}

/** A running server may have been given another room than this machine would give a new one. */
async function checkMachine(home: string, status: StatusView | null): Promise<Check[]> {
  const checks = await diagnose(home).catch((error: unknown) => [
    { name: "worker", ...broken(error) },
  ]);
  if (status?.role !== "leader") return checks;
  return checks.map((one) => (one.name === "room" ? { ...one, ...describeRoom(status) } : one));
}

function describeRoom({ workers }: StatusView): Finding {
  const own = workers.find(({ embedded, state }) => embedded && state !== "away");
  if (own === undefined) {
    return ok("the running server has no worker of its own; snug workers lists the others");
  }
  const room = amountsText(own.cpus, own.memory_mib);
  const free = amountsText(own.free_cpu_share, own.free_memory_mib);
  const detail = `the running server has ${room}, of which ${free} are free`;
  const note = workerNote(own);
  return note === null
    ? ok(detail)
    : { status: "limited", detail: `${detail}; ${note}`, remedy: null };
}

function describeServer(status: StatusView | null): Finding {
  if (status === null) return ok("not running; the first command starts it");
  const limits = status.workers
    .slice(0, 1)
    .map((worker) => `, limits by ${worker.measured_by}`)
    .join("");
  return ok(`snug ${status.version}, pid ${status.pid}${limits}`);
}

/** What the running server inherited and could not undo, held against this shell's own. */
function checkSurroundings(own: StatusView["surroundings"]): Finding {
  const all = ok("commands get this shell's niceness, limits, CPUs and groups");
  if (own === undefined) return all;
  const wanted = callerSurroundings();
  const { shortfalls } = settle(wanted, { ...own, leastNiceness: own.least_niceness });
  if (wanted.cpus === null && own.cpus !== null) shortfalls.push(`only CPUs ${own.cpus}`);
  if (shortfalls.length === 0) return all;
  const detail = `as the server was started, commands get ${shortfalls.join("; ")}`;
  return { status: "limited", detail, remedy: RESTART_REMEDY };
}

function checkLogout(): Finding {
  const warning = logoutWarning();
  return warning === null ? ok("runs go on after you log out") : { status: "limited", ...warning };
}
