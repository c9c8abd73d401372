/** A phase's own folder in each mutable root, so that its inodes can be counted and freed. */
import { lstat, mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Domain, RootRole } from "../../core/inodes/domain.js";
import { countInodes, removeTree } from "../../inodes/index.js";
import { systemCause } from "../../system/system-error.js";
import { Breach } from "./breach.js";
import { copyEasyBuildConfig, writeEasyBuildDefaults } from "./easybuild-defaults.js";
import { freeHome } from "./private-home.js";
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
  /** What it held before the first step, which is not the steps' doing. */
  earlierInodes: number;
}

export interface Usage {
  /** Null if some of it could not be counted. */
  inodes: number | null;
  /** At least this many. */
  byDomain: Map<Domain, number>;
}

export class Workspace {
  private readonly folders: Folder[];
  private toolVariables: Record<string, string> = {};

  /**
   * `tag` is the same for every try of the phase, so that one can remove what a killed one left, and
   * finds the installs of an earlier one at the paths that they were built for.
   */
  constructor(roots: Root[], tag: string) {
    this.folders = roots.flatMap((root) => {
      const { role } = root;
      if (role === "other") return [];
      return [{ role, root, path: join(root.path, `snug-${tag}-${role}`), earlierInodes: 0 }];
    });
  }

  variables(): Record<string, string> {
    const places = Object.fromEntries(
      this.folders.map(({ role, path }) => [VARIABLES[role], path]),
    );
    return { ...places, ...this.toolVariables };
  }

  /** Without a build root, steps build in places that are not counted. */
  seesWholeSteps(): boolean {
    return this.folders.some(({ role }) => role === "build");
  }

  /** `cpus` is how many a step should use; null for all that it sees. */
  async create(cpus: number | null): Promise<void> {
    const realHome = this.folders.some(({ role }) => role === "home") ? homedir() : null;
    for (const folder of this.folders) {
      const { role, path, root } = folder;
      try {
        if (role === "home") await openHome(folder);
        else await mkdir(path, { mode: 0o700 });
        if (role !== "temporary") continue;
        const defaults = defaultsBeside(path);
        await mkdir(defaults, { mode: 0o700 });
        this.toolVariables = await writeEasyBuildDefaults(
          defaults,
          { realHome, cpus },
          process.env,
        );
      } catch (error) {
        throw new Breach("mutable root", `${rootName(root)}: ${systemCause(error)}`);
      }
    }
  }

  async emptyAfterStep(): Promise<void> {
    for (const { role, path } of this.folders) {
      if (!EMPTIED_BETWEEN_STEPS.includes(role)) continue;
      await removeTree(path);
      await mkdir(path, { mode: 0o700 });
    }
  }

  /** Returns the private home if it is kept, as it holds an install; else null. */
  async free(): Promise<string | null> {
    let keptHome: string | null = null;
    for (const { role, path } of this.folders) {
      if (role === "temporary") await removeTree(defaultsBeside(path));
      if (role !== "home") await removeTree(path);
      else if (await freeHome(path)) keptHome = path;
    }
    return keptHome;
  }

  async usage(): Promise<Usage> {
    const usage: Usage = { inodes: 0, byDomain: new Map() };
    for (const { path, root, earlierInodes } of this.folders) {
      const { inodes: all, isComplete } = await countInodes(path, MAX_COUNTED_INODES);
      const inodes = Math.max(0, all - earlierInodes);
      usage.inodes = isComplete && usage.inodes !== null ? usage.inodes + inodes : null;
      for (const domain of root.domains) {
        usage.byDomain.set(domain, (usage.byDomain.get(domain) ?? 0) + inodes);
      }
    }
    return usage;
  }
}

/** Every phase has a temporary folder, but that is emptied after each step. */
function defaultsBeside(temporary: string): string {
  return `${temporary}-defaults`;
}

/** Makes the private home, or takes up one that was kept. Other users may write to its root. */
async function openHome(folder: Folder): Promise<void> {
  const { path } = folder;
  const kept = await lstat(path).catch(() => null);
  if (kept === null) await mkdir(path, { mode: 0o700 });
  else if (!kept.isDirectory() || kept.uid !== process.getuid?.()) {
    throw new Error(`${path} is not a folder of yours; move it away`);
  }
  await copyEasyBuildConfig(homedir(), path);
  folder.earlierInodes = (await countInodes(path, MAX_COUNTED_INODES)).inodes;
}
