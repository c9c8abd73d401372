import { sql, type Kysely } from "kysely";
import type { MemoryTrace } from "../core/memory-trace.js";
import type { AttemptId } from "../core/scheduler/attempt.js";
import { chunks } from "./chunks.js";
import type { Tables, Transact } from "./schema.js";

const REPLACE = sql`on conflict (run_id, number) do update set trace_json = excluded.trace_json`;

export interface StoredTrace {
  id: AttemptId;
  trace: MemoryTrace;
}

/** The memory of attempts over time. Short attempts have no row. */
export class TraceTable {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
  ) {}

  async ofRuns(runIds: Iterable<number>): Promise<StoredTrace[]> {
    const traces: StoredTrace[] = [];
    for (const ids of chunks(runIds)) {
      const query = this.db.selectFrom("memory_traces").selectAll().where("run_id", "in", ids);
      for (const { run_id: run, number, trace_json } of await query.execute()) {
        traces.push({ id: { run, number }, trace: JSON.parse(trace_json) as MemoryTrace });
      }
    }
    return traces;
  }

  async put(traces: StoredTrace[]): Promise<void> {
    const rows = traces.map(({ id, trace }) => ({
      run_id: id.run,
      number: id.number,
      trace_json: JSON.stringify(trace),
    }));
    await this.transact(async (db) => {
      for (const chunk of chunks(rows)) {
        const insert = db.insertInto("memory_traces").values(chunk);
        await insert.modifyEnd(REPLACE).execute();
      }
    });
  }
}
