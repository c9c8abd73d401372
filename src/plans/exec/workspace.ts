/** A phase's own folder in each mutable root, so that its inodes can be counted and freed. */
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Domain, RootRole } from "../../core/inodes/domain.js";
import { countInodes, removeTree } from "../../inodes/index.js";
import { systemCause } from "../../system/system-error.js";
import { Breach } from "./breach.js";
import { rootName, type Root } from "./roots.js";

const VARIABLES: Record<RootRole, string> = {
  build: "SNUG_BUILD_DIR",
  temporary: "TMPDIR",
  source_index: "SNUG_SOURCE_INDEX_DIR",
  home: "HOME",
};
/** The others hold caches, which later steps of the phase may use. */
const EMPTIED_BETWEEN_STEPS: RootRole[] = ["build", "temporary"];
const MAX_COUNTED_INODES = 10_000_000;

interface Folder {
  role: RootRole;
  root: Root;
  path: string;
}

export interface Usage {
  /** Null if some of it could not be counted. */
  inodes: number | null;
  /** At least this many. */
  byDomain: Map<Domain, number>;
}

export class Workspace {
  private readonly folders: Folder[];

  /** `tag` is the same for every try of the phase, so that one can remove what a killed one left. */
  constructor(roots: Root[], tag: string) {
    this.folders = roots.flatMap((root) => {
      const { role } = root;
      return role === "other" ? [] : [{ role, root, path: join(root.path, `snug-${tag}-${role}`) }];
    });
  }

  variables(): Record<string, string> {
    return Object.fromEntries(this.folders.map(({ role, path }) => [VARIABLES[role], path]));
  }

  /** Without a build root, steps build in places that are not counted. */
  seesWholeSteps(): boolean {
    return this.folders.some(({ role }) => role === "build");
  }

  async create(): Promise<void> {
    for (const { path, root } of this.folders) {
      await mkdir(path, { mode: 0o700 }).catch((error: unknown) => {
        throw new Breach("mutable root", `${rootName(root)}: ${systemCause(error)}`);
      });
    }
  }

  async emptyAfterStep(): Promise<void> {
    for (const { role, path } of this.folders) {
      if (!EMPTIED_BETWEEN_STEPS.includes(role)) continue;
      await removeTree(path);
      await mkdir(path, { mode: 0o700 });
    }
  }

  async remove(): Promise<void> {
    for (const { path } of this.folders) await removeTree(path);
  }

  async usage(): Promise<Usage> {
    const usage: Usage = { inodes: 0, byDomain: new Map() };
    for (const { path, root } of this.folders) {
      const { inodes, isComplete } = await countInodes(path, MAX_COUNTED_INODES);
      usage.inodes = isComplete && usage.inodes !== null ? usage.inodes + inodes : null;
      for (const domain of root.domains) {
        usage.byDomain.set(domain, (usage.byDomain.get(domain) ?? 0) + inodes);
      }
    }
    return usage;
  }
}
