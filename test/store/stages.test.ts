import { expect, it } from "vitest";
import { runRow } from "../../src/store/rows.js";
import { commit, end, sqliteDatabase, waitingRun } from "./support.js";

const CANCELLED = { kind: "ended", state: "cancelled", exitCode: null, at: 5 };

it.each([
  [{ kind: "blocked" }, "waiting", 1, 0],
  [{ kind: "ready" }, "waiting", 0, 0],
  [{ kind: "assigned" }, "waiting", 0, 0],
  [{ kind: "running" }, "running", 0, 0],
  [{ kind: "cancelling", from: "assigned" }, "waiting", 0, 1],
  [{ kind: "cancelling", from: "running" }, "running", 0, 1],
  [{ ...CANCELLED, stillBlocked: false }, "cancelled", 0, 0],
  [{ ...CANCELLED, stillBlocked: true }, "cancelled", 1, 0],
])("stores the stage %j as %s, and reads it back", async (stage, state, blocked, cancelling) => {
  const store = await sqliteDatabase().open();
  const run = Object.assign(end(await waitingRun(store, 1), "failed"), { stage });
  if (["assigned", "running", "cancelling"].includes(stage.kind)) run.attempts[0].result = null;
  expect(runRow(run)).toMatchObject({ state, blocked, cancelling });
  await commit(store, { runs: [run] });
  const [stored] = await store.runs({});
  expect(stored.stage).toEqual(stage);
});
