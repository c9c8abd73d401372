/** Waits out an upgrade, for what needs the package that is installed and not the one that runs. */
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { orNull } from "./system-error.js";

const MOST_WAIT_MS = 60_000;
const LOOK_MS = 500;
/** What a server is started from, in dist/cli. */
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
    if (changedAt !== null && changedAt === before && hasDependencies(program)) return;
  }
  if (existsSync(program)) return;
  throw new Error(`${program} is gone; the runs are kept, so install snug again`);
}

/** Null while a file is missing. */
function lastChange(program: string): number | null {
  return orNull(() => {
    const folder = dirname(realpathSync(program));
    return Math.max(...NEEDED.map((name) => statSync(join(folder, name)).ctimeMs));
  });
}

function hasDependencies(program: string): boolean {
  const cwd = orNull(() => dirname(realpathSync(program)));
  const args = ["-e", 'require("@photostructure/sqlite")'];
  return cwd !== null && spawnSync(process.execPath, args, { cwd, stdio: "ignore" }).status === 0;
}
