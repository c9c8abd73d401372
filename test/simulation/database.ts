import { sql } from "kysely";
import type { AttemptRow, RunRow } from "../../src/store/schema.js";
import { openSqlite } from "../../src/store/sqlite.js";
import { Store } from "../../src/store/store.js";
import type { World } from "./world.js";

/** What is durable, read without any of the server's code. */
export interface Stored {
  runs: Map<number, RunRow>;
  /** By `run.number`. */
  attempts: Map<string, AttemptRow>;
  cleared: number[];
}

/** One SQLite database in memory, which outlives the servers that use it. */
export class Database {
  stored: Stored = { runs: new Map(), attempts: new Map(), cleared: [] };
  /** Every commit fails before this time. */
  fullUntil = 0;
  private db;

  constructor(private readonly world: World) {}

  async open() {
    // The pauses between statements go by real time, which a seed does not fix.
    this.db = (await openSqlite(":memory:", { networked: false }))["db"].withoutPlugins();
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
        if (fails) throw new Error("database or disk is full");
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
      "select id, state, blocked, cancelling, exit_code, argv_json from runs",
    );
    const attempts = await rows<AttemptRow>(
      "select run_id, number, worker, outcome, exit_code, message, ended_at from attempts",
    );
    const [cleared] = await rows<{ value_json: string }>(
      "select value_json from meta where name = 'cleared'",
    );
    return {
      runs: new Map(runs.map((run) => [run.id, run])),
      attempts: new Map(attempts.map((one) => [`${one.run_id}.${one.number}`, one])),
      cleared: JSON.parse(cleared?.value_json ?? "[]"),
    };
  }
}
