/** What is done to a batch of brief runs while its worker goes from one to the next unasked. */
import { existsSync, readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { Home } from "../support/home.js";
import { clientOf, killServer } from "./support.js";

it("a pause, a crash and a cancel leave just the runs that ran as succeeded, each run once", async () => {
  const home = await Home.withServer("--cpus", "2");
  await home.shell("mkdir made");
  // A second start of any of them would fail.
  const input = Array.from({ length: 5000 }, (_, at) => `made/${at + 1}\n`).join("");
  await home.ok(["map", "--detach", "--", "/bin/mkdir"], { input });
  const made = () => readdirSync(home.path("made")).map(Number);
  const client = clientOf(home);
  const grows = async () => {
    const { length } = made();
    await expect
      .poll(() => made().length > length + 100 || existsSync(home.path("made/5000")), {
        interval: 5,
      })
      .toBe(true);
  };

  await grows();
  await client.call("POST /v1/pause", { paused: true });
  await expect.poll(async () => (await client.status()).running).toBe(0);
  await expect.poll(async () => (await client.status()).waiting + made().length).toBe(5000);
  await client.call("POST /v1/pause", { paused: false });
  await grows();
  await killServer(home);
  await home.startServer("--cpus", "2");
  await grows();
  await home.snug(["cancel", "b1"]);
  await home.snug(["wait", "b1"]);

  const runs = await home.json("ls");
  const folders = new Set(made());
  for (const { id, state, attempts } of runs) {
    // A command that is stopped may or may not have done its work.
    if (attempts[0]?.outcome === "cancelled") continue;
    const expected = folders.has(id) ? ["succeeded", 1] : ["cancelled", 0];
    expect([id, state, attempts.length]).toEqual([id, ...expected]);
  }
  expect(runs).toHaveLength(5000);
});
