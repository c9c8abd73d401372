import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import type { AttemptId } from "../../../src/core/scheduler/attempt.js";
import { MIB } from "../../../src/core/units.js";
import {
  logFolder,
  longLogFolder,
  parseLongSegmentName,
  segmentPath,
} from "../../../src/system/log-files.js";
import { assertExited, until, type Case, type Rig } from "../rig.js";

function laterOffsets(rig: Rig) {
  const folder = longLogFolder(rig.home);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.map((name) => parseLongSegmentName(name)!.offset).sort((a, b) => a - b);
}

function segment(rig: Rig, id: AttemptId, offset: number) {
  return readFileSync(segmentPath(rig.home, id, "stdout", offset));
}

function writeRandom(rig: Rig, bytes: number) {
  const data = randomBytes(bytes);
  writeFileSync(rig.path("data"), data);
  return data;
}

export const output: Case[] = [
  {
    name: "keeps the streams apart and private, also after their folder was pruned",
    async run(rig) {
      for (let round = 0; round < 2; round += 1) {
        const report = await rig.run("echo out > /dev/stdout; echo error > /dev/stderr");
        assert.equal(rig.output(report.id), "out\n");
        assert.equal(rig.output(report.id, "stderr"), "error\n");
        assert.deepEqual([report.stdoutBytes, report.stderrBytes], [4, 6]);
        assert.equal(statSync(segmentPath(rig.home, report.id, "stdout", 0)).mode & 0o077, 0);
        rmSync(logFolder(rig.home, report.id.run), { recursive: true });
      }
    },
  },
  {
    name: "keeps the beginning and end of a gigabyte that has no newline and is not text",
    async run(rig) {
      const report = await rig.run("printf '\\377'; head -c 1G /dev/zero; printf '\\376'");
      assert.deepEqual([report.stdoutBytes, report.outputLost], [1024 * MIB + 2, false]);
      assert.deepEqual(laterOffsets(rig), [1022 * MIB, 1023 * MIB, 1024 * MIB]);
      assert.deepEqual(
        [segment(rig, report.id, 0)[0], segment(rig, report.id, 0).length],
        [255, MIB],
      );
      assert.deepEqual([...segment(rig, report.id, 1024 * MIB)], [0, 254]);
    },
  },
  {
    name: "keeps every segment when asked to",
    async run(rig) {
      const data = writeRandom(rig, 6.5 * MIB);
      const { id } = await rig.run(["cat", "data"], { overflow: "keep" });
      const segments = [0, ...laterOffsets(rig)].map((offset) => segment(rig, id, offset));
      assert.equal(segments.length, 7);
      assert.ok(Buffer.concat(segments).equals(data));
    },
  },
  {
    name: "holds a command back until the reader has taken its output",
    async run(rig) {
      const data = writeRandom(rig, 9.5 * MIB);
      const id = rig.start(["cat", "data"], { overflow: "wait" });
      const taken: Buffer[] = [];
      for (let offset = MIB; offset <= 5 * MIB; offset += MIB) {
        const expected = [offset, offset + MIB, offset + 2 * MIB];
        await until("three segments wait", () => laterOffsets(rig).length >= 3);
        await until("the last is full", () => segment(rig, id, expected[2]!).length === MIB);
        assert.deepEqual([laterOffsets(rig), rig.reportOf(id)], [expected, undefined]);
        taken.push(segment(rig, id, offset));
        rmSync(segmentPath(rig.home, id, "stdout", offset));
      }
      await until("the next is whole", () => laterOffsets(rig).length >= 3);
      taken.push(segment(rig, id, 6 * MIB));
      rmSync(segmentPath(rig.home, id, "stdout", 6 * MIB));
      assertExited(await rig.ended(id), 0);
      const rest = laterOffsets(rig).map((offset) => segment(rig, id, offset));
      assert.ok(Buffer.concat([segment(rig, id, 0), ...taken, ...rest]).equals(data));
    },
  },
  {
    name: "writes the last pipeful though the reader takes nothing",
    async run(rig) {
      const data = writeRandom(rig, 4 * MIB + 1000);
      const { id } = await rig.run(["cat", "data"], { overflow: "wait" });
      const segments = [0, ...laterOffsets(rig)].map((offset) => segment(rig, id, offset));
      assert.ok(Buffer.concat(segments).equals(data));
    },
  },
  {
    name: "stops and times out a command that waits for its reader",
    async run(rig) {
      const id = rig.start(["yes"], { overflow: "wait" });
      await until("three segments wait", () => laterOffsets(rig).length === 3);
      rig.worker.stop(id);
      assert.equal((await rig.ended(id)).ending.kind, "stopped");
      const late = await rig.run(["yes"], { overflow: "wait", timeoutMs: 200 });
      assert.equal(late.ending.kind, "timed_out");
      assert.ok(late.stdoutBytes < 5 * MIB);
    },
  },
];
