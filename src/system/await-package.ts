/** Waits out an upgrade, for what needs the package that is installed and not the one that runs. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packagePath } from "./package-path.js";
import { addonPath } from "./sqlite-addon.js";
import { orNull } from "./system-error.js";

const MOST_WAIT_MS = 60_000;
const LOOK_MS = 500;
/** What a server is started from in dist/cli, besides SQLite and Node, which an archive has too. */
const NEEDED = ["snug.cjs", "main.cjs", "main.chunks"];

/**
 * `program` is the path of the `snug` command, or a link to it. Resolves at once unless its
 * package has changed since this process began.
 */
export async function awaitPackage(program = process.argv[1] ?? ""): Promise<void> {
  let changedAt = lastChange(program);
  if (changedAt !== null && changedAt < performance.timeOrigin) return;
  const giveUpAtMs = performance.now() + MOST_WAIT_MS;
  while (performance.now() < giveUpAtMs) {
    const before = changedAt;
    await sleep(LOOK_MS);
    changedAt = lastChange(program);
    if (changedAt !== null && changedAt === before) return;
  }
  if (existsSync(program)) return;
  throw new Error(`${program} is gone; the runs are kept, so install snug again`);
}

/** Null while a file is missing. */
function lastChange(program: string): number | null {
  return orNull(() => {
    const folder = dirname(realpathSync(program));
    const needed = [...NEEDED, relative(packagePath("dist/cli"), addonPath()), process.execPath];
    return Math.max(...needed.map((name) => statSync(resolve(folder, name)).ctimeMs));
  });
}
