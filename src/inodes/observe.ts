/** How many inodes a domain still offers, and who is writing to it. */
import type { StatsFs } from "node:fs";
import { statfs } from "node:fs/promises";
import type { Observation } from "../core/inodes/admission.js";
import type { Domain, QuotaFormat } from "../core/inodes/domain.js";
import { inodesLeft, parseQuotas, type Quota } from "../core/inodes/quota.js";
import { systemCause } from "../system/system-error.js";
import { ask } from "./ask.js";
import { locate } from "./mounts.js";

/** A failure is an unknown observation, never an exception. */
export async function observeDomain(domain: Domain): Promise<Observation> {
  try {
    const { free } = inodesOf(await statfs(domain.path));
    const allowed = tightest((await quotasOf(domain)).map(inodesLeft));
    if (allowed !== null && (free === null || allowed <= free)) {
      return { kind: "known", availableInodes: allowed, source: `${domain.quota?.format} quota` };
    }
    if (free !== null) return { kind: "known", availableInodes: free, source: "statfs" };
    return { kind: "unknown", cause: `the filesystem of ${domain.path} reports no inode count` };
  } catch (error) {
    return { kind: "unknown", cause: `${domain.path}: ${systemCause(error)}` };
  }
}

/** What an empty domain would offer; null if that is unknown. */
export async function totalInodes(domain: Domain): Promise<number | null> {
  try {
    const { total } = inodesOf(await statfs(domain.path));
    const limits = (await quotasOf(domain)).map((quota) => quota.hardInodes ?? quota.softInodes);
    return tightest([total, ...limits]);
  } catch {
    return null;
  }
}

/** The names that the domain's writers command prints: the first word of each line. */
export async function liveWriters({ writers }: Domain): Promise<string[]> {
  if (writers === null) return [];
  const { stdout, failure } = await ask(writers.argv);
  if (failure !== null) throw new Error(`cannot list the live writers: ${failure}`);
  return [...new Set([...stdout.matchAll(/^[ \t]*(\S+)/gm)].map(([, name = ""]) => name))];
}

/** Null if none of them is a limit. */
function tightest(limits: (number | null)[]): number | null {
  const known = limits.filter((limit) => limit !== null);
  return known.length === 0 ? null : Math.min(...known);
}

async function quotasOf({ path, quota }: Domain): Promise<Quota[]> {
  if (quota === null) return [];
  const { format, argv } = quota;
  const command = argv ?? (await presetCommand(format, path));
  const { stdout, status, failure } = await ask(command);
  const quotas = parseQuotas(format, stdout, Date.now());
  const onlySaysOverQuota = format === "linux" && status === 1 && quotas.length > 0;
  if (failure !== null && !onlySaysOverQuota) throw new Error(failure);
  if (quotas.length === 0) throw new Error(`${command[0]} printed no complete ${format} quota`);
  return quotas;
}

async function presetCommand(format: QuotaFormat, path: string): Promise<string[]> {
  const { mount } = await locate(path);
  const user = String(process.getuid?.());
  switch (format) {
    case "lustre":
      return ["lfs", "quota", "-q", "-u", user, mount.point];
    case "gpfs":
      return ["mmlsquota", "-Y", "-u", user, mount.source];
    case "linux":
      return ["quota", "--verbose", "--no-wrap", "--raw-grace", "-f", mount.point];
    case "plain":
      throw new Error("a plain quota needs a quota_command");
  }
}

/** Each is null where the filesystem does not tell. */
interface Inodes {
  total: number | null;
  free: number | null;
}

const FUSE = 0x65735546;
/** What the kernel's -1 becomes as an unsigned number. */
const MINUS_ONE = 2 ** 64;

/** What `statfs` says of inodes. Filesystems that have no fixed number fill its fields in many ways. */
function inodesOf({ type, files, ffree }: Pick<StatsFs, "type" | "files" | "ffree">): Inodes {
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
