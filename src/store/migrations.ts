import { sql, type Kysely } from "kysely";
import { InputError } from "../core/errors.js";
import type { Tables } from "./schema.js";

/** The column type of a numeric primary key, which is the one place where the databases differ. */
export type KeyType = "integer" | "bigint";

/** Format version N is what the first N migrations make. Never edit one that was released. */
const MIGRATIONS: ((key: KeyType) => string[])[] = [
  (key) => [
    `create table meta (name text primary key, value_json text not null)`,
    `create table jobs (
       id text primary key, project text not null, name text not null,
       rules_json text not null, history_json text not null)`,
    `create index jobs_by_name on jobs (name)`,
    `create table environments (id text primary key, variables_json text not null)`,
    `create table specs (
       id text primary key, environment_id text not null, settings_json text not null,
       stdin_path text, attached integer not null)`,
    `create table batches (id ${key} primary key, max_failures integer, failures integer not null)`,
    `create table runs (
       id ${key} primary key, job_id text not null, spec_id text not null, batch_id bigint,
       tied_to bigint, argv_json text not null, input_bytes bigint, submitted_at bigint not null,
       state text not null, lane text, blocked integer not null, cancelling integer not null,
       floor_mib bigint not null, spent_json text, exit_code integer, message text,
       ended_at bigint, choice integer not null, due_at bigint)`,
    `create index runs_by_lane on runs (lane, id) where lane is not null`,
    `create index runs_by_state on runs (state, id)`,
    `create index runs_by_job on runs (job_id, id)`,
    `create index runs_by_batch on runs (batch_id, id) where batch_id is not null`,
    `create index runs_by_parent on runs (tied_to, id) where tied_to is not null`,
    `create index runs_by_due on runs (due_at) where due_at is not null`,
    `create index runs_blocked on runs (id) where blocked = 1`,
    `create table attempts (
       run_id bigint not null, number integer not null, worker text not null,
       granted_cpus bigint not null, granted_memory_mib bigint not null,
       request_source text not null, request_runs integer not null, started_at bigint not null,
       outcome text, ended_at bigint, exit_code integer, signal integer, message text,
       peak_memory_bytes bigint, peak_cpus double precision, cpu_ms double precision,
       measured_by text, doubt text, grown_to_mib bigint, stdout_bytes bigint not null,
       stderr_bytes bigint not null, output_lost integer not null, scratch_json text,
       gpu_devices text not null, slurm_job text, slurm_node text, primary key (run_id, number))`,
    `create table memory_traces (
       run_id bigint not null, number integer not null, trace_json text not null,
       primary key (run_id, number))`,
    `create table job_totals (
       job_id text primary key, attempts double precision not null,
       memory_kills double precision not null, granted_mib_ms double precision not null,
       unused_mib_ms double precision not null, saved_mib_ms double precision,
       baseline_json text not null, recent_runs_json text not null)`,
    `create table queues (id text primary key, labels_json text not null, valid_until bigint not null)`,
    `create table workers (name text primary key, record_json text not null)`,
    `create table tokens (
       id text primary key, name text, role text not null, hash text not null,
       created_at bigint not null, revoked_at bigint)`,
    `create table schedules (
       id text primary key, schedule_json text not null, progress_json text not null)`,
    `create table dependencies (
       run_id bigint not null, after_id bigint not null, primary key (run_id, after_id))`,
    `create index dependencies_by_after on dependencies (after_id)`,
    `create table submissions (
       key text primary key, first_id bigint not null, count integer not null, batch_id bigint)`,
    `create table imports (
       job_id text not null, fingerprint text not null, primary key (job_id, fingerprint))`,
  ],
  () => [
    `alter table runs add column files_json text`,
    `alter table attempts add column cpu_share double precision`,
    `alter table attempts add column peak_mapped_bytes bigint`,
    `alter table attempts add column notices_json text`,
    `alter table attempts add column leftovers_json text`,
    `create table created_paths (
       run_id bigint not null, digest text not null, primary key (run_id, digest))`,
    `create index created_paths_by_digest on created_paths (digest)`,
  ],
  (key) => [
    `create table pruned_runs (
       last_id ${key} primary key, batch_id bigint not null, job_id text not null,
       cwd text not null, state text not null, count integer not null, digests text not null)`,
    `create index pruned_runs_by_batch on pruned_runs (batch_id)`,
    `create index pruned_runs_by_job on pruned_runs (job_id, last_id)`,
  ],
  () => [
    `alter table dependencies add column until text`,
    `alter table dependencies add column cancels integer`,
    `create index conditions_by_after on dependencies (after_id) where until is not null`,
  ],
  () => [`alter table attempts add column pauses_json text`],
  () => [
    `create table run_counts (
       state text not null, batch_id bigint not null, runs double precision not null,
       primary key (state, batch_id))`,
    `insert into run_counts (state, batch_id, runs)
       select state, coalesce(batch_id, 0), count(*) from runs group by state, batch_id`,
    `create index runs_by_end on runs (ended_at, id) where ended_at is not null`,
    `create index runs_waiting on runs (batch_id, id) where state = 'waiting'`,
    `update runs set lane = lane || ',b' || batch_id where lane is not null and batch_id is not null`,
    `alter table runs add column slot_places_json text`,
    `alter table attempts add column slot integer`,
  ],
  () => [`alter table runs add column found_bytes_json text`],
  (key) => [
    `create table outputs (
       run_id bigint not null, number integer not null, stream text not null, bytes bytea not null,
       primary key (run_id, number, stream))`,
    `create table run_summaries (block ${key} primary key, bits bytea not null)`,
  ],
];

export const FORMAT_VERSION = MIGRATIONS.length;

/** The format that the rows of the table `format` stand for. One from a later snug is refused. */
export function checkFormat(rows: { version: number }[]): number {
  const version = Math.max(0, ...rows.map((row) => row.version));
  if (version <= FORMAT_VERSION) return version;
  throw new InputError(
    `the stored state has format ${version}, and this snug reads up to ${FORMAT_VERSION}; upgrade snug`,
  );
}

/** Brings a database to the current format in one transaction, so a crash leaves it as it was. */
export async function migrate(db: Kysely<Tables>, key: KeyType): Promise<void> {
  await db.transaction().execute(async (transaction) => {
    await sql`create table if not exists format (version integer primary key)`.execute(transaction);
    const { rows } = await sql<{ version: number }>`select version from format`.execute(
      transaction,
    );
    const version = checkFormat(rows);
    for (const [index, migration] of MIGRATIONS.entries()) {
      if (index < version) continue;
      for (const statement of migration(key)) await sql.raw(statement).execute(transaction);
      await sql`insert into format (version) values (${index + 1})`.execute(transaction);
    }
  });
}
