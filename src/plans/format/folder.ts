/** The layout of a plan's folder, and how one plan replaces another. */
import { randomUUID } from "node:crypto";
import { mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { errorCode } from "../../system/system-error.js";

export const PLAN_FILE = "plan.json";
export const COPIES_FOLDER = "step-files";
export const PROGRESS_FOLDER = ".progress";
export const RECEIPTS_FOLDER = "receipts";

const PHASE_LIST = /^(cpu-prerequisites|prelude|shard-\d+)(\.local)?\.list$/;

/** Contents by path within the folder. */
export type PlanFiles = Map<string, string | Uint8Array>;

/**
 * Writes a plan in place of any earlier one, and leaves other files alone. A failure changes
 * nothing. `plan.json` goes first and comes last, so even a kill leaves no plan with wrong lists.
 */
export async function writePlanFolder(folder: string, files: PlanFiles): Promise<void> {
  const present = await entriesOf(folder);
  const stage = join(present === null ? dirname(folder) : folder, `.snug-${randomUUID()}`);
  const staged = join(stage, "new");
  try {
    for (const [name, content] of files) {
      await mkdir(dirname(join(staged, name)), { recursive: true });
      await writeFile(join(staged, name), content, { flush: true });
    }
    if (present === null) return await rename(staged, folder);
    const outgoing = planFirst(present.filter(belongsToPlan));
    const incoming = planFirst(await readdir(staged)).reverse();
    await moveAll([
      ...outgoing.map((name) => ({ from: join(folder, name), to: join(stage, name) })),
      ...incoming.map((name) => ({ from: join(staged, name), to: join(folder, name) })),
    ]);
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}

/** Whether the next plan replaces this entry of the folder. */
function belongsToPlan(name: string): boolean {
  return [PLAN_FILE, COPIES_FOLDER, PROGRESS_FOLDER].includes(name) || PHASE_LIST.test(name);
}

function planFirst(names: string[]): string[] {
  return names.toSorted((a, b) => Number(b === PLAN_FILE) - Number(a === PLAN_FILE));
}

async function moveAll(moves: { from: string; to: string }[]): Promise<void> {
  const done: typeof moves = [];
  try {
    for (const move of moves) {
      await rename(move.from, move.to);
      done.unshift(move);
    }
  } catch (error) {
    for (const { from, to } of done) await rename(to, from);
    throw error;
  }
}

async function entriesOf(folder: string): Promise<string[] | null> {
  try {
    return await readdir(folder);
  } catch (error) {
    if (errorCode(error) === "ENOENT") return null;
    throw error;
  }
}
