import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename } from "node:path";
import type { AttemptReport, MemoryKill } from "../../../src/core/scheduler/attempt.js";
import { MIB } from "../../../src/core/units.js";
import { readLimitBytes } from "../../../src/runner/cgroups/files.js";
import { assertExited, assertPeak, hasCgroups, until, type Case } from "../rig.js";

function declared(memoryMib: number) {
  return { grant: { cpus: 1, memoryMib }, limitMib: memoryMib * 1.25, mayGrow: false };
}

function guessed(memoryMib: number) {
  return { grant: { cpus: 1, memoryMib } };
}

function assertKilled(report: AttemptReport, cause: MemoryKill) {
  assert.deepEqual(report.ending, { kind: "out_of_memory", cause });
}

export const limiting: Case[] = [
  {
    name: "kills an attempt above its limit, whatever its exit status would be",
    guest: ["keeper", "node"],
    async run(rig) {
      const report = await rig.run("hog 200 60000 | cat > out; true", declared(64));
      assertKilled(report, "limit");
      assertPeak(report, 79, 210);
    },
  },
  {
    name: "limits the tree as a whole, and ends all of it",
    guest: ["keeper"],
    async run(rig) {
      const script = "for i in 1 2 3; do hog 40 120000 & done; sleep 120";
      assertKilled(await rig.run(script, declared(64)), "limit");
    },
  },
  {
    name: "gives each of many quick attempts its own cgroup, limit and account",
    when: (mode) => hasCgroups(mode) && mode.launcher === "keeper",
    async run(rig) {
      const shared = `/dev/shm/${basename(rig.root)}`;
      const afterTrivial = async (script: string, memoryMib: number) => {
        assertExited(await rig.run(["true"], declared(32)), 0);
        return rig.run(script, declared(memoryMib));
      };
      const { id } = await afterTrivial("cat /proc/self/cgroup", 32);
      assert.match(rig.output(id), new RegExp(`[/-]${id.run}\\.1$`, "m"));
      assertExited(await afterTrivial("hog 100 0", 128), 0);
      assertKilled(await afterTrivial("hog 100 60000", 16), "limit");
      try {
        assertExited(await afterTrivial(`head -c ${60 * MIB} /dev/zero > ${shared}`, 64), 0);
        assertExited(await rig.run("hog 60 0", declared(64)), 0);
      } finally {
        rmSync(shared, { force: true });
      }
      const last = await rig.claim((await rig.run(["true"], declared(32))).id);
      await until("the last cgroup is gone", () => !existsSync(last.terms.cgroup!.path));
    },
  },
  {
    name: "holds a growing attempt to its maximum",
    async run(rig) {
      assertKilled(await rig.run("hog 200 60000", { ...guessed(16), limitMib: 100 }), "limit");
    },
  },
  {
    name: "does not take exit 137 or an outside kill for lack of memory",
    guest: ["keeper"],
    async run(rig) {
      assertExited(await rig.run("exit 137", declared(64)), 137);
      const id = rig.start("echo $$ > main; exec sleep 120", declared(64));
      process.kill((await rig.process("main")).pid, "SIGKILL");
      const report = await rig.ended(id);
      assert.deepEqual([report.ending.kind, report.signal], ["exited", 9]);
    },
  },
  {
    name: "believes the exit codes and texts that a job lists, if it failed",
    async run(rig) {
      const rules = { oomExitCodes: [42], oomPatterns: ["OutOfMemoryError"] };
      assertKilled(await rig.run("exit 42", rules), "reported");
      assertKilled(await rig.run("echo java.lang.OutOfMemoryError >&2; exit 1", rules), "reported");
      const straddling = `head -c ${9 * MIB - 5} /dev/zero; echo OutOfMemoryError; exit 1`;
      assertKilled(await rig.run(straddling, rules), "reported");
      assertExited(await rig.run("echo OutOfMemoryError", rules), 0);
      assertExited(await rig.run("echo other; exit 1", rules), 1);
    },
  },
  {
    name: "lets a guess grow into free room, as the kernel's first choice of victim",
    guest: ["keeper"],
    async run(rig) {
      const ownScore = Number(readFileSync("/proc/self/oom_score_adj", "utf8"));
      const grown = await rig.run("hog 150 100; cat /proc/self/oom_score_adj", guessed(16));
      assertExited(grown, 0);
      assert.ok(Number(rig.output(grown.id)) > ownScore);
      const fixed = await rig.run("cat /proc/self/oom_score_adj", declared(64));
      assert.equal(Number(rig.output(fixed.id)), ownScore);
    },
  },
  {
    name: "kills a lone attempt that outgrows the worker",
    guest: ["keeper"],
    async run(rig) {
      await rig.open({ memoryMib: 128 });
      const report = await rig.run("hog 300 60000", guessed(16));
      assertKilled(report, "shortage_alone");
      assertPeak(report, 127, 310);
    },
  },
  {
    name: "lets a lone declared attempt use its margin beyond the room",
    async run(rig) {
      await rig.open({ memoryMib: 256 });
      const id = rig.start("hog 305 60000 --until go", declared(256));
      await rig.uses(id, 300);
      rig.write("go");
      assertExited(await rig.ended(id), 0);
    },
  },
  {
    name: "in a shortage kills the one furthest over its grant, not the largest or the latest",
    guest: ["keeper"],
    async run(rig) {
      await rig.open({ memoryMib: 300 });
      const largest = rig.start("hog 130 60000 --until go", guessed(128));
      const furthest = rig.start("hog 110 60000 --until go", guessed(16));
      await Promise.all([rig.uses(largest, 128), rig.uses(furthest, 108)]);
      const latest = rig.start("hog 75 60000 --until go", guessed(64));
      const report = await rig.ended(furthest);
      assertKilled(report, "shortage");
      assertPeak(report, 108, 125);
      rig.write("go");
      for (const id of [largest, latest]) assertExited(await rig.ended(id), 0);
    },
  },
  {
    name: "in a shortage spares the one that cannot be rerun",
    async run(rig) {
      await rig.open({ memoryMib: 200 });
      const rerunnable = rig.start("hog 60 60000 --until go", guessed(64));
      await rig.uses(rerunnable, 58);
      const precious = rig.start("hog 155 60000 --until go", { ...guessed(16), rerunnable: false });
      assertKilled(await rig.ended(rerunnable), "shortage");
      rig.write("go");
      assertExited(await rig.ended(precious), 0);
    },
  },
  {
    name: "brings many attempts that grow at once back within the room",
    guest: ["keeper"],
    async run(rig) {
      await rig.open({ memoryMib: 250 });
      const script = "hog 100 60000 --after begin --until go";
      const ids = Array.from({ length: 6 }, () => rig.start(script, guessed(32)));
      await Promise.all(ids.map((id) => rig.uses(id, 0)));
      rig.write("begin");
      await until("only two can be left", () => rig.reports.length >= 4);
      for (const report of rig.reports) assertKilled(report, "shortage");
      rig.write("go");
      const reports = await Promise.all(ids.map((id) => rig.ended(id)));
      assert.ok(reports.some((report) => report.ending.kind === "exited"));
    },
  },
  {
    // test/packing shows the same under the other limits, through a server.
    name: "freezes an attempt that would outgrow the room, until another has ended",
    when: (mode) => mode.limits === "cgroup2",
    guest: ["keeper"],
    async run(rig) {
      await rig.open({ memoryMib: 200 });
      const pausable = (job: string) => ({ ...guessed(64), pausing: { job, needMib: null } });
      const holder = rig.start("hog 120 60000 --until go --spin", pausable("holder"));
      await rig.uses(holder, 120);
      const grower = rig.start("hog 120 --step-ms 40", pausable("grower"));
      await until("it is paused", () => rig.sampleOf(grower)?.pauses?.isPaused);
      rig.write("go");
      for (const id of [holder, grower]) assertExited(await rig.ended(id), 0);
    },
  },
  {
    name: "lifts a growing attempt's limit only into room that others leave",
    when: hasCgroups,
    guest: ["keeper"],
    async run(rig) {
      await rig.open({ memoryMib: 300 });
      const growing = rig.start(["sleep", "120"], guessed(16));
      const { path, version } = (await rig.claim(growing)).terms.cgroup!;
      // The limit lies a little further, so that snug can send SIGTERM before the kernel kills.
      const warningMib = 28;
      const limitIsAbout = (mib: number) =>
        Math.abs(readLimitBytes(path, version)! / MIB - warningMib - mib) < 8;
      await until("it may use all", () => limitIsAbout(300));
      rig.start("hog 100 60000 --until go", declared(128));
      await until("it leaves the other its part", () => limitIsAbout(200));
      rig.write("go");
      await until("it may use all again", () => limitIsAbout(300));
    },
  },
];
