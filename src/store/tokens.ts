import type { Kysely } from "kysely";
import type { Tables, TokenRow, Transact } from "./schema.js";

export class TokenTable {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
  ) {}

  /** Oldest first. */
  all(): Promise<TokenRow[]> {
    return this.db.selectFrom("tokens").selectAll().orderBy("created_at").execute();
  }

  async add(token: TokenRow): Promise<void> {
    await this.transact((db) => db.insertInto("tokens").values(token).execute());
  }

  async revoke(id: string, now: number): Promise<void> {
    await this.transact((db) =>
      db.updateTable("tokens").set({ revoked_at: now }).where("id", "=", id).execute(),
    );
  }
}
