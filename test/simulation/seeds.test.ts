import { simulate, testSeeds } from "./simulate.js";
import { expect, test } from "vitest";

const { SNUG_SEED, SNUG_SEEDS = "25" } = process.env;

if (SNUG_SEED) {
  test(`seed ${SNUG_SEED} keeps the promises`, async () => {
    console.log((await simulate(Number(SNUG_SEED))).join("\n"));
  });
} else {
  testSeeds(0, Number(SNUG_SEEDS));

  test("a seed plays the same way each time, and another differently", async () => {
    for (const seed of [1, 2, 3]) {
      const history = await simulate(seed);
      expect(await simulate(seed + 1)).not.toEqual(history);
      expect(await simulate(seed)).toEqual(history);
    }
  });
}
