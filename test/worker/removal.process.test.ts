import { expect, test } from "vitest";
import { Fleet, history, kill } from "../support/fleet.js";

test("a run that has sent output down a pipe does not start again when its worker is removed", async () => {
  const fleet = await Fleet.start();
  const worker = await fleet.join("far");
  const latch = fleet.latch();
  const id = await fleet.submit(`echo sent; ${latch.wait}`, {}, { output: "piped" });
  await expect.poll(() => fleet.stdout(id).catch(() => "")).toBe("sent\n");
  await kill(worker);
  latch.open();
  await expect.poll(async () => (await fleet.worker("far")).state).toBe("away");

  await fleet.home.ok(["workers", "remove", "far"]);
  const run = await fleet.client.run(id);
  expect(history(run)).toEqual(["far:lost"]);
  expect(run.message).toContain("its output had already been sent");
});
