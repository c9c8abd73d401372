import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { linesOf, outcomes } from "../server/support.js";
import { needPostgres, Postgres } from "../support/postgres.js";
import { Member } from "./support.js";

/** Relays to PostgreSQL, and breaks the connection at the first commit that stores a run. */
async function breakingRelay(port: number, commitArrives: boolean) {
  const relay = { port: 0, breaks: 0 };
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    let storesRun = false;
    let breaking = false;
    near.on("data", (bytes) => {
      storesRun ||= bytes.includes('insert into "runs"');
      breaking = storesRun && relay.breaks === 0 && bytes.includes("commit\0");
      if (breaking) relay.breaks += 1;
      if (breaking && !commitArrives) near.destroy();
      else far.write(bytes);
    });
    far.on("data", (bytes) => (breaking ? near.destroy() : near.write(bytes)));
    near.on("error", () => {}).on("close", () => far.destroy());
    far.on("error", () => {}).on("close", () => near.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  relay.port = (server.address() as AddressInfo).port;
  return relay;
}

describe.runIf(needPostgres())("a commit that gets no answer", () => {
  let cluster: Postgres;
  beforeAll(async () => void (cluster = await Postgres.create()));
  afterAll(() => cluster.remove());

  it.each([true, false])("leaves one run, which runs once (it was stored: %s)", async (stored) => {
    const relay = await breakingRelay(cluster.port, stored);
    const url = (await cluster.newDatabase()).replace(`:${cluster.port}/`, `:${relay.port}/`);
    const { home } = await new Member(["--database", url]).start();

    await home.ok(["run", "-c", "echo once >> began"]);
    expect(relay.breaks).toBe(1);
    expect((await home.json("ls")).map(outcomes)).toEqual([["succeeded"]]);
    expect(linesOf(home, "began")).toEqual(["once"]);
  });
});
