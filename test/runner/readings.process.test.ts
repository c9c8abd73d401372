import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { CpuPeak, Meter } from "../../src/runner/measure/meter.js";
import { ProcessTable } from "../../src/runner/measure/process-table.js";
import { parseLongSegmentName, segmentPath } from "../../src/system/log-files.js";
import { identify, isRunning, signalIfRunning } from "../../src/system/process-identity.js";
import { hogPath } from "../support/hog.js";
import { needProgram } from "../support/needs.js";

function startHog(...args: string[]) {
  const child = spawn(hogPath(), args, { detached: true, stdio: "ignore" });
  const group = -child.pid!;
  onTestFinished(() => void (child.signalCode === null && process.kill(group, "SIGKILL")));
  return child;
}

function peakOf(...points: [atMs: number, cpuMs: number][]) {
  const peak = new CpuPeak();
  for (const point of points) peak.add(...point);
  return peak.peakCpus;
}

test("peak cores is the busiest second, never a shorter burst", () => {
  expect(peakOf([0, 0], [100, 800])).toBeNull();
  expect(peakOf([0, 0], [100, 800], [1000, 800], [2000, 3800], [3000, 3800])).toBe(3);
});

test("a child's CPU time that vanishes for one sample is no burst", () => {
  expect(peakOf([0, 0], [1000, 1000], [2000, 100], [3000, 3000], [4000, 4000])).toBe(1);
});

for (const source of ["proc", "ps"] as const) {
  const available = source === "proc" || needProgram("ps", "procps");
  test.runIf(available)(`a tree and its memory are read from ${source}`, async () => {
    const hog = startHog("30", "60000", "--fork", "2");
    const table = new ProcessTable(source);
    const children = () => {
      table.scan();
      return table.tree(hog.pid!, []).map((it) => [it.name, it.residentBytes >= 30 * MIB]);
    };
    await expect.poll(children).toEqual(Array(2).fill(["hog", true]));
  });
}

test("a process that ends while it is read does not leave the next one of its size at zero", async () => {
  const [helper, command] = [startHog("0", "60000"), startHog("0", "60000")];
  const reading = new ProcessTable().read(helper.pid!)!;
  helper.kill();
  await once(helper, "exit");
  const meter = new Meter(0, false);
  meter.sample(10, null, [reading], null);
  expect(meter.memoryBytes).toBe(0);
  meter.sample(20, null, [{ ...reading, pid: command.pid! }], null);
  expect(meter.memoryBytes).toBeGreaterThan(0);
});

test("a process is signalled only while its pid is still its own", async () => {
  const hog = startHog("0", "60000");
  const identity = identify(hog.pid!)!;
  expect(signalIfRunning({ ...identity, start: "1" }, "SIGKILL")).toBe(false);
  expect(signalIfRunning(identity, "SIGTERM")).toBe(true);
  expect(await once(hog, "exit")).toEqual([null, "SIGTERM"]);
  expect(isRunning(identity)).toBe(false);
});

test("log segments are named so that a reader can follow them", () => {
  const id = { run: 2057, number: 2 };
  expect(segmentPath("/h", id, "stdout", 0)).toBe("/h/logs/2/2057.2.out");
  expect(segmentPath("/h", id, "stderr", 4096)).toBe("/h/logs/long/2057.2.err.4096");
  expect(parseLongSegmentName("2057.2.err.4096")).toEqual({ id, stream: "stderr", offset: 4096 });
  expect(parseLongSegmentName("2057.2.err")).toBeNull();
});
