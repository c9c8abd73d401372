/** The files that a submission's runs name, and the refusal of a `--creates` that two would share. */
import { resolve } from "node:path";
import type { Command } from "../../api/submission.js";
import { PathClaims } from "../../core/path-claims.js";
import type { RunFiles } from "../../core/scheduler/run.js";
import type { Context } from "../context.js";
import { Refusal } from "../refusal.js";

export function filesOf({ stdout, stderr, creates = [] }: Command): RunFiles | undefined {
  if (creates.length > 0) return { stdout, stderr, creates: creates.map((path) => resolve(path)) };
  return (stdout ?? stderr) === undefined ? undefined : { stdout, stderr };
}

export async function refuseSharedPaths(
  { engine, store }: Pick<Context, "engine" | "store">,
  commands: Command[],
): Promise<void> {
  const created = commands.map((command) => filesOf(command)?.creates ?? []);
  if (created.every((paths) => paths.length === 0)) return;
  const claims = new PathClaims();
  for (const { id, files } of engine.incomingRuns()) {
    for (const path of files?.creates ?? []) claims.claim(path, id);
  }
  for (const [index, paths] of created.entries()) {
    const shared = paths.find((path) => claims.claim(path, -1 - index) !== undefined);
    if (shared !== undefined) throw sharedPath(shared, "another run");
  }
  const rival = await store.creatorOf(created.flat());
  if (rival !== undefined) throw sharedPath(rival.path, `run ${rival.id}, which has not ended,`);
}

function sharedPath(path: string, rival: string): Refusal {
  const risk = "a rerun of one could remove the other's work";
  return new Refusal("refused", `--creates ${path}: ${rival} creates it too, and ${risk}`);
}
