import { expect, test } from "vitest";
import { Home } from "../support/home.js";

test("a run that has ended gets no more children that would end with it", async () => {
  const home = await Home.withServer();
  await home.ok(["run", "true"]);
  const env = { SNUG_RUN: "1", SNUG_RUN_HOME: home.env.SNUG_HOME };

  const tied = await home.snug(["run", "true"], { env });
  expect(tied.status).toBe(125);
  expect(tied.stderr).toContain("a child of run 1, which is not running");
  expect(await home.ok(["submit", "true"], { env })).toBe("2\n");
});
