import { CompiledQuery, sql, type Insertable, type Kysely } from "kysely";
import type { Labels } from "../core/queues/labels.js";
import type { Attempt, Batch, Job, Run, Spec } from "../core/scheduler/run.js";
import type { WorkerRecord } from "../core/scheduler/worker.js";
import { chunks, evenChunks } from "./chunks.js";
import { recount } from "./counts.js";
import { createdPathRows } from "./created-paths.js";
import { release } from "./dependencies.js";
import { attemptRow, runRow, workerRow } from "./rows.js";
import type { DependencyRow, Meta, SubmissionRow, Tables } from "./schema.js";
import { totalsAfter } from "./totals.js";

export interface StoredQueue {
  labels: Labels;
  validUntil: number;
}

/** What one transaction stores. Each object is written as it is at that moment. */
export interface Changes {
  meta: Partial<Meta>;
  jobs: Job[];
  specs: Spec[];
  batches: Batch[];
  runs: Run[];
  attempts: Attempt[];
  /** By id or name. Undefined deletes. */
  queues: Map<string, StoredQueue | undefined>;
  workers: Map<string, WorkerRecord | undefined>;
  dependencies: Iterable<DependencyRow>;
  submissions: SubmissionRow[];
  imports: Tables["imports"][];
  /** Jobs whose imported records may be imported again. */
  forgotten: Job[];
}

const EDGES_AT_ONCE = 1024;
const RUN_PROGRESS = [
  "spec_id",
  "state",
  "lane",
  "choice",
  "due_at",
  "blocked",
  "cancelling",
  "floor_mib",
  "spent_json",
  "exit_code",
  "message",
  "ended_at",
];

/** Returns the runs whose last dependency is now met. */
export async function write(db: Kysely<Tables>, changes: Changes): Promise<number[]> {
  const jobs = changes.jobs.map((job) => ({
    id: job.id,
    project: job.project,
    name: job.name,
    rules_json: JSON.stringify(job.rules),
    history_json: JSON.stringify(job.history),
  }));
  const batches = changes.batches.map((batch) => ({
    id: batch.id,
    max_failures: batch.maxFailures,
    failures: batch.failures,
  }));

  await writeMeta(db, changes.meta);
  await put(db, "jobs", jobs, ["id"], ["rules_json", "history_json"]);
  await writeSpecs(db, changes.specs);
  await writeFleet(db, changes);
  await put(db, "batches", batches, ["id"]);
  const runs = changes.runs.map(runRow);
  await recount(
    db,
    runs.map((run) => run.id),
    runs,
  );
  await put(db, "runs", runs, ["id"], RUN_PROGRESS);
  await put(db, "created_paths", changes.runs.flatMap(createdPathRows), ["run_id", "digest"]);
  await put(db, "attempts", changes.attempts.map(attemptRow), ["run_id", "number"]);
  await put(db, "job_totals", await totalsAfter(db, changes), ["job_id"]);
  for (const edges of chunks(changes.dependencies, EDGES_AT_ONCE)) {
    await put(db, "dependencies", edges, ["run_id", "after_id"]);
  }
  await put(db, "submissions", changes.submissions, ["key"]);
  for (const job of changes.forgotten) {
    await db.deleteFrom("imports").where("job_id", "=", job.id).execute();
  }
  await put(db, "imports", changes.imports, ["job_id", "fingerprint"]);
  return release(db, changes.runs);
}

export function writeMeta(db: Kysely<Tables>, meta: Partial<Meta>): Promise<void> {
  const rows = Object.entries(meta).map(([name, value]) => ({
    name,
    value_json: JSON.stringify(value),
  }));
  return put(db, "meta", rows, ["name"]);
}

async function writeSpecs(db: Kysely<Tables>, specs: Spec[]): Promise<void> {
  const environments = [...new Set(specs.map((spec) => spec.environment))].map((environment) => ({
    id: environment.id,
    variables_json: JSON.stringify(environment.variables),
  }));
  const rows = specs.map((spec) => ({
    id: spec.id,
    environment_id: spec.environment.id,
    stdin_path: spec.settings.stdinPath,
    attached: Number(spec.settings.output !== "kept"),
    settings_json: JSON.stringify(spec.settings),
  }));
  await put(db, "environments", environments, ["id"], []);
  await put(db, "specs", rows, ["id"], []);
}

async function writeFleet(db: Kysely<Tables>, { queues, workers }: Changes): Promise<void> {
  const queueRows = [...queues].flatMap(([id, queue]) =>
    queue ? { id, labels_json: JSON.stringify(queue.labels), valid_until: queue.validUntil } : [],
  );
  await put(db, "queues", queueRows, ["id"]);
  await put(
    db,
    "workers",
    [...workers.values()].flatMap((one) => (one ? workerRow(one) : [])),
    ["name"],
  );
  for (const ids of chunks(deleted(queues))) {
    await db.deleteFrom("queues").where("id", "in", ids).execute();
  }
  for (const names of chunks(deleted(workers))) {
    await db.deleteFrom("workers").where("name", "in", names).execute();
  }
}

function deleted(items: Map<string, unknown>): string[] {
  return [...items.keys()].filter((key) => items.get(key) === undefined);
}

/** By database, and then by table and count of rows. Building one costs half as much as running it. */
const inserts = new WeakMap<object, Map<string, { text: string; columns: string[] }>>();

/** Inserts rows. Where the key is taken it updates `changing`, by default every other column. */
async function put<Table extends keyof Tables>(
  db: Kysely<Tables>,
  table: Table,
  rows: Insertable<Tables[Table]>[],
  key: string[],
  changing = Object.keys(rows[0] ?? {}).filter((column) => !key.includes(column)),
): Promise<void> {
  const { adapter } = db.getExecutor();
  const known = inserts.get(adapter) ?? new Map<string, { text: string; columns: string[] }>();
  inserts.set(adapter, known);
  for (const chunk of evenChunks(rows)) {
    let insert = known.get(`${table} ${chunk.length}`);
    if (insert === undefined) {
      const updates = changing.map((column) => `${column} = excluded.${column}`).join(", ");
      const action = updates === "" ? "nothing" : `update set ${updates}`;
      const onConflict = sql.raw(`on conflict (${key.join(", ")}) do ${action}`);
      const text = db.insertInto(table).values(chunk).modifyEnd(onConflict).compile().sql;
      insert = { text, columns: Object.keys(chunk[0] ?? {}) };
      known.set(`${table} ${chunk.length}`, insert);
    }
    const values: unknown[] = [];
    for (const row of chunk as Record<string, unknown>[]) {
      for (const column of insert.columns) values.push(row[column]);
    }
    await db.executeQuery(CompiledQuery.raw(insert.text, values));
  }
}
