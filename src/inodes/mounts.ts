/** Where a path really is: its mount and device, after links and bind mounts. */
import { constants } from "node:fs";
import { open, readFile, realpath, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { InputError } from "../core/errors.js";
import type { Domain } from "../core/inodes/domain.js";
import { errorCode, systemCause } from "../system/system-error.js";

export interface Mount {
  id: string;
  /** `major:minor`. */
  device: string;
  /** The folder of the filesystem that is mounted, which is not `/` for a bind mount. */
  root: string;
  point: string;
  type: string;
  source: string;
  options: string[];
}

export interface Location {
  /** With every link resolved. */
  path: string;
  mount: Mount;
}

/** Reads the format of /proc/PID/mountinfo. */
function parseMountInfo(text: string): Mount[] {
  return text.split("\n").flatMap((line): Mount[] => {
    const fields = line.split(" ");
    const [id, , device, root, point, ownOptions] = fields;
    // Any number of optional fields come before the dash.
    const [type, source = "", options = ""] = fields.slice(fields.indexOf("-", 6) + 1);
    if (!id || !device || !root || !point || !type) return [];
    return [
      {
        id,
        device,
        root: unescaped(root),
        point: unescaped(point),
        type,
        source: unescaped(source),
        options: `${ownOptions},${options}`.split(",").map(unescaped),
      },
    ];
  });
}

export async function locate(given: string): Promise<Location> {
  const path = await realpath(given);
  if (process.platform !== "linux") return { path, mount: await anonymousMount(path) };
  const mounts = parseMountInfo(await readFile("/proc/self/mountinfo", "utf8"));
  const id = await mountIdOf(path);
  const above = mounts.filter(({ point }) => isWithin(path, point));
  const deepest = above.sort((a, b) => a.point.length - b.point.length).at(-1);
  const mount = above.find((candidate) => candidate.id === id) ?? deepest;
  return { path, mount: mount ?? (await anonymousMount(path)) };
}

/** The domains that a folder is in, through any link or bind mount. Domains may nest. */
export async function domainsHolding(path: string, domains: Domain[]): Promise<Domain[]> {
  const place = await locate(path);
  const holding: Domain[] = [];
  for (const domain of domains) {
    try {
      if (contains(await locate(domain.path), place)) holding.push(domain);
    } catch (error) {
      // A domain that this host does not mount holds nothing here.
      if (errorCode(error) === "ENOENT") continue;
      throw new InputError(`domain ${domain.name}: ${domain.path}: ${systemCause(error)}`);
    }
  }
  return holding;
}

/** Whether one place is the other or beneath it, by whatever mounts the two were reached. */
function contains(outer: Location, inner: Location): boolean {
  const isSameFilesystem = outer.mount.device === inner.mount.device;
  return isSameFilesystem && isWithin(pathInFilesystem(inner), pathInFilesystem(outer));
}

function pathInFilesystem({ path, mount }: Location): string {
  return join(mount.root, relative(mount.point, path));
}

function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? "/" : `${folder}/`);
}

/** Asks the kernel which mount a path is on. Comparing paths fails if one mount hides another. */
async function mountIdOf(path: string): Promise<string | null> {
  const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => null);
  if (handle === null) return null;
  try {
    const info = await readFile(`/proc/self/fdinfo/${handle.fd}`, "utf8");
    return /^mnt_id:\s*(\d+)/m.exec(info)?.[1] ?? null;
  } finally {
    await handle.close();
  }
}

async function anonymousMount(path: string): Promise<Mount> {
  const device = String((await stat(path)).dev);
  return { id: "", device, root: "/", point: "/", type: "unknown", source: "", options: [] };
}

function unescaped(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) =>
    String.fromCharCode(parseInt(octal, 8)),
  );
}
