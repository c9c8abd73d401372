import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { receiptView } from "../../src/api/schemas/plans.js";
import { BUDGETED_PLAN, stagesOf } from "../../src/plans/format/plan-file.js";

const HOMES = "test/fixtures/homes";
const formats = readdirSync(HOMES).filter((name) => name.startsWith("format-"));
const jsonAt = (path: string) => JSON.parse(readFileSync(path, "utf8"));

it.each(formats)("reads the plan and the receipt of a home of %s", (format) => {
  const folder = `${HOMES}/${format}/sqlite/site/data/plan`;
  const plan = BUDGETED_PLAN.parse(jsonAt(`${folder}/plan.json`));
  expect(stagesOf(plan)).toMatchObject([[{ name: "shard-01", modules: ["lib", "app"] }]]);

  const [name] = readdirSync(`${folder}/receipts`);
  expect(receiptView.parse(jsonAt(`${folder}/receipts/${name}`))).toMatchObject({
    phase_id: "shard-01",
    steps: [
      { id: "lib", exit_code: 0 },
      { id: "app", exit_code: 1 },
    ],
  });
});
