/** Real programs are in test/shell/memory.system.test.ts. These are readings that they seldom give. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { pageBytes } from "../../src/runner/measure/proc.js";
import { Spikes } from "../../src/runner/measure/spikes.js";

const mib = fc.integer({ min: 0, max: 2000 }).map((count) => count * MIB);

test("a private peak is never missed, and mapped files are not taken for one", () => {
  const check = (fileBytes: number, spikeBytes: number, isSampled: boolean, isHuge: boolean) => {
    let hugeBytes = 0;
    const spikes = new Spikes(false, () => hugeBytes);
    const pageFaults = Math.ceil(fileBytes / 65_536);
    const part = { pid: 1, neededBytes: 0, fileBytes, highWaterBytes: fileBytes, pageFaults };
    if (isSampled) spikes.sample([part], 0, pageFaults);
    if (isHuge) hugeBytes = spikeBytes;
    spikes.ended(fileBytes + spikeBytes, pageFaults + (isHuge ? 0 : spikeBytes / pageBytes()));
    expect(spikes.peakBytes).toBeGreaterThanOrEqual(spikeBytes);
    expect(spikes.peakBytes).toBeLessThanOrEqual(spikeBytes + 16 * MIB + fileBytes / 100);
  };
  fc.assert(fc.property(mib, mib, fc.boolean(), fc.boolean(), check), { seed: 12, numRuns: 500 });
});

test("huge pages that came while nobody watched may be the attempt's own", () => {
  const spikes = new Spikes(true, () => 4000 * MIB);
  spikes.ended(90 * MIB, 200);
  expect(spikes.peakBytes).toBe(90 * MIB);
});
