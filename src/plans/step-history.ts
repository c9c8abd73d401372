/** What steps were measured to take, kept in snug's home by project for the next plan. */
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { MEASUREMENTS_KEPT, type StepHistory, type StepMeasurement } from "../core/plans/costs.js";
import { inTransaction, lockDatabase, type Database } from "../inodes/locked-database.js";

const FILE_NAME = "steps.db";
const LOCK_WAIT_MS = 30_000;
const SCHEMA = `create table if not exists steps_v1 (
  project text not null, step text not null, measurements text not null,
  primary key (project, step))`;

interface Row {
  step: string;
  measurements: string;
}

export async function readStepHistory(home: string, project: string): Promise<StepHistory> {
  if (!existsSync(join(home, FILE_NAME))) return new Map();
  return withHistory(home, (database) => {
    const query = database.prepare("select step, measurements from steps_v1 where project = ?");
    return new Map((query.all(project) as Row[]).map((row) => [row.step, measurementsOf(row)]));
  });
}

export async function recordStep(
  home: string,
  project: string,
  step: string,
  measurement: StepMeasurement,
): Promise<void> {
  await mkdir(home, { recursive: true, mode: 0o700 });
  await withHistory(home, (database) => {
    const query = database.prepare("select * from steps_v1 where project = ? and step = ?");
    const row = query.get(project, step) as Row | undefined;
    const kept = [...(row ? measurementsOf(row) : []), measurement].slice(-MEASUREMENTS_KEPT);
    database
      .prepare("insert or replace into steps_v1 values (?, ?, ?)")
      .run(project, step, JSON.stringify(kept));
  });
}

function measurementsOf(row: Row): StepMeasurement[] {
  return JSON.parse(row.measurements) as StepMeasurement[];
}

async function withHistory<Result>(
  home: string,
  work: (database: Database) => Result,
): Promise<Result> {
  const database = await lockDatabase(join(home, FILE_NAME), LOCK_WAIT_MS);
  return inTransaction(database, () => {
    database.exec(SCHEMA);
    return work(database);
  });
}
