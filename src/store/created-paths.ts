/** Which runs name a path in `--creates`, so that no two that have not ended share one. */
import { sql, type Kysely } from "kysely";
import { foldersAbove } from "../core/path-claims.js";
import type { Run } from "../core/scheduler/run.js";
import { sha256 } from "../system/sha256.js";
import { chunks } from "./chunks.js";
import type { Tables } from "./schema.js";

/** The rows of a new run: one for each path, and one for each folder that holds such a path. */
export function createdPathRows({ id, files, attempts }: Run): Tables["created_paths"][] {
  if (files?.creates === undefined || attempts.length > 0) return [];
  const keys = files.creates.flatMap((path) => [path, ...foldersAbove(path).map(within)]);
  return [...new Set(keys)].map((key) => ({ run_id: id, digest: digestOf(key) }));
}

/** A run that has not ended, and that creates one of these paths, or one within or around it. */
export async function creatorOf(
  db: Kysely<Tables>,
  paths: string[],
): Promise<{ id: number; path: string } | undefined> {
  const pathByKey = new Map(
    paths.flatMap((path) =>
      [path, within(path), ...foldersAbove(path)].map((key) => [key, path] as const),
    ),
  );
  for (const chunk of chunks(pathByKey)) {
    const pathByDigest = new Map(chunk.map(([key, path]) => [digestOf(key), path]));
    const row = await db
      .selectFrom("created_paths")
      .select(["run_id", "digest"])
      .where("digest", "in", [...pathByDigest.keys()])
      .where(sql<boolean>`(select ended_at from runs where id = run_id) is null`)
      .limit(1)
      .executeTakeFirst();
    if (row !== undefined) return { id: row.run_id, path: pathByDigest.get(row.digest) ?? "" };
  }
  return undefined;
}

function within(folder: string): string {
  return `${folder}/`;
}

function digestOf(key: string): string {
  return sha256(key).slice(0, 32);
}
