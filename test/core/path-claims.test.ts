import fc from "fast-check";
import { expect, test } from "vitest";
import { PathClaims } from "../../src/core/path-claims.js";

const path = fc
  .array(fc.constantFrom("a", "ab", "b"), { minLength: 1, maxLength: 4 })
  .map((names) => `/${names.join("/")}`);

const overlap = (a: string, b: string) => `${a}/`.startsWith(`${b}/`) || b.startsWith(`${a}/`);

test("a claim finds a rival exactly when another run has a path at, in or around its own", () => {
  const check = (wanted: [string, number][]) => {
    const claims = new PathClaims();
    for (const [index, [own, run]] of wanted.entries()) {
      const rivals = wanted.slice(0, index).filter(([one, by]) => by !== run && overlap(one, own));
      const found = claims.claim(own, run);
      // A submission is refused at its first rival.
      if (rivals.length > 0) return void expect(rivals.map(([, by]) => by)).toContain(found);
      expect(found).toBeUndefined();
    }
  };
  fc.assert(fc.property(fc.array(fc.tuple(path, fc.nat(2))), check), { seed: 12, numRuns: 1000 });
});
