import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, it } from "vitest";
import { Home } from "../support/home.js";
import { clientOf } from "./support.js";

it("summarises runs as their blocks fill, and those of a home that has no summaries", async () => {
  const home = await Home.withServer();
  const state = home.env.SNUG_HOME!;
  const search = async (text: string) => {
    const client = clientOf(home);
    const page = await client.searchRuns({ text, scan: 1100 }).finally(() => client.close());
    return [page.runs.map((run) => run.id), page.next_before];
  };
  const findsAtOnce = () => expect.poll(() => search("sample-7.fq")).toEqual([[7], null]);

  await home.ok(["pause"]);
  const input = Array.from({ length: 2100 }, (_, at) => `sample-${at + 1}.fq\n`).join("");
  await home.ok(["map", "--detach", "--", "true"], { input });
  await findsAtOnce();

  await home.ok(["server", "stop"]);
  const database = new DatabaseSync(join(state, "snug.db"));
  database.exec("delete from run_summaries");
  database.close();
  await home.ok(["server", "start"]);
  await findsAtOnce();
});
