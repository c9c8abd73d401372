import type { Kysely } from "kysely";
import type { Tables, Transact } from "./schema.js";

export type ScheduleRow = Tables["schedules"];

export class ScheduleTable {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
  ) {}

  all(): Promise<ScheduleRow[]> {
    return this.db.selectFrom("schedules").selectAll().execute();
  }

  /** Removes some and writes others, all or nothing. */
  async replace(removedIds: string[], rows: ScheduleRow[]): Promise<void> {
    await this.transact(async (db) => {
      for (const id of [...removedIds, ...rows.map((row) => row.id)]) {
        await db.deleteFrom("schedules").where("id", "=", id).execute();
      }
      for (const row of rows) await db.insertInto("schedules").values(row).execute();
    });
  }

  async setProgress(id: string, progressJson: string): Promise<void> {
    await this.transact((db) =>
      db
        .updateTable("schedules")
        .set({ progress_json: progressJson })
        .where("id", "=", id)
        .execute(),
    );
  }
}
