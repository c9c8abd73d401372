import { closeSync, fsyncSync, openSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { sealCopy } from "../../store/sqlite.js";
import { systemCause } from "../../system/system-error.js";
import type { Context } from "../context.js";
import { Refusal } from "../refusal.js";

type Parts = Pick<Context, "settings" | "engine" | "store" | "log">;

/** Writes the committed state to a new file, which appears whole or not at all. */
export function backup(parts: Parts, path: string): Promise<{ path: string; bytes: number }> {
  const { settings, engine, store, log } = parts;
  if (settings.database !== null) {
    throw new Refusal("refused", "this server keeps its state in PostgreSQL; use pg_dump");
  }
  return engine.step(async () => {
    const draft = `${path}.${process.pid}.partial`;
    try {
      if (statSync(path, { throwIfNoEntry: false })) throw new Error("it exists; give a new name");
      closeSync(openSync(draft, "wx", 0o600));
    } catch (error) {
      throw new Refusal("invalid", `${path}: ${systemCause(error)}`);
    }
    try {
      await store.copyInto(draft);
      sealCopy(draft);
      sync(draft);
      renameSync(draft, path);
      sync(dirname(path));
    } catch (error) {
      rmSync(draft, { force: true });
      throw new Refusal("refused", `${path}: ${systemCause(error)}`);
    }
    const written = { path, bytes: statSync(path).size };
    log.info(written, "backed up");
    return written;
  });
}

function sync(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
