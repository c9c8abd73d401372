import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { onTestFinished, vi } from "vitest";
import { BLOCKED, isBlocked, newRun, READY } from "../../src/core/scheduler/run.js";
import { Journal } from "../../src/server/engine/journal.js";
import { settingsOf } from "../../src/server/submit/settings.js";
import { DatabaseSession } from "../../src/store/postgres/session.js";
import { openSqlite } from "../../src/store/sqlite.js";
import type { Store } from "../../src/store/store.js";
import type { Changes } from "../../src/store/write.js";
import { World } from "../core/scheduler/world.js";
import { query } from "../support/postgres.js";

/** One test's database. Each `open` closes the store before it, as a restart does. */
export interface Database {
  open(): Promise<Store>;
  /** Closes the store, and runs SQL behind its back. */
  edit(text: string): Promise<unknown>;
}

export function sqliteDatabase(): Database {
  const folder = mkdtempSync(join(tmpdir(), "snug-store-"));
  const path = join(folder, "snug.db");
  let store: Store | undefined;
  const close = async () => {
    await store?.close();
    store = undefined;
  };
  onTestFinished(() => close().then(() => rmSync(folder, { recursive: true })));
  return {
    async open() {
      await close();
      return (store = await openSqlite(path, { networked: false }));
    },
    async edit(text) {
      await close();
      const database = new DatabaseSync(path);
      database.exec(text);
      database.close();
    },
  };
}

export async function sessionAt(url: string) {
  const session = new DatabaseSession(url);
  onTestFinished(() => void session.lose("the test is over"));
  await session.connect();
  return session;
}

/** The lock of a session that was just given up may take a moment to come free. */
export function lead(session: DatabaseSession) {
  return vi.waitUntil(() => session.tryToLead("test"), { timeout: 30_000 });
}

export function postgresDatabase(url: string): Database {
  let session: DatabaseSession | undefined;
  return {
    async open() {
      session?.lose("closed");
      session = await sessionAt(url);
      return lead(session);
    },
    edit(text) {
      session?.lose("closed");
      return query(url, text);
    },
  };
}

/** Commits these changes, with the jobs, specs and attempts of their runs. */
export function commit(store: Store, changes: Partial<Changes>) {
  const runs = changes.runs ?? [];
  return store.commit({
    ...new Journal().changes(new World().state),
    jobs: [...new Set(runs.map((run) => run.job))],
    specs: [...new Set(runs.map((run) => run.spec))],
    attempts: runs.flatMap((run) => run.attempts),
    ...changes,
  });
}

/** `given` has a submission's options, and a run's `job`, `batch` and `blocked`. */
export async function waitingRun(store: Store, id: number, given = {}) {
  const { job = "job", batch = null, blocked = false, ...options } = given;
  const environment = store.catalog.newEnvironment({ A: "é 1" });
  return newRun({
    id,
    job: await store.catalog.jobNamed("/project", job),
    spec: store.catalog.newSpec(settingsOf({ options, cwd: "/", commands: [] }), environment),
    batch,
    argv: ["echo", "it's", "😀"],
    inputBytes: 5 * 2 ** 40,
    foundBytes: { "file:--reads": 2 ** 40 },
    submittedAt: 1_800_000_000_000,
    choice: 0,
    stage: blocked ? BLOCKED : READY,
  });
}

export function end(run, state: string, result = {}) {
  const endedAt = run.submittedAt + run.id;
  const usage = {
    peakMemoryBytes: 2 ** 40,
    peakCpus: 1.25,
    cpuMs: 10.5,
    measuredBy: "cgroup2",
    doubt: null,
  };
  run.attempts.push({
    id: { run: run.id, number: run.attempts.length + 1 },
    worker: "w",
    grant: { cpus: 2, memoryMib: 512, gpus: 2 },
    gpuDevices: ["0", "3"],
    source: "learned",
    learnedRuns: 7,
    startedAt: run.submittedAt,
    result: {
      outcome: state,
      exitCode: 0,
      signal: null,
      message: null,
      endedAt,
      usage,
      grownToMib: null,
      stdoutBytes: 2 ** 33,
      stderrBytes: 0,
      outputLost: false,
      ...result,
    },
  });
  run.stage = { kind: "ended", state, exitCode: 0, at: endedAt, stillBlocked: isBlocked(run) };
  return run;
}

export async function flat<Item>(pages: AsyncIterable<Item[]>) {
  const items: Item[] = [];
  for await (const page of pages) items.push(...page);
  return items;
}
