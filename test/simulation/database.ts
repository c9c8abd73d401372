import { sql } from "kysely";
import type { AttemptRow, PrunedRow, RunRow } from "../../src/store/schema.js";
import { openSqlite } from "../../src/store/sqlite.js";
import { Store } from "../../src/store/store.js";
import type { World } from "./world.js";

/** What is durable, read without any of the server's code. Pruned rows stay as they last were. */
export interface Stored {
  runs: Map<number, RunRow>;
  /** By `run.number`. */
  attempts: Map<string, AttemptRow>;
  cleared: number[];
  pruned: Set<number>;
  /** What the database itself says of the pruned runs of batches. */
  prunedCounts: Pick<PrunedRow, "batch_id" | "state" | "count">[];
}

/** One SQLite database in memory, which outlives the servers that use it. */
export class Database {
  stored: Stored = {
    runs: new Map(),
    attempts: new Map(),
    cleared: [],
    pruned: new Set(),
    prunedCounts: [],
  };
  /** Every commit fails before this time. */
  fullUntil = 0;
  private db;

  constructor(private readonly world: World) {}

  async open() {
    // The pauses between statements go by real time, which a seed does not fix.
    this.db = (await openSqlite(":memory:", { networked: false }))["db"].withoutPlugins();
  }

  runsOfBatch(batch: number) {
    return [...this.stored.runs.values()].filter(({ batch_id }) => batch_id === batch);
  }

  close() {
    return this.db.destroy();
  }

  /** A commit takes time before and after it is durable, so that a crash can fall on either side. */
  connect() {
    const { clock, random } = this.world;
    return new Store(this.db, async (work) => {
      await clock.sleep(random.between(0, 3));
      const result = await this.db.transaction().execute(async (transaction) => {
        const written = await work(transaction);
        const fails = clock.now < this.fullUntil || this.world.mishap("failed commit");
        if (fails) throw Object.assign(new Error("its disk is full"), { code: "ENOSPC" });
        return written;
      });
      this.stored = await this.read();
      if (this.world.mishap("crash in a commit")) this.world.crash(this.world.head);
      await clock.sleep(random.between(0, 3));
      return result;
    });
  }

  private async read(): Promise<Stored> {
    const rows = async <Row>(text: string) => (await sql.raw<Row>(text).execute(this.db)).rows;
    const runs = await rows<RunRow>(
      "select id, batch_id, state, blocked, cancelling, exit_code, argv_json from runs",
    );
    const attempts = await rows<AttemptRow>(
      "select run_id, number, worker, outcome, exit_code, message, ended_at, pauses_json from attempts",
    );
    const [cleared] = await rows<{ value_json: string }>(
      "select value_json from meta where name = 'cleared'",
    );
    const before = this.stored;
    const kept = new Map(runs.map((run) => [run.id, run]));
    const keptAttempts = new Map(attempts.map((one) => [`${one.run_id}.${one.number}`, one]));
    return {
      runs: new Map([...before.runs, ...kept]),
      attempts: new Map([...before.attempts, ...keptAttempts]),
      pruned: new Set([...before.runs.keys()].filter((id) => !kept.has(id))),
      prunedCounts: await rows("select batch_id, state, count from pruned_runs"),
      cleared: JSON.parse(cleared?.value_json ?? "[]"),
    };
  }
}
