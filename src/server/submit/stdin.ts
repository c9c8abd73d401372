import { randomUUID } from "node:crypto";
import { mkdir, open, rm } from "node:fs/promises";
import { join } from "node:path";
import { LIMITS } from "../../api/limits.js";
import { formatBytes } from "../../core/units.js";
import { isDiskFull } from "../../system/disk-full.js";
import type { Context } from "../context.js";
import { Refusal } from "../refusal.js";

export function stdinFolder(home: string): string {
  return join(home, "stdin");
}

/** Stores a stream durably, so that every attempt of a run can read it. */
export async function storeStdin(
  { home, disk }: Pick<Context, "home" | "disk">,
  bytes: AsyncIterable<Buffer>,
): Promise<{ path: string }> {
  disk.admit(0);
  await mkdir(stdinFolder(home), { recursive: true });
  const path = join(stdinFolder(home), randomUUID());
  const file = await open(path, "wx", 0o600);
  try {
    let size = 0;
    for await (const chunk of bytes) {
      size += chunk.length;
      if (size > LIMITS.storedStdinBytes) throw tooLong();
      disk.admit(chunk.length);
      await file.appendFile(chunk);
    }
    await file.sync();
    await syncFolder(stdinFolder(home));
    return { path };
  } catch (error) {
    await rm(path, { force: true });
    throw isDiskFull(error) ? disk.full(error) : error;
  } finally {
    await file.close();
  }
}

function tooLong(): Refusal {
  const limit = formatBytes(LIMITS.storedStdinBytes);
  return new Refusal("invalid", `--stdin - stores at most ${limit}; give --stdin a file instead`);
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, "r");
  await folder.sync().finally(() => folder.close());
}
