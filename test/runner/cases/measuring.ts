import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { assertExited, assertPeak, hasCgroups, until, type Case } from "../rig.js";

export const measuring: Case[] = [
  {
    name: "does not count the page cache",
    async run(rig) {
      const copy = "head -c 160M /dev/zero > big; for i in 1 2; do cat big | cat > copy; done";
      const report = await rig.run(`${copy}; sleep 0.1`, { limitMib: 64, mayGrow: false });
      assertExited(report, 0);
      assertPeak(report, 0.1, 16);
    },
  },
  {
    name: "counts memory that forked children share once",
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start("hog 200 60000 --fork 8 --ready ready --until go", { limitMib: 300 });
      await rig.appears("ready");
      await rig.usesLater(id, 195);
      rig.write("go");
      const report = await rig.ended(id);
      assertExited(report, 0);
      assertPeak(report, 195, 225);
    },
  },
  {
    name: "adds up the processes of a tree",
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start("for i in 1 2 3 4; do hog 100 60000 --until go & done; wait");
      await rig.uses(id, 395);
      rig.write("go");
      assertPeak(await rig.ended(id), 395, 425);
    },
  },
  {
    name: "sees a peak that lasts an instant",
    when: (mode) => mode.launcher === "keeper",
    async run(rig) {
      const report = await rig.run("hog 500; true");
      assertPeak(report, 495, 520);
      assert.equal(report.usage.doubt, null);
      assertPeak(await rig.run(["true"]), 0.1, 8);
    },
  },
  {
    name: "sees a peak that was over before the next sample",
    async run(rig) {
      const id = rig.start(["hog", "300", "--ready", "ready", "--linger", "60000"]);
      await rig.appears("ready");
      await rig.usesLater(id, 0);
      rig.worker.stop(id);
      assertPeak(await rig.ended(id), 295, 320);
    },
  },
  {
    name: "measures the busiest second, not the mean",
    async run(rig) {
      const report = await rig.run("hog 0 1500 --spin; sleep 2");
      const { cpuMs, peakCpus } = report.usage;
      const meanCpus = cpuMs! / (report.endedAt - report.startedAt);
      assert.ok(cpuMs! > 0 && cpuMs! < 1700, `${cpuMs} ms of CPU`);
      assert.ok(peakCpus! > meanCpus * 1.2 && peakCpus! < 1.25, `${peakCpus} against ${meanCpus}`);
    },
  },
  {
    name: "doubts the peak of a daemon's client",
    async run(rig) {
      symlinkSync("/bin/sh", rig.path("docker"));
      assert.equal((await rig.run(["./docker", "-c", "true"])).usage.doubt, "daemon");
      const id = rig.start("./docker -c 'hog 20 60000 --until go; true'; true");
      await rig.uses(id, 19);
      rig.write("go");
      assert.equal((await rig.ended(id)).usage.doubt, "daemon");
    },
  },
  {
    name: "weighs CPUs by the grant",
    when: hasCgroups,
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start("sleep 120 & echo $! > child; wait", {
        grant: { cpus: 3, memoryMib: 64 },
      });
      const { pid } = await rig.process("child");
      const path = (await rig.claim(id)).terms.cgroup!.weightPath!;
      const read = (file: string) => readFileSync(`${path}/${file}`, "utf8").split("\n");
      await until(
        "it is weighed",
        () => existsSync(path) && read("cgroup.procs").includes(`${pid}`),
      );
      const [file, weight] =
        rig.mode.limits === "cgroup1" ? ["cpu.shares", "3072"] : ["cpu.weight", "300"];
      assert.equal(read(file)[0], weight);
    },
  },
];
