/** What finally holds a filesystem's bytes, seen through loops, overlays, partitions and volumes. */
import { readdir, readFile, realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { locate, type Mount } from "./mounts.js";

/** A volume over several kinds counts as the first in this list: RAM and a disk make `ram`. */
export const BACKING_KINDS = ["ram", "network", "unknown", "disk"] as const;

export interface Backing {
  kind: (typeof BACKING_KINDS)[number];
  /** From the top down, such as `ext4`, `loop0`, `tmpfs`. */
  layers: string[];
}

const RAM_TYPES = /^(tmpfs|ramfs|devtmpfs|hugetlbfs|rootfs)$/;
const NETWORK_TYPES =
  /^(nfs4?|lustre|gpfs|beegfs|ceph|cifs|smb3|panfs|wekafs|afs|gfs2|ocfs2|fuse\.(glusterfs|sshfs|ceph.*))$/;
const RAM_DEVICES = /^z?ram\d+$/;
/** Network block devices, iSCSI sessions, Fibre Channel ports and NVMe over fabrics. */
const NETWORK_DEVICES = /\/((nbd|rbd|drbd|session)\d+|rport-[^/]+|nvme-fabrics)(\/|$)/;
const MAX_LAYERS = 16;

export async function backingOf(mount: Mount, above: string[] = []): Promise<Backing> {
  const layers = [...above, mount.type];
  if (RAM_TYPES.test(mount.type)) return { kind: "ram", layers };
  if (NETWORK_TYPES.test(mount.type)) return { kind: "network", layers };
  if (mount.type === "overlay") {
    const upper = mount.options.find((option) => option.startsWith("upperdir="));
    return backingOfPath(upper?.slice("upperdir=".length) ?? null, layers);
  }
  const device = await deviceFolder(mount);
  return device === null ? { kind: "unknown", layers } : backingOfDevice(device, layers);
}

async function backingOfPath(path: string | null, layers: string[]): Promise<Backing> {
  const canFollow = path?.startsWith("/") && layers.length < MAX_LAYERS;
  const location = path !== null && canFollow ? await locate(path).catch(() => null) : null;
  return location === null ? { kind: "unknown", layers } : backingOf(location.mount, layers);
}

/** The device's folder in sysfs. Btrfs has a made-up number, but names a real device as its source. */
async function deviceFolder({ device, source }: Mount): Promise<string | null> {
  const byNumber = await resolved(`/sys/dev/block/${device}`);
  if (byNumber !== null || !source.startsWith("/dev/")) return byNumber;
  const node = await resolved(source);
  return node === null ? null : resolved(`/sys/class/block/${basename(node)}`);
}

async function backingOfDevice(folder: string, above: string[]): Promise<Backing> {
  const name = basename(folder);
  const layers = [...above, name];
  if (RAM_DEVICES.test(name)) return { kind: "ram", layers };
  if (NETWORK_DEVICES.test(folder)) return { kind: "network", layers };
  if ((await textOf(join(folder, "partition"))) !== null) {
    return backingOfDevice(dirname(folder), layers);
  }
  if (/^loop\d+$/.test(name)) {
    const file = await textOf(join(folder, "loop", "backing_file"));
    if (file?.startsWith("/dev/") && dirname(file) === "/dev") {
      return backingOfMember(`/sys/class/block/${basename(file)}`, layers);
    }
    return backingOfPath(file, layers);
  }
  const members = await readdir(join(folder, "slaves")).catch(() => []);
  const backings = await Promise.all(
    members.map((member) => backingOfMember(join(folder, "slaves", member), layers)),
  );
  backings.sort((a, b) => BACKING_KINDS.indexOf(a.kind) - BACKING_KINDS.indexOf(b.kind));
  return backings[0] ?? { kind: "disk", layers };
}

async function backingOfMember(link: string, layers: string[]): Promise<Backing> {
  const folder = layers.length < MAX_LAYERS ? await resolved(link) : null;
  return folder === null ? { kind: "unknown", layers } : backingOfDevice(folder, layers);
}

function resolved(path: string): Promise<string | null> {
  return realpath(path).catch(() => null);
}

function textOf(path: string): Promise<string | null> {
  return readFile(path, "utf8").then(
    (text) => text.trimEnd(),
    () => null,
  );
}
