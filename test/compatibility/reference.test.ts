import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { REFERENCE_PATH, referencePage } from "../../scripts/reference/page.js";
import { SCHEDULING_PATH, schedulingPage } from "../../scripts/reference/wait-reasons.js";

it("keeps docs/reference.md current", async () => {
  expect(readFileSync(REFERENCE_PATH, "utf8"), "run npm run reference").toBe(await referencePage());
});

it("keeps the wait reasons in docs/scheduling.md current", async () => {
  const page = readFileSync(SCHEDULING_PATH, "utf8");
  expect(page, "run npm run reference").toBe(await schedulingPage());
});
