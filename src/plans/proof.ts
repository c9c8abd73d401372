/** A guest describes its mounts, and its host adds what holds them. */
import { writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { z } from "zod";
import { excerpt } from "../config/blame.js";
import { domainsOf, executionOf } from "../config/storage-settings.js";
import { InputError } from "../core/errors.js";
import { backingOf } from "../inodes/backing.js";
import { guestKind } from "../inodes/guest.js";
import { locate } from "../inodes/mounts.js";
import { formatTime } from "../input/time.js";
import { printJson, printLines, safeJson } from "../shell/output/print.js";
import { tableLines, titled } from "../shell/output/table.js";
import { currentConfig } from "../shell/project.js";
import { bootId } from "../system/process-identity.js";
import { systemCause } from "../system/system-error.js";
import { isDamning } from "./exec/check-roots.js";
import type { ProofDocument, ProvenMount } from "./exec/host-proof.js";
import { inspectRoots, rootJson } from "./exec/roots.js";
import { documentOf, readInput } from "./inputs/input-file.js";

const GUEST = z.object({
  boot_id: z.string(),
  roots: z.array(z.object({ mount: z.string(), device: z.string(), filesystem: z.string() })),
});

export interface ProofOptions {
  guest: string;
  backedBy: string[];
  out: string;
  json?: boolean;
}

export async function showRoots({ json }: { json?: boolean }): Promise<void> {
  const { files } = await currentConfig();
  const roots = await inspectRoots(executionOf(files, process.env), domainsOf(files, process.env));
  const guest = guestKind();
  if (json) return printJson({ boot_id: bootId(), guest, roots: roots.map(rootJson) });
  const columns = titled("ROOT", "PATH", "MOUNT", "DEVICE", "BACKING", "DOMAINS");
  const rows = roots.map(({ role, path, mount, backing, domains }) => [
    role,
    path,
    mount.point,
    mount.device,
    `${backing.kind} (${backing.layers.join(" on ")})`,
    domains.map(({ name }) => name).join(", ") || null,
  ]);
  printLines(tableLines(columns, rows));
  if (guest !== null) printLines(["", `This is a ${guest}, so a disk needs proof from its host.`]);
}

export async function writeProof(options: ProofOptions): Promise<void> {
  const guest = documentOf(readInput(options.guest), GUEST);
  const { declaredDisks } = executionOf((await currentConfig()).files, process.env);
  const mounts: ProvenMount[] = [];
  for (const pair of options.backedBy) mounts.push(await prove(pair, guest, declaredDisks));
  const proof: ProofDocument = {
    schema_version: 1,
    written_at: formatTime(Date.now()),
    host: hostname(),
    host_boot_id: bootId(),
    guest_boot_id: guest.boot_id,
    mounts,
  };
  await writeFile(options.out, `${safeJson(proof)}\n`).catch((error: unknown) => {
    throw new InputError(`${options.out}: ${systemCause(error)}`);
  });
  if (options.json) return printJson(proof);
  const columns = titled("GUEST MOUNT", "HOST PATH", "BACKING");
  const rows = mounts.map((entry) => [entry.mount, entry.host_path, entry.backing]);
  printLines(tableLines(columns, rows));
}

async function prove(
  pair: string,
  guest: z.infer<typeof GUEST>,
  declaredDisks: string[],
): Promise<ProvenMount> {
  const refuse = (cause: string): never => {
    throw new InputError(`--backed-by ${excerpt(pair, 200)}: ${cause}`);
  };
  const points = [...new Set(guest.roots.map(({ mount }) => mount))].join(", ");
  const seen =
    guest.roots.find(({ mount }) => pair.startsWith(`${mount}=`)) ??
    refuse(`give MOUNT=HOST_PATH, where MOUNT is one of the guest's: ${points}`);
  const { path, mount } = await locate(pair.slice(seen.mount.length + 1)).catch((error: unknown) =>
    refuse(systemCause(error)),
  );
  // Under one kernel a device has one number, except that each overlay has its own.
  if (guest.boot_id === bootId() && seen.filesystem !== "overlay" && seen.device !== mount.device) {
    refuse(`the guest's mount is on device ${seen.device}, but that path is on ${mount.device}`);
  }
  const backing = await backingOf(mount);
  const isInDoubt = guestKind() === null ? backing.kind === "unknown" : !isDamning(backing);
  if (isInDoubt && !declaredDisks.includes(mount.point)) {
    refuse(`what holds it cannot be seen from here; run this on the host, or see declared_disks`);
  }
  return {
    mount: seen.mount,
    device: seen.device,
    backing: isInDoubt ? "disk" : backing.kind,
    layers: backing.layers,
    declared: isInDoubt,
    host_path: path,
    host_mount: mount.point,
    host_device: mount.device,
  };
}
