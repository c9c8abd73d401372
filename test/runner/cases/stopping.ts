import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { isRunning } from "../../../src/system/process-identity.js";
import { assertExited, followsEscapees, type Case } from "../rig.js";

const HOUR_MS = 3600 * 1000;

export const stopping: Case[] = [
  {
    name: "kills a whole tree that ignores SIGTERM, escapees too",
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start(
        `trap "" TERM; setsid sh -c 'echo $$ > escapee; exec sleep 120' &
         sleep 120 & echo $! > child; wait`,
      );
      const processes = [await rig.process("escapee"), await rig.process("child")];
      rig.worker.stop(id);
      const report = await rig.ended(id);
      assert.deepEqual([report.ending.kind, report.signal], ["stopped", 9]);
      assert.deepEqual(processes.filter(isRunning), []);
    },
  },
  {
    name: "lets every process use the grace, even after the main one has died",
    async run(rig) {
      rig.write(
        "tidy.sh",
        `trap 'touch asked; until test -e go; do sleep 0.02; done; touch tidied; exit' TERM
         touch ready; while :; do sleep 0.02; done`,
      );
      const id = rig.start("setsid sh tidy.sh & wait");
      await rig.appears("ready");
      rig.worker.stop(id, HOUR_MS);
      await rig.appears("asked");
      assert.equal(rig.reportOf(id), undefined);
      rig.write("go");
      assert.equal((await rig.ended(id)).signal, 15);
      assert.ok(existsSync(rig.path("tidied")));
    },
  },
  {
    name: "cuts a grace short on a second stop",
    async run(rig) {
      const script = "trap 'touch asked' TERM; touch ready; while :; do sleep 0.02; done";
      const id = rig.start(script, { graceMs: HOUR_MS });
      await rig.appears("ready");
      rig.worker.stop(id);
      await rig.appears("asked");
      rig.worker.stop(id, 0);
      assert.equal((await rig.ended(id)).signal, 9);
    },
  },
  {
    name: "stops an attempt that has only just been started, and no later one",
    async run(rig) {
      rig.worker.stop({ run: 999, number: 1 });
      for (let round = 0; round < 3; round += 1) {
        const id = rig.start(["sleep", "120"]);
        rig.worker.stop(id);
        assert.equal((await rig.ended(id)).ending.kind, "stopped");
        const quick = rig.start(["true"]);
        rig.worker.stop(quick);
        await rig.ended(quick);
        assertExited(await rig.run(["sleep", "0.03"]), 0);
      }
    },
  },
  {
    name: "ends with the main process and removes the rest",
    async run(rig) {
      const id = rig.start("sleep 120 & echo $! > rest; hog 0 60000 --until go; echo done");
      const rest = await rig.process("rest");
      rig.write("go");
      assertExited(await rig.ended(id), 0);
      assert.equal(rig.output(id), "done\n");
      assert.ok(!isRunning(rest));
    },
  },
  {
    name: "removes a daemon that detached itself",
    when: followsEscapees,
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start(
        `(setsid sh -c 'echo $$ > daemon; exec sleep 120' &); hog 0 60000 --until go`,
      );
      const daemon = await rig.process("daemon");
      rig.write("go");
      assertExited(await rig.ended(id), 0);
      assert.ok(!isRunning(daemon));
    },
  },
  {
    name: "enforces a deadline, and does not mistake 30 days for none at all",
    async run(rig) {
      const late = await rig.run(["sleep", "120"], { timeoutMs: 50 });
      assert.equal(late.ending.kind, "timed_out");
      assertExited(await rig.run(["sleep", "0.1"], { timeoutMs: 30 * 24 * HOUR_MS }), 0);
    },
  },
  {
    name: "does not count the time for which its keeper is suspended",
    async run(rig) {
      const script = "kill -TSTP $PPID; sleep 1.5; kill -CONT $PPID; sleep 120";
      const report = await rig.run(["sh", "-c", script], { timeoutMs: 1000 });
      assert.equal(report.ending.kind, "timed_out");
      assert.ok(report.suspendedMs! > 0);
      assert.ok(report.endedAt - report.startedAt >= 990 + report.suspendedMs!);
    },
  },
];
