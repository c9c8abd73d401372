import { mkdirSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { childNames } from "../../src/runner/cgroups/files.js";
import { lineage, ownCgroups, parseOwnCgroups } from "../../src/runner/cgroups/locate.js";
import { readAllowedCpus } from "../../src/runner/room/host.js";
import { OutsideLoad, UsualLeast } from "../../src/runner/room/outside.js";
import { isPressed, RoomGauge } from "../../src/runner/room/room-gauge.js";
import { needProgram } from "../support/needs.js";
import { needCgroup1 } from "./modes.js";
import { PackageCopy } from "./package-copy.js";

describe("the room of a real worker", () => {
  let copy: PackageCopy;
  beforeAll(async () => void (copy = await PackageCopy.make()));
  afterAll(() => copy.remove());

  async function describeUnder(prefix: string[], env = {}) {
    const [{ room, findings }] = await copy.run([...prefix, ...copy.standalone, "describe"], env);
    return { ...room, detail: findings.find(({ name }) => name === "room").detail };
  }

  test("is bounded by a Slurm allocation, less the reserve", async () => {
    const slurm = { SLURM_JOB_ID: "7", SLURM_CPUS_ON_NODE: "1", SLURM_MEM_PER_CPU: "600" };
    const room = await describeUnder([], slurm);
    expect(room.capacity).toEqual({ cpus: 1, memoryMib: 600 - 128 });
    expect(room.detail).toContain("472 MB, set by the Slurm allocation");
  });

  test.runIf(needProgram("taskset", "util-linux"))("is bounded by CPU affinity", async () => {
    const [cpu] = readAllowedCpus()!;
    expect((await describeUnder(["taskset", "-c", String(cpu)])).capacity.cpus).toBe(1);
  });

  test.runIf(needCgroup1())("is bounded by its cgroup, where others' memory counts", async () => {
    const path = join(ownCgroups().memoryV1!.path, `room-test-${process.pid}`);
    mkdirSync(path);
    onTestFinished(() => rmdirSync(path));
    writeFileSync(join(path, "memory.limit_in_bytes"), String(800 * MIB));
    const script = `echo $$ > "$0/cgroup.procs"; bin/hog 200 60000 --ready ready --until done &
      until test -e ready; do sleep 0.02; done; "$@"; touch done; wait`;
    const room = await describeUnder(["sh", "-c", script, path]);
    expect(room.capacity.memoryMib).toBe(800 - 128);
    expect(room.outside.memoryMib).toBeGreaterThan(130);
    expect(room.outside.memoryMib).toBeLessThan(260);
    expect(room.usualOutsideMemoryMib).toBe(room.outside.memoryMib);
    expect(childNames(path)).toEqual([]);
  });

  test("is exactly what was set by hand", () => {
    const room = new RoomGauge({ home: copy.root, cpus: 64, memoryMib: 1_000_000 }).read(0, 0);
    expect(room.capacity).toEqual({ cpus: 64, memoryMib: 1_000_000 });
    expect(room.outside).toEqual({ cpus: 0, memoryMib: 0 });
  });
});

describe("outside use", () => {
  /** The load after windows of three seconds, each with this many CPUs busy and snug's own. */
  function loadAfter(...windows: [busy: number, own: number][]) {
    const load = new OutsideLoad();
    let [atMs, busyMs, ownMs] = [0, 0, 0];
    load.add(atMs, busyMs, ownMs);
    for (const [busy, own] of windows) {
      load.add((atMs += 3000), (busyMs += busy * 3000), (ownMs += own * 3000));
    }
    return load.cpus();
  }

  test("of CPUs counts only if it lasts and is not snug's", () => {
    expect(loadAfter([8, 0], [8, 0], [0, 0])).toBe(0);
    expect(loadAfter([8, 7.5], [8, 7.5], [8, 7.5])).toBe(0);
    expect(loadAfter([8, 5.1], [8, 5.1], [8, 5.1])).toBe(3);
  });

  test("of memory is usually the least of the last ten minutes", () => {
    const usual = new UsualLeast();
    const leastAfter = (minute: number, value: number) => {
      usual.add(minute * 60_000, value);
      return usual.least();
    };
    expect([leastAfter(0, 100), leastAfter(5, 900), leastAfter(6, 400)]).toEqual([100, 100, 100]);
    expect(leastAfter(11, 900)).toBe(400);
  });

  test("presses only when the host is low, and more so if the memory was set by hand", () => {
    expect(isPressed({ some: 50, full: 40 }, 0.6, false)).toBe(false);
    expect(isPressed({ some: 15, full: 5 }, 0.05, false)).toBe(true);
    expect(isPressed({ some: 15, full: 5 }, 0.05, true)).toBe(false);
    expect(isPressed({ some: 50, full: 40 }, 0.05, true)).toBe(true);
  });
});

describe("a process's own cgroups", () => {
  test("are found in a container that mounts only its part of a shared hierarchy", () => {
    const own = parseOwnCgroups(
      "4:memory:/docker/c1/job\n3:cpuset:/\n2:cpu,cpuacct:/docker/c1\n",
      [
        "1 0 0:1 /docker/c2 /other rw - cgroup cgroup rw,memory",
        "2 0 0:1 /docker/c1 /cg/mem\\040ory rw shared:1 - cgroup cgroup rw,memory",
        "3 0 0:2 /docker/c1 /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct",
      ].join("\n"),
    );
    expect(lineage(own.memoryV1!)).toEqual(["/cg/mem ory/job", "/cg/mem ory"]);
    expect([own.cpuV1!.path, own.unified]).toEqual(["/cg/cpu", null]);
  });

  test("are out of reach outside its namespace", () => {
    const mountinfo = "1 0 0:1 / /cg rw - cgroup2 cgroup2 rw";
    expect(parseOwnCgroups("0::/a\n", mountinfo).unified!.path).toBe("/cg/a");
    expect(parseOwnCgroups("0::/../a\n", mountinfo).unified).toBeNull();
  });
});
