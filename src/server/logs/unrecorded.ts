/** Logs that the database does not know, because it was moved away or an older copy took its place. */
import { mkdir, rename, rm, rmdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { AttemptId } from "../../core/scheduler/attempt.js";
import { chunks } from "../../store/chunks.js";
import { namesIn } from "../../system/files.js";
import { logFolder, longLogFolder, RUNS_PER_FOLDER } from "../../system/log-files.js";
import type { Context } from "../context.js";

type Parts = Pick<Context, "home" | "engine" | "store">;

interface LogFile {
  id: AttemptId;
  path: string;
}

/** The highest run id in the name of a log or a claim; 0 if there is none. */
export function highestRunOnDisk(home: string): number {
  const newest = firstRunsOfFolders(home).reduce((a, b) => Math.max(a, b), 0);
  const folders = [logFolder(home, newest), longLogFolder(home), join(home, "attempts")];
  return folders.flatMap(filesIn).reduce((highest, { id }) => Math.max(highest, id.run), 0);
}

/** Within a step: moves away the logs whose names a later attempt of a stored run would get. */
export async function setAsideUnrecorded({ home, engine }: Parts): Promise<void> {
  const folders = firstRunsOfFolders(home).map((run) => logFolder(home, run));
  for (const files of chunks([...folders, longLogFolder(home)].flatMap(filesIn))) {
    const runs = await engine.currentRuns({ ids: files.map(({ id }) => id.run) });
    const attempts = new Map(runs.map((run) => [run.id, run.attempts.length]));
    for (const { id, path } of files) {
      if (id.number <= (attempts.get(id.run) ?? Infinity)) continue;
      await mkdir(asideFolder(home), { recursive: true });
      await rename(path, join(asideFolder(home), basename(path)));
    }
  }
}

/** Removes those last written before a time, from the folders that hold no stored run's logs. */
export async function pruneUnrecorded({ home, store }: Parts, before: number): Promise<void> {
  const folders = [asideFolder(home)];
  for (const first of firstRunsOfFolders(home)) {
    const within = { above: first - 1, below: first + RUNS_PER_FOLDER, limit: 1 };
    if ((await store.states(within)).length === 0) folders.push(logFolder(home, first));
  }
  const unrecorded = folders.flatMap(filesIn);
  for (const file of filesIn(longLogFolder(home))) {
    if ((await store.states({ ids: [file.id.run] })).length === 0) unrecorded.push(file);
  }
  for (const { path } of unrecorded) {
    const stats = await stat(path).catch(() => null);
    if (stats !== null && stats.mtimeMs < before) await rm(path, { force: true });
  }
  for (const folder of folders) await rmdir(folder).catch(() => undefined);
}

function asideFolder(home: string): string {
  return join(home, "logs", "unrecorded");
}

function firstRunsOfFolders(home: string): number[] {
  const names = namesIn(dirname(logFolder(home, 0))).filter((name) => /^\d+$/.test(name));
  return names.map((name) => Number(name) * RUNS_PER_FOLDER);
}

function filesIn(folder: string): LogFile[] {
  return namesIn(folder).flatMap((name) => {
    const [, run, number] = /^(\d{1,15})\.(\d+)(\.|$)/.exec(name) ?? [];
    if (run === undefined) return [];
    return { id: { run: Number(run), number: Number(number) }, path: join(folder, name) };
  });
}
