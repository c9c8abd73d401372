import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { expectedRuntimeMs, replay } from "../../../src/core/sizing/index.js";
import { bytes, Job, ROOMY, row } from "./builders.js";

const SEEDED = { seed: 1, numRuns: 60 };
const mib = fc.oneof(fc.nat(20), fc.integer({ min: 900, max: 1100 }), fc.nat(100_000));
const listOf = (item, maxLength) => fc.array(item, { minLength: 1, maxLength, size: "max" });

const SAMPLE_MIB = { a: 200, b: 1000, c: 2500, d: 6000, e: 15_000 };

/** Most peaks, runtimes and requests follow the sample, so that those facts do decide figures. */
const anyRow = fc
  .record({
    job: fc.constantFrom("align", "sort"),
    sample: fc.option(fc.constantFrom(...Object.keys(SAMPLE_MIB))),
    oddMib: mib,
    isOdd: fc.nat(9).map((die) => die === 0),
    inputMib: fc.option(mib),
    requestedMib: fc.option(mib),
    attempt: fc.constantFrom("first", "retry", "retry of unknown first", "unknown"),
    startSeconds: fc.nat(100),
    lastsSeconds: fc.nat(30),
  })
  .map(({ oddMib, isOdd, attempt, lastsSeconds, ...fields }) => {
    const usualMib = SAMPLE_MIB[fields.sample] ?? oddMib;
    const firstRequestBytes = {
      first: bytes(fields.requestedMib),
      retry: bytes(2 * usualMib),
      "retry of unknown first": null,
    }[attempt];
    return row(isOdd ? oddMib : usualMib, {
      ...fields,
      firstRequestBytes,
      runtimeSeconds: usualMib,
      endSeconds: fields.startSeconds + lastsSeconds,
    });
  });

const reading = fc.option(fc.oneof(fc.nat(100_000), fc.constantFrom(NaN, Infinity, -0)));
const AMOUNT_NAME = fc.constantFrom("file:#1", "number:-n", "request:", "took:align");
const anyFacts = {
  amounts: fc.dictionary(AMOUNT_NAME, reading),
  line: fc.constantFrom("a", "b", "c", undefined),
};
const askedFacts = fc.record({
  amounts: fc.dictionary(AMOUNT_NAME, fc.nat()),
  line: anyFacts.line,
});
const anyEvent = fc.record({
  ...anyFacts,
  killed: fc.integer({ min: 0, max: 5 }).map((die) => die === 0),
  peakMib: fc.option(mib),
  grantedMemoryMib: mib.map((value) => value + 1),
  inputMib: fc.option(mib),
  runtimeMs: reading,
  peakCpus: reading,
  meanCpus: reading,
  doubtful: fc.integer({ min: 0, max: 5 }).map((die) => die === 0),
});

function apply(job, { killed, peakMib, ...fields }) {
  if (killed) job.kill(fields.grantedMemoryMib, fields);
  else job.succeed(peakMib, fields);
}

describe.each(["adaptive", "percentile"])("under the %s policy", (policy) => {
  const allocations = (rows, concurrent) => replay(rows, { policy, concurrent }).allocationsMib;

  test.each([false, true])(
    "no allocation depends on its own row's result or a later row (concurrent: %s)",
    (concurrent) => {
      const property = (rows, pick, other, otherRows) => {
        const index = pick % rows.length;
        const own = rows[index];
        const isUnseen = (candidate, at) =>
          concurrent
            ? candidate.endSeconds > own.startSeconds ||
              (candidate.startSeconds === own.startSeconds && at > index)
            : at > index;
        const changed = rows.map((candidate, at) => {
          if (at !== index && !isUnseen(candidate, at)) return candidate;
          // A run that overlaps others may teach them, but only once it ends.
          const { peakMemoryBytes, runtimeSeconds, endSeconds } =
            at === index ? other : otherRows.at(at % 3);
          return {
            ...candidate,
            peakMemoryBytes,
            runtimeSeconds,
            endSeconds: candidate.endSeconds + endSeconds,
          };
        });
        const later = otherRows.map((added) => ({ ...added, startSeconds: 200, endSeconds: 200 }));
        const before = allocations(rows, concurrent)[index];
        const after = allocations([...changed, ...later], concurrent)[index];
        // Its own peak decides only how many attempts there are.
        const shared = Math.min(before.length, after.length);
        expect(after.slice(0, shared)).toEqual(before.slice(0, shared));
      };
      const threeRows = fc.tuple(anyRow, anyRow, anyRow);
      fc.assert(fc.property(listOf(anyRow, 60), fc.nat(), anyRow, threeRows, property), SEEDED);
    },
  );

  test.each([false, true])(
    "no allocation depends on a retry's request (concurrent: %s)",
    (concurrent) => {
      const property = (rows, retryMib) => {
        const firsts = ["align", "sort"].map((job) =>
          row(500, { job, startSeconds: -1, endSeconds: 500 }),
        );
        const changed = rows.map((one) =>
          one.firstRequestBytes === undefined
            ? one
            : { ...one, requestedMemoryBytes: bytes(retryMib) },
        );
        expect(allocations([...firsts, ...changed], concurrent)).toEqual(
          allocations([...firsts, ...rows], concurrent),
        );
      };
      fc.assert(fc.property(listOf(anyRow, 60), mib, property), SEEDED);
    },
  );

  test("a request that may be a retry's counts for its run only until something is learned", () => {
    const property = (rows, requestedMib) => {
      const taught = [...Array(3).fill(row(500)), ...rows];
      const last = (fields) => allocations([...taught, row(20_000, fields)], false).at(-1);
      expect(last({ requestedMib })).toEqual(last({}));
    };
    fc.assert(fc.property(listOf(anyRow, 30), mib, property), SEEDED);
  });

  test("replay allocates what a live scheduler would", () => {
    const property = (rows) => {
      const job = new Job(policy);
      const live = rows.map(({ peakMib, inputMib }, index) => {
        const runId = index + 1;
        const facts = { inputBytes: bytes(inputMib), amounts: { "request:": bytes(4096) } };
        const grantsMib = [job.memoryMib(facts) ?? 4096];
        while (grantsMib.at(-1) < peakMib) {
          const earlierKills = grantsMib.length - 1;
          const floorMib = job.kill(grantsMib.at(-1), { runId, ...facts, earlierKills });
          grantsMib.push(Math.max(floorMib, job.memoryMib(facts) ?? 4096));
        }
        const grantedMemoryMib = grantsMib.at(-1);
        job.succeed(peakMib, { runId, ...facts, grantedMemoryMib, runtimeMs: 3_600_000 });
        return grantsMib;
      });
      const recorded = rows.map(({ peakMib, inputMib }) =>
        row(peakMib, { inputMib, firstRequestBytes: bytes(4096) }),
      );
      expect(allocations(recorded, false)).toEqual(live);
    };
    const anyRun = fc.record({ peakMib: mib, inputMib: fc.option(mib) });
    fc.assert(fc.property(listOf(anyRun, 70), property), SEEDED);
  });

  test("a history survives JSON exactly, and always gives whole, possible requests", () => {
    const property = (events, inputMib, others) => {
      const facts = { ...others, inputBytes: bytes(inputMib) };
      const job = new Job(policy);
      const restarted = new Job(policy);
      for (const event of events) {
        apply(job, event);
        apply(restarted, event);
        restarted.history = JSON.parse(JSON.stringify(restarted.history));
        const grantMib = job.memoryMib(facts) ?? 1;
        expect(grantMib).toSatisfy(Number.isInteger);
        expect(grantMib).toBeGreaterThanOrEqual(1);
        expect(grantMib).toBeLessThanOrEqual(ROOMY.memoryMib);
        expect(expectedRuntimeMs(job.history, inputMib) ?? 0).toBeLessThan(Infinity);
      }
      expect(restarted.history).toStrictEqual(job.history);
      expect(restarted.describe(facts)).toEqual(job.describe(facts));
    };
    fc.assert(fc.property(listOf(anyEvent, 80), fc.option(mib), askedFacts, property), SEEDED);
  });
});

test("a history stays small however many runs it has seen", () => {
  const job = new Job("adaptive");
  for (const event of fc.sample(anyEvent, { seed: 1, numRuns: 5000 })) apply(job, event);
  for (let peakMib = 1000; peakMib > 0; peakMib--) job.succeed(peakMib, { doubtful: true });
  for (let kill = 0; kill < 1000; kill++) job.kill(100 + kill);
  expect(JSON.stringify(job.history).length).toBeLessThan(16_000);
});
