import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { appendLog } from "../../src/server/fleet/append-log.js";
import { readLog } from "../../src/server/logs/read.js";
import type { Log } from "../../src/server/logs/segments.js";
import { laterOffsets } from "../../src/runner/kept-output.js";

const TEXT = Buffer.from("abcdefghijklmnopqrstuvwxyz".repeat(4));

function newLog(): Log {
  const home = mkdtempSync(join(tmpdir(), "snug-test-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  return { home, id: { run: 1, number: 1 }, stream: "stdout" };
}

async function textOf(log: Log) {
  const reading = { offset: 0, whole: false, growing: () => false, pause: async () => {} };
  let text = "";
  for await (const bytes of readLog({ ...log, outputs: { read: async () => null } }, reading))
    text += bytes;
  return text;
}

describe("a received log", () => {
  it("is whole however its pieces overlap and repeat", async () => {
    const piece = fc.record({ back: fc.nat(30), length: fc.nat(40) });
    const property = fc.asyncProperty(fc.array(piece), async (pieces) => {
      const log = newLog();
      let end = 0;
      for (const { back, length } of pieces) {
        const offset = Math.max(0, end - back);
        const bytes = TEXT.subarray(offset, offset + length);
        const expected = Math.max(end, offset + bytes.length);
        end = appendLog(log, offset, bytes, { segmentBytes: 16, overflow: "keep" });
        expect(end).toBe(expected);
      }
      expect(await textOf(log)).toBe(TEXT.toString("latin1", 0, end));
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it("keeps its head and tail under `drop`, and marks a gap that the worker left", async () => {
    const log = newLog();
    const keeping = { segmentBytes: 4, overflow: "drop" } as const;
    appendLog(log, 0, TEXT.subarray(0, 2), keeping);
    appendLog(log, 5, TEXT.subarray(5, 7), keeping);
    expect(await textOf(log)).toMatch(/^ab\n\[snug: 3 \w+ left out here\]\nfg$/);
    appendLog(log, 7, TEXT.subarray(7, 26), keeping);
    expect(await textOf(log)).toMatch(/^ab\n.*\nrstuvwxyz$/);
  });

  it("takes no more than a full set of segments under `wait`", () => {
    const log = newLog();
    expect(appendLog(log, 0, TEXT, { segmentBytes: 4, overflow: "wait" })).toBe(16);
    expect(laterOffsets(log.home, log.id, log.stream)).toEqual([4, 8, 12]);
  });
});
