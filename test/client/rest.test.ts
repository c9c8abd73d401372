import { expect, test } from "vitest";
import { restAfterLoads } from "../../src/client/rest.js";

test("a live view rests longer after three slow loads, and not after one stall", () => {
  const restAfter = restAfterLoads();
  const rests = [20, 20, 20, 2900, 20, 500, 500, 500, 9000, 9000, 9000].map(restAfter);
  expect(rests).toEqual([0, 0, 80, 80, 80, 80, 80, 2000, 2000, 2000, 10_000]);
});
