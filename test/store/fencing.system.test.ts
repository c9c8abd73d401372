import { describe, expect, it } from "vitest";
import { LeadLost } from "../../src/store/errors.js";
import { LEADER_SESSION } from "../../src/store/postgres/lead.js";
import { connectTo, needPostgres, query } from "../support/postgres.js";
import { newDatabase } from "../support/shared.js";
import { commit, lead, sessionAt, waitingRun } from "./support.js";

describe.runIf(needPostgres())("the lead of a PostgreSQL database", () => {
  it("is held by one session at a time", async () => {
    const url = await newDatabase();
    const sessions = await Promise.all([sessionAt(url), sessionAt(url), sessionAt(url)]);
    const stores = await Promise.all(sessions.map((session) => session.tryToLead("test")));
    expect(stores.filter((store) => store !== null)).toHaveLength(1);
  });

  it.each([
    ["a commit", async (store) => commit(store, { runs: [await waitingRun(store, 2)] })],
    ["pruning", async (store) => store.pruning.removeRuns(await store.runs({}), {})],
    ["a token's revocation", (store) => store.tokens.revoke("a", 1)],
  ])("refuses %s of an earlier epoch", async (_, write) => {
    const url = await newDatabase();
    const session = await sessionAt(url);
    const store = await lead(session);
    await commit(store, { runs: [await waitingRun(store, 1)] });
    await query(url, "update lead set epoch = epoch + 1");

    await expect(write(store)).rejects.toThrow(LeadLost);
    expect(session.holds()).toBe(false);
    expect(await query(url, "select id from runs")).toEqual([{ id: "1" }]);
  });

  it("is taken past an earlier leader's open transaction, which then cannot commit", async () => {
    const url = await newDatabase();
    const first = await sessionAt(url);
    await lead(first);
    const stuck = await connectTo(url);
    await stuck.query(`set application_name = '${LEADER_SESSION}'`);
    await stuck.query(
      "begin; select 1 from lead for share; insert into meta values ('lastRunId', '9')",
    );
    first.lose("paused");

    const store = await lead(await sessionAt(url));
    await expect(stuck.query("commit")).rejects.toThrow();
    expect((await store.meta()).lastRunId).toBe(0);
  });

  it("is refused on a database that cannot hold every text", async () => {
    const url = await newDatabase("encoding 'LATIN1' template template0");
    await expect(sessionAt(url)).rejects.toThrow("its encoding is LATIN1");
  });
});
