/** The fourth check: each mutable root is on the kind of storage that the phase requires. */
import { ROOT_ROLES, type Execution } from "../../core/inodes/domain.js";
import type { Backing } from "../../inodes/backing.js";
import type { GuestKind } from "../../inodes/guest.js";
import type { PlanPhase } from "../format/plan-file.js";
import { Breach } from "./breach.js";
import { provenMount, type HostProof } from "./host-proof.js";
import { rootName, type Root } from "./roots.js";

export interface Host {
  execution: Execution;
  guest: GuestKind | null;
  proof: HostProof | null;
}

/** How a root's backing is known. */
export type Evidence = "observed" | "host-proof" | "declared" | "not-required";

export interface CheckedRoot extends Root {
  evidence: Evidence;
}

export function checkRoots(phase: PlanPhase, roots: Root[], host: Host): CheckedRoot[] {
  if (phase.storage !== undefined) checkCoverage(phase, roots, host.execution);
  const isLocal = phase.storage?.requires_node_local_disk ?? false;
  const needsDisk = isLocal || phase.requires_real_disk || phase.storage?.requires_real_disk;
  if (needsDisk && host.execution.roots.build === undefined) {
    throw new Breach("real disk", `${phase.name} needs one, but [execution] has no build_root`);
  }
  return roots.map((root) => {
    if (!needsDisk || root.role === "other") return { ...root, evidence: "not-required" };
    if (isLocal) checkOutsideSharedDomains(root);
    const checked = { ...root, ...trueBacking(root, host) };
    const { kind, layers } = checked.backing;
    if (kind === "disk" || (kind === "network" && !isLocal)) return checked;
    const on = { ram: "in RAM", network: "on the network", unknown: "on unknown storage" }[kind];
    const remedy = kind === "unknown" ? "; if it is a local disk, add it to declared_disks" : "";
    throw new Breach(
      isLocal ? "node-local disk" : "real disk",
      `${rootName(root)} is ${on} (${layers.join(" on ")})${remedy}`,
    );
  });
}

/** A site's mistake in its tables must not let a planned phase past the gate. */
function checkCoverage(phase: PlanPhase, roots: Root[], execution: Execution): void {
  const missing = ROOT_ROLES.filter((role) => execution.roots[role] === undefined);
  if (missing.length > 0) {
    const keys = missing.map((role) => `${role}_root`).join(", ");
    throw new Breach("mutable root", `[execution] has no ${keys}`);
  }
  if (phase.placement !== "shared") return;
  const unguarded = roots.filter(({ domains }) => domains.length === 0);
  const root =
    unguarded.length === roots.length
      ? unguarded[0]
      : unguarded.find(({ backing }) => backing.kind === "network");
  if (root !== undefined) {
    throw new Breach("admission", `${rootName(root)} is in no domain; declare [domains.NAME]`);
  }
}

function checkOutsideSharedDomains(root: Root): void {
  const shared = root.domains.find(({ scope }) => scope === "shared");
  if (shared === undefined) return;
  throw new Breach("node-local disk", `${rootName(root)} is in the shared domain ${shared.name}`);
}

/** RAM and the network are believed wherever they are seen. A disk seen by a guest is not. */
function trueBacking(
  root: Root,
  { execution, guest, proof }: Host,
): { backing: Backing; evidence: Evidence } {
  const { backing, mount } = root;
  const isSettled = guest === null ? backing.kind !== "unknown" : isDamning(backing);
  if (isSettled) return { backing, evidence: "observed" };
  if (guest !== null && proof !== null) {
    const proven = provenMount(proof, root);
    const layers = [...backing.layers, ...proven.layers];
    const evidence = proven.declared ? "declared" : "host-proof";
    return { backing: { kind: proven.backing, layers }, evidence };
  }
  if (execution.declaredDisks.includes(mount.point)) {
    return { backing: { ...backing, kind: "disk" }, evidence: "declared" };
  }
  if (guest === null) return { backing, evidence: "observed" };
  throw new Breach(
    "host proof",
    `a ${guest} cannot see what holds ${rootName(root)}; give --host-proof FILE, or add ` +
      `"${mount.point}" to declared_disks`,
  );
}

export function isDamning({ kind }: Backing): boolean {
  return kind === "ram" || kind === "network";
}
