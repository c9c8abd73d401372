/** What `statfs` says of inodes. Filesystems that have no fixed number fill its fields in many ways. */
import type { StatsFs } from "node:fs";

/** Each is null where the filesystem does not tell. */
export interface Inodes {
  total: number | null;
  free: number | null;
}

const FUSE = 0x65735546;
/** What the kernel's -1 becomes as an unsigned number. */
const MINUS_ONE = 2 ** 64;

export function inodesOf({
  type,
  files,
  ffree,
}: Pick<StatsFs, "type" | "files" | "ffree">): Inodes {
  // Btrfs, and a tmpfs without a limit, give a total of 0.
  const givesNone = files <= 0;
  // CephFS gives those in use as its total, and -1 as free. Older releases of ceph-fuse give 0.
  const givesUse = ffree < 0 || ffree >= MINUS_ONE || (type === FUSE && ffree === 0);
  if (givesNone || givesUse) return { total: null, free: null };
  return {
    total: files < ffree ? null : Math.min(files, Number.MAX_SAFE_INTEGER),
    free: Math.min(ffree, Number.MAX_SAFE_INTEGER),
  };
}
