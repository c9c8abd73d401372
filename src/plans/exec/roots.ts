/** The facts about each folder that steps write to. */
import { stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import type { ReceiptView } from "../../api/plans.js";
import { InputError } from "../../core/errors.js";
import {
  ROOT_ROLES,
  type Domain,
  type Execution,
  type RootRole,
} from "../../core/inodes/domain.js";
import { backingOf, type Backing } from "../../inodes/backing.js";
import { domainsHolding, locate, type Mount } from "../../inodes/mounts.js";
import { systemCause } from "../../system/system-error.js";
import { Breach } from "./breach.js";

export interface Root {
  role: RootRole | "other";
  declaredPath: string;
  /** With every link resolved. Steps are given this one, so a link that changes cannot mislead. */
  path: string;
  mount: Mount;
  backing: Backing;
  domains: Domain[];
}

/** Steps write temporary files whether or not a root is declared for them. */
export async function inspectRoots(execution: Execution, domains: Domain[]): Promise<Root[]> {
  const roots: Root[] = [];
  for (const role of ROOT_ROLES) {
    const path = execution.roots[role] ?? (role === "temporary" ? tmpdir() : undefined);
    if (path !== undefined) roots.push(await inspectRoot(role, path, domains));
  }
  for (const path of execution.otherRoots) roots.push(await inspectRoot("other", path, domains));
  return roots;
}

async function inspectRoot(
  role: Root["role"],
  declaredPath: string,
  domains: Domain[],
): Promise<Root> {
  try {
    const { path, mount } = await locate(declaredPath);
    if (!(await stat(path)).isDirectory()) throw new InputError("is not a folder");
    const backing = await backingOf(mount);
    return {
      role,
      declaredPath,
      path,
      mount,
      backing,
      domains: await domainsHolding(path, domains),
    };
  } catch (error) {
    throw new Breach("mutable root", `the ${role} root ${declaredPath}: ${systemCause(error)}`);
  }
}

export function rootName({ role, declaredPath, path }: Root): string {
  return `the ${role} root ${declaredPath}${path === declaredPath ? "" : ` (really ${path})`}`;
}

export function rootJson({
  role,
  declaredPath,
  path,
  mount,
  backing,
  domains,
}: Root): Record<string, unknown> & Omit<ReceiptView["roots"][number], "evidence"> {
  return {
    role,
    declared_path: declaredPath,
    path,
    mount: mount.point,
    device: mount.device,
    filesystem: mount.type,
    backing: backing.kind,
    layers: backing.layers,
    domains: domains.map(({ name }) => name),
  };
}
