/** What a site should no longer hold once its runs have ended. Each function lists what it finds. */
import { createHash } from "node:crypto";
import { readdirSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { textOrEmpty } from "../../src/system/files.js";
import { identify } from "../../src/system/process-identity.js";
import { orNull } from "../../src/system/system-error.js";
import type { Site } from "./site.js";

/** Idle connections come and go. */
const SPARE_DESCRIPTORS = 8;
/** The server keeps logs. A worker keeps nothing but its identity. */
const LASTING_FILES =
  /^(snug\.db.*|server\.(json|log.*)|ballast|issued\.json|reserve\/\d|logs\/\d+\/.*|worker\.db.*)$/;
const LASTING_WORKER_FILES = /^worker\.db/;

export function leftFiles(site: Site) {
  const within = (home: string, lasting: RegExp) =>
    (orNull(() => readdirSync(home, { recursive: true, withFileTypes: true })) ?? [])
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .filter((path) => !lasting.test(path.slice(home.length + 1)));
  const ofWorkers = site.workerHomes.flatMap((home) => within(home, LASTING_WORKER_FILES));
  return [...within(site.home, LASTING_FILES), ...ofWorkers].map((path) => `the file ${path}`);
}

export function descriptorCounts(site: Site) {
  return new Map([...site.processes].map(([name, { pid }]) => [name, descriptorsOf(pid!).length]));
}

export function leftDescriptors(site: Site, atFirst: Map<string, number>) {
  return [...site.processes].flatMap(([name, { pid }]) => {
    const open = descriptorsOf(pid!);
    const stale = open.filter((target) => /\/(attempts|logs)\/|\(deleted\)/.test(target));
    const grew = open.length > atFirst.get(name)! + SPARE_DESCRIPTORS;
    return [
      ...stale.map((target) => `${name}'s descriptor for ${target}`),
      ...(grew
        ? [`${open.length} descriptors in ${name}, which had ${atFirst.get(name)}: ${open}`]
        : []),
    ];
  });
}

export function leftProcesses(site: Site) {
  return processesOf(site).map(({ pid, command }) => `the process ${pid}, ${command}`);
}

/** With `keepers`, only what descends from those counts, as other workers may be pausing theirs. */
export function stoppedProcesses(site: Site, keepers?: number[]) {
  const descends = (pid: number): boolean =>
    pid > 1 && (keepers!.includes(pid) || descends(Number(statusOf(pid, "PPid"))));
  return processesOf(site)
    .filter(({ pid }) => statusOf(pid, "State") === "T" || isFrozen(pid))
    .filter(({ pid }) => keepers === undefined || descends(pid))
    .map(({ pid, command }) => `the stopped process ${pid}, ${command}`);
}

/** A process is the site's if it names its folder, works there, or is in one of its cgroups. */
function processesOf(site: Site) {
  const names = cgroupNames(site);
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.map(Number).flatMap((pid) => {
    const cwd = orNull(() => readlinkSync(`/proc/${pid}/cwd`)) ?? "";
    const command = textOrEmpty(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
    const inCgroup = names.some((name) => textOrEmpty(`/proc/${pid}/cgroup`).includes(name));
    const ours = inCgroup || cwd === site.root || command.includes(site.root);
    return ours && identify(pid) ? { pid, command } : [];
  });
}

function statusOf(pid: number, field: string) {
  return new RegExp(`^${field}:\\s+(\\S+)`, "m").exec(textOrEmpty(`/proc/${pid}/status`))?.[1];
}

function isFrozen(pid: number) {
  const path = /^0::(.*)$/m.exec(textOrEmpty(`/proc/${pid}/cgroup`))?.[1];
  return textOrEmpty(`/sys/fs/cgroup${path}/cgroup.events`).includes("frozen 1");
}

export function leftCgroups(site: Site) {
  const names = cgroupNames(site);
  const search = (folder: string): string[] =>
    (orNull(() => readdirSync(folder, { withFileTypes: true })) ?? [])
      .filter((entry) => entry.isDirectory())
      .flatMap(({ name }) =>
        names.includes(name) ? join(folder, name) : search(join(folder, name)),
      );
  return search("/sys/fs/cgroup").map((path) => `the cgroup ${path}`);
}

/** A runner names its cgroup after its home's path and inode. */
function cgroupNames({ homes }: Site) {
  return [...homes.values()].map((path) => {
    const identity = `${path}\n${statSync(path, { throwIfNoEntry: false })?.ino}`;
    return `snug-${createHash("sha256").update(identity).digest("hex").slice(0, 12)}`;
  });
}

function descriptorsOf(pid: number) {
  const folder = `/proc/${pid}/fd`;
  return readdirSync(folder).flatMap((fd) => orNull(() => readlinkSync(join(folder, fd))) ?? []);
}
