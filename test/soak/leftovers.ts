/** What a site should no longer hold once its runs have ended. Each function lists what it finds. */
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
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

/** A process is the site's if it names its folder, works there, or is in one of its cgroups. */
export function leftProcesses(site: Site) {
  const names = cgroupNames(site);
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const read = (file: string) => orNull(() => readFileSync(`/proc/${pid}/${file}`, "utf8")) ?? "";
    const cwd = orNull(() => readlinkSync(`/proc/${pid}/cwd`)) ?? "";
    const command = read("cmdline").replaceAll("\0", " ");
    const inCgroup = names.some((name) => read("cgroup").includes(name));
    const ours = inCgroup || cwd === site.root || command.includes(site.root);
    return ours && identify(Number(pid)) ? `the process ${pid}, ${command}` : [];
  });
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

function cgroupNames({ home, workerHomes }: Site) {
  const digest = (path: string) => createHash("sha256").update(path).digest("hex");
  return [home, ...workerHomes].map((path) => `snug-${digest(path).slice(0, 12)}`);
}

function descriptorsOf(pid: number) {
  const folder = `/proc/${pid}/fd`;
  return readdirSync(folder).flatMap((fd) => orNull(() => readlinkSync(join(folder, fd))) ?? []);
}
