import { describe, expect, test } from "vitest";
import { replay } from "../../../src/core/sizing/index.js";
import { bytes, expectWithin, Job, row } from "./builders.js";

const sizes = (mibs) => ({
  amounts: Object.fromEntries(Object.entries(mibs).map(([name, mib]) => [name, bytes(mib)])),
});
const file = (mib) => sizes({ "file:--reads": mib });
const number = (value) => ({ amounts: { "number:--batch": value } });
const request = (mib) => sizes({ "request:": mib });

function taught(values, factsOf, peakOf) {
  const job = new Job("adaptive");
  values.forEach((value, run) => job.succeed(peakOf(value, run), factsOf(value, run)));
  return job;
}

describe("a file that the command names", () => {
  const peakOf = (mib) => 50 + 2 * mib;

  test("gives a small run a fitting grant after large ones", () => {
    const job = taught([2000, 3000, 2500], file, peakOf);
    expectWithin(job.memoryMib(file(50)), peakOf(50), 600);
    expect(job.describe(file(50)).source).toMatch(/^predicted for a file of 50 MB after --reads/);
    expect(job.memoryMib({})).toBeGreaterThan(peakOf(3000));
  });

  test.each([[[400, 420, 440, 410, 430, 405, 435, 425]], [[100, 101, 103]]])(
    "is followed far below sizes that were much alike: %j",
    (inputsMib) => {
      expectWithin(taught(inputsMib, file, peakOf).memoryMib(file(5)), peakOf(5), 150);
    },
  );

  test("is followed far above small sizes, but only as far as a file could explain", () => {
    expectWithin(
      taught([1, 2, 4], file, peakOf).memoryMib(file(300)),
      peakOf(300),
      2 * peakOf(300),
    );
    const settings = taught([0.0002, 0.004], file, (_, run) => [40, 250][run]);
    expect(settings.memoryMib(file(1))).toBeLessThan(4000);
  });

  test("counts in the total where a command names more files than before, or names it elsewhere", () => {
    const named = (places, values) => {
      const total = Object.values(places).reduce((sum, mib) => sum + mib);
      return { amounts: { ...sizes({ ...places, "files:": total }).amounts, "values:": values } };
    };
    const job = taught([400, 2000, 1000, 100], (mib) => named({ "file:#1": mib }, 2), peakOf);
    const grantMib = (...command) => job.memoryMib(named(...command));
    expect(grantMib({ "file:#1": 10, "file:#2": 900, "file:#3": 900 }, 4)).toBeGreaterThan(
      peakOf(1810),
    );
    expectWithin(grantMib({ "file:-u": 10 }, 2), peakOf(10), 300);
    // As many values as ever, so the new file is an output.
    expectWithin(grantMib({ "file:#1": 10, "file:#2": 900 }, 2), peakOf(10), 300);
  });

  test.each([
    ["before", (input, output) => ({ "file:#1": output, "file:#2": input })],
    ["after", (input, output) => ({ "file:#1": input, "file:#2": output })],
  ])("is not confused with the last run's output, named %s it", (_, place) => {
    const inputsMib = [500, 1000, 2000, 4000];
    const factsOf = (mib, run) => {
      const named = Object.entries(place(mib, inputsMib[run - 1]));
      return sizes(Object.fromEntries(named.filter(([, size]) => size !== undefined)));
    };
    const job = taught(inputsMib, factsOf, peakOf);
    expectWithin(job.memoryMib(sizes(place(50, 4000))), peakOf(50), 600);
    expectWithin(job.memoryMib(sizes(place(4000, 0))), peakOf(4000), 1.2 * peakOf(4000));
  });

  test("is not followed once it is seen to be the command's own output", () => {
    const job = new Job("adaptive");
    const output = (mib) => sizes({ "file:#2": mib, "files:": mib });
    for (const mib of [200, 100, 20]) job.succeed(peakOf(mib), { line: `tree ${mib}` });
    for (const mib of [200, 100, 20])
      job.succeed(peakOf(mib), { line: `tree ${mib}`, ...output(mib) });
    expect(job.memoryMib({ line: "tree 201", ...output(1) })).toBe(job.memoryMib());
  });

  test("moves nothing where peaks do not follow it", () => {
    const peaksMib = [900, 3000, 2800, 700, 1500, 2900, 800, 1000];
    const job = taught([10, 20, 400, 500, 30, 60, 70, 900], file, (_, run) => peaksMib[run]);
    expect([0, 100, 100_000].map((mib) => job.memoryMib(file(mib)))).toEqual(
      Array(3).fill(job.memoryMib()),
    );
  });

  test("keeps a large run's kill from raising small ones", () => {
    const job = taught([100, 2000, 400, 1200], file, peakOf);
    const smallMib = job.memoryMib(file(100));
    const floorMib = job.kill(7000, file(3000));
    expect([job.memoryMib(file(100)), job.memoryMib(file(3000))]).toEqual([smallMib, floorMib]);
  });
});

describe("a number in the command", () => {
  test("is followed, also where memory grows with its square", () => {
    const linear = taught([32, 128, 64], number, (batch) => 300 + 20 * batch);
    expectWithin(linear.memoryMib(number(8)), 460, 900);
    expect(linear.describe(number(8)).source).toMatch(/^predicted for the number 8 after --batch/);
    const squareMib = (side) => 20 + (8 * side ** 2) / 2 ** 20;
    const square = taught([4000, 16_000, 8000, 12_000, 6000], number, squareMib);
    for (const side of [5000, 14_000, 24_000]) {
      expectWithin(square.memoryMib(number(side)), squareMib(side), 1.6 * squareMib(side) + 100);
    }
  });

  test("is not believed from two runs, nor far beyond three, nor from a drift of a few MB", () => {
    const two = taught([1, 2], number, (seed) => 1000 * seed);
    expect(two.memoryMib(number(1))).toBe(two.memoryMib());
    const chance = taught([1, 2, 3], number, (seed) => 10 + 30 * seed);
    expect(chance.memoryMib(number(12_345))).toBeLessThan(8 * chance.memoryMib());
    const drift = taught([1, 2, 3, 4], number, (seed) => 100 + seed);
    expect(drift.memoryMib(number(1e6))).toBe(drift.memoryMib());
  });
});

describe("a command line's own peak", () => {
  const PEAKS_MIB = { tiny: 100, middling: 2000, huge: 9000 };
  const twice = [...Object.keys(PEAKS_MIB), ...Object.keys(PEAKS_MIB)];

  test("sizes its next run, and a new command gets the job's figure", () => {
    const job = taught(
      twice,
      (line) => ({ line }),
      (line) => PEAKS_MIB[line],
    );
    for (const [line, peakMib] of Object.entries(PEAKS_MIB)) {
      expectWithin(job.memoryMib({ line }), peakMib, 1.2 * peakMib + 60);
    }
    expect(job.describe({ line: "tiny" }).source).toContain("2 runs of this same command (100 MB)");
    expect(job.memoryMib({ line: "new" })).toBeGreaterThan(9000);
  });

  test("does not hold once its file has grown", () => {
    const job = new Job("adaptive").succeed(4000, { line: "other" });
    job.succeed(100, { line: "same", ...file(10) });
    expect(job.memoryMib({ line: "same", ...file(10) })).toBeLessThan(300);
    expect(job.memoryMib({ line: "same", ...file(900) })).toBeGreaterThan(4000);
  });

  test("is covered though the job leaves it out as rare", () => {
    const job = new Job("adaptive").succeed(9000, { line: "huge" });
    for (let run = 0; run < 30; run++) job.succeed(500, { line: `usual ${run}` });
    expect(job.memoryMib({ line: "new" })).toBeLessThan(600);
    expect(job.memoryMib({ line: "huge" })).toBeGreaterThan(9000);
  });
});

test.each([
  ["files", (mib) => file(mib)],
  ["numbers", (mib) => number(mib)],
  ["own peaks", (mib) => ({ line: String(mib) })],
])("a job that is sized well by its %s is not taken to follow its grant", (_, factsOf) => {
  const job = new Job("adaptive");
  for (let run = 0; run < 40; run++) {
    const peakMib = [2000, 9000, 4000, 6000][run % 4];
    const grantedMemoryMib = Math.max(peakMib, job.memoryMib(factsOf(peakMib)) ?? 16_000);
    job.succeed(peakMib, { ...factsOf(peakMib), grantedMemoryMib });
    expect(job.history.followedGrant).toBeNull();
  }
});

describe("the user's own request", () => {
  test("ends the headroom while it has always been enough", () => {
    const job = new Job("adaptive").succeed(7000, request(8000));
    expect(job.memoryMib(request(8000))).toBe(8000);
    expect(job.describe(request(8000)).source).toContain("that the run asked for");
    expect(job.memoryMib(request(2000))).toBeGreaterThan(7000);
    expect(job.succeed(8100, request(8000)).memoryMib(request(8000))).toBeGreaterThan(8100);
  });

  test("tells runs apart where it varies with their peaks", () => {
    const job = taught([4000, 32_000, 8000, 16_000], request, (mib) => mib / 4);
    for (const mib of [4000, 16_000, 64_000]) {
      expectWithin(job.memoryMib(request(mib)), mib / 4, mib / 3 + 200);
    }
  });

  test("raises the first run that asks for more than any before", () => {
    const job = new Job("adaptive").repeat(10, 1000, request(4000));
    expectWithin(job.memoryMib(request(16_000)), 4000, 4400);
  });

  test("is tried by a retry on its way up", () => {
    const job = new Job("adaptive").succeed(5000, request(8000));
    expect(job.kill(7000, request(8000))).toBe(8000);
    expect(job.kill(8000, request(8000))).toBe(12_000);
  });
});

describe("a sample's earlier step", () => {
  const SIZES = [5, 40, 12, 30, 8, 22, 2];
  const lastSortMib = (align, order = (rows) => rows) => {
    const aligns = SIZES.map((size) => ({ ...align(size), sample: `s${size}` }));
    const sorts = SIZES.map((size) =>
      row(200 * size, { job: "sort", sample: `s${size}`, requestedMib: 16_000 }),
    );
    const { allocationsMib } = replay(order([...aligns, ...sorts]), { policy: "adaptive" });
    return allocationsMib[order([...aligns, ...sorts]).indexOf(sorts.at(-1))][0];
  };

  test.each([
    ["peak", (size) => row(100 + 50 * size)],
    ["runtime", (size) => row(3000, { runtimeSeconds: 60 * size })],
  ])("sizes the next step by its %s", (_, align) => {
    expectWithin(lastSortMib(align), 400, 800);
  });

  test("says nothing before it has run", () => {
    const sortsFirst = (rows) => rows.toSorted((a, b) => b.job.localeCompare(a.job));
    expect(lastSortMib((size) => row(100 + 50 * size), sortsFirst)).toBeGreaterThan(8000);
  });
});
