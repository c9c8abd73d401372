/** Taking a home: its folder, its socket's place, and the record of who owns it. */
import {
  chmodSync,
  existsSync,
  mkdirSync,
  realpathSync,
  rmSync,
  statfsSync,
  statSync,
  watch,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { InputError } from "../../core/errors.js";
import { replaceJson } from "../../system/files.js";
import { isPrivateFolder, ownerPath, readOwner, type Owner } from "../../system/owner.js";
import { sha256 } from "../../system/sha256.js";

/** The most that every platform's socket address holds. */
const SOCKET_PATH_BYTES = 100;

/** Magic numbers of filesystems that several hosts may mount. FUSE covers sshfs and its kin. */
const NETWORK_FILESYSTEMS = new Set(
  Object.values({
    nfs: 0x6969,
    lustre: 0x0bd00bd0,
    gpfs: 0x47504653,
    beegfs: 0x19830326,
    ceph: 0x00c36400,
    panfs: 0xaad7aaea,
    weka: 0x18031977,
    afs: 0x5346414f,
    cifs: 0xff534d42,
    smb2: 0xfe534d42,
    gfs2: 0x01161970,
    ocfs2: 0x7461636f,
    plan9: 0x01021997,
    fuse: 0x65735546,
  }),
);

/** Makes the home if need be, and closes it to other users. */
export function prepareHome(home: string): void {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const { uid, mode } = statSync(home);
  const sticky = (mode & 0o1000) !== 0;
  if (uid !== process.getuid?.() || sticky) {
    throw new InputError(`${home} is not a folder of your own; set SNUG_HOME to one that is`);
  }
  if ((mode & 0o077) !== 0) chmodSync(home, 0o700);
}

export function isNetworked(home: string): boolean {
  return process.platform === "linux" && NETWORK_FILESYSTEMS.has(statfsSync(home).type >>> 0);
}

/** In the home where that can hold a socket, else in a private folder of this machine. */
export function socketPathFor(home: string, networked: boolean): string {
  const real = realpathSync(home);
  const inHome = join(real, "snug.sock");
  if (!networked && Buffer.byteLength(inHome) <= SOCKET_PATH_BYTES) return inHome;

  // Not TMPDIR or XDG_RUNTIME_DIR: those may be as long, or go with the job or login that set them.
  const folder = `/tmp/snug-${process.getuid?.()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!isPrivateFolder(folder)) {
    throw new InputError(`${folder} must hold the socket, but is not private to you; remove it`);
  }
  return join(folder, `${sha256(real).slice(0, 24)}.sock`);
}

export function writeOwner(home: string, owner: Owner): void {
  replaceJson(ownerPath(home), { ...owner, home: realpathSync(home) });
}

/**
 * Calls back when this server's record is removed, as by `rm -r` or `mv` of the home. No client can
 * find it after that.
 */
export function watchOwner(home: string, lost: () => void): void {
  const check = (): void => {
    const owner = readOwner(home);
    if (owner === null ? !existsSync(ownerPath(home)) : owner.pid !== process.pid) lost();
  };
  try {
    watch(ownerPath(home), { persistent: false }, check).on("error", () => undefined);
    watch(dirname(home), { persistent: false }, (_, name) => {
      if (name === basename(home)) check();
    }).on("error", () => undefined);
  } catch {
    // A host may have no watches left, which is no reason not to serve.
  }
}

/** The absence of the record tells clients that the stop was meant. */
export function removeOwner(home: string): void {
  if (readOwner(home)?.pid === process.pid) rmSync(ownerPath(home), { force: true });
}
