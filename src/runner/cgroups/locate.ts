/** Finds the cgroups that this process is in. */
import { dirname, join, relative } from "node:path";
import { textOrEmpty } from "../../system/files.js";

export interface OwnCgroup {
  version: 1 | 2;
  path: string;
  /** The top of the hierarchy, as far as it can be seen from here. */
  mountPath: string;
}

export interface OwnCgroups {
  unified: OwnCgroup | null;
  memoryV1: OwnCgroup | null;
  cpuV1: OwnCgroup | null;
  pidsV1: OwnCgroup | null;
}

export function ownCgroups(): OwnCgroups {
  return parseOwnCgroups(textOrEmpty("/proc/self/cgroup"), textOrEmpty("/proc/self/mountinfo"));
}

export function parseOwnCgroups(memberships: string, mountinfo: string): OwnCgroups {
  return {
    unified: find(memberships, mountinfo, null),
    memoryV1: find(memberships, mountinfo, "memory"),
    cpuV1: find(memberships, mountinfo, "cpu"),
    pidsV1: find(memberships, mountinfo, "pids"),
  };
}

/** The cgroup and those above it, whose limits all apply to it. */
export function lineage(cgroup: OwnCgroup): string[] {
  const paths = [cgroup.path];
  for (let path = cgroup.path; path.length > cgroup.mountPath.length; path = dirname(path)) {
    paths.push(dirname(path));
  }
  return paths;
}

/** `controller` is that of a version 1 hierarchy, or null for the unified one. */
function find(memberships: string, mountinfo: string, controller: string | null): OwnCgroup | null {
  const name = memberships
    .split("\n")
    .map((line) => /^\d+:([^:]*):(\/.*)$/.exec(line))
    .find((match) => match?.[1]?.split(",").includes(controller ?? ""))?.[2];
  // A cgroup outside this process's cgroup namespace is shown with "..", and cannot be reached.
  if (name === undefined || name.split("/").includes("..")) return null;

  for (const line of mountinfo.split("\n")) {
    const [mount = "", filesystem = ""] = line.split(" - ");
    const [type, , options = ""] = filesystem.split(" ");
    const suits =
      controller === null
        ? type === "cgroup2"
        : type === "cgroup" && options.split(",").includes(controller);
    if (!suits) continue;
    const [root = "", mountPath = ""] = mount.split(" ").slice(3).map(unescapePath);
    const within = relative(root, name);
    if (within.split("/")[0] === "..") continue;
    return { version: controller === null ? 2 : 1, path: join(mountPath, within), mountPath };
  }
  return null;
}

function unescapePath(text: string): string {
  return text.replace(/\\([0-7]{3})/g, (_, octal: string) =>
    String.fromCharCode(parseInt(octal, 8)),
  );
}
