import { sql, type Kysely } from "kysely";
import type { AttemptId } from "../core/scheduler/attempt.js";
import type { LogStream } from "../system/log-files.js";
import { evenChunks } from "./chunks.js";
import type { Tables, Transact } from "./schema.js";

export interface Output {
  id: AttemptId;
  stream: LogStream;
  bytes: Buffer;
}

/** Whole streams of ended attempts that are too small to be worth a file. */
export class OutputTable {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
  ) {}

  async read({ id, stream }: Omit<Output, "bytes">): Promise<Buffer | null> {
    const ofRun = this.db.selectFrom("outputs").select("bytes").where("run_id", "=", id.run);
    const one = ofRun.where("number", "=", id.number).where("stream", "=", stream);
    const row = await one.executeTakeFirst();
    return row === undefined ? null : Buffer.from(row.bytes);
  }

  async put(outputs: Output[]): Promise<void> {
    const rows = outputs.map(({ id, stream, bytes }) => ({
      run_id: id.run,
      number: id.number,
      stream,
      bytes,
    }));
    await this.transact(async (db) => {
      for (const chunk of evenChunks(rows)) {
        const insert = db.insertInto("outputs").values(chunk);
        await insert.modifyEnd(sql`on conflict do nothing`).execute();
      }
    });
  }
}
