/**
 * The folders that last as long as their attempts. An attempt under `--in-scratch` starts in its
 * folder, and a batch job keeps its script there.
 */
import { mkdirSync } from "node:fs";
import { chmod, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { BATCH_VARIABLES, LAUNCHER_VARIABLE } from "../core/tool-commands.js";
import { namesIn } from "../system/files.js";
import { packagePath } from "../system/package-path.js";
import type { Launch } from "./launch.js";

export function needsFolder(launch: Launch): boolean {
  return launch.inScratch || `${LAUNCHER_VARIABLE}0` in launch.attemptEnv;
}

export class StartFolders {
  private readonly root: string;
  /** The attempts that have one, by key. */
  private readonly made: Set<string>;

  constructor(home: string) {
    this.root = join(home, "in-scratch");
    this.made = new Set(namesIn(this.root));
  }

  pathOf(key: string): string {
    return join(this.root, key);
  }

  /** The launch, told of its folder if it needs one. */
  place(key: string, launch: Launch): Launch {
    if (!needsFolder(launch)) return launch;
    const path = this.pathOf(key);
    if (launch.inScratch)
      return { ...launch, cwd: path, attemptEnv: { ...launch.attemptEnv, PWD: path } };
    const { folder, shims, node } = BATCH_VARIABLES;
    const given = { [folder]: path, [shims]: packagePath("dist/shims"), [node]: process.execPath };
    return { ...launch, attemptEnv: { ...launch.attemptEnv, ...given } };
  }

  has(key: string): boolean {
    return this.made.has(key);
  }

  /** Returns the system's error number, or null if the folder is there now. */
  make(key: string): number | null {
    try {
      mkdirSync(this.pathOf(key), { recursive: true, mode: 0o700 });
      this.made.add(key);
      return null;
    } catch (error) {
      return -((error as NodeJS.ErrnoException).errno ?? 0);
    }
  }

  /** A folder that cannot be removed is no failure: the next worker tries again. */
  async remove(key: string): Promise<void> {
    this.made.delete(key);
    const path = this.pathOf(key);
    const removeTree = (): Promise<void> => rm(path, { recursive: true, force: true });
    await removeTree()
      .catch(() => unlockTree(path).then(removeTree))
      .catch(() => undefined);
  }

  async removeLeftovers(isClaimed: (key: string) => boolean): Promise<void> {
    for (const key of [...this.made]) if (!isClaimed(key)) await this.remove(key);
  }
}

/** Some tools, such as Go's, leave read-only folders behind. Links are not followed. */
async function unlockTree(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlockTree(join(folder, entry.name));
  }
}
