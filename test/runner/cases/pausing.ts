import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { AttemptId } from "../../../src/core/scheduler/attempt.js";
import { assertExited, until, type Case, type Rig } from "../rig.js";

const WHY = { usedMib: 7, forRun: 3 };

/** The worker's own mechanism, with the case deciding in place of the guard. */
function controls(rig: Rig, id: AttemptId) {
  const monitor = rig.worker["monitor"];
  const { pauser } = monitor;
  const attempt = monitor["attempts"].get(`${id.run}.${id.number}`)!;
  pauser.resume = () => {};
  return {
    attempt,
    pause: () => pauser.pause(attempt, WHY),
    resume: () => Object.getPrototypeOf(pauser).resume.call(pauser, attempt),
  };
}

function isStill(rig: Rig, { pid }: { pid: number }) {
  if (rig.mode.limits !== "cgroup2") return /\) T /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  const path = /^0::(.*)/m.exec(readFileSync(`/proc/${pid}/cgroup`, "utf8"))![1];
  return readFileSync(`/sys/fs/cgroup${path}/cgroup.events`, "utf8").includes("frozen 1");
}

export const pausing: Case[] = [
  {
    name: "pauses a whole tree",
    when: (mode) => mode.launcher === "keeper",
    async run(rig) {
      const id = rig.start("setsid sh -c 'echo $$ > escapee; exec hog 0 60000 --until go' & wait");
      const escapee = await rig.process("escapee");
      const { pause, resume } = controls(rig, id);
      assert.ok(pause());
      await until("it stands still", () => isStill(rig, escapee));
      rig.write("go");
      resume();
      const report = await rig.ended(id);
      assertExited(report, 0);
      assert.deepEqual([report.pauses?.count, report.pauses?.isPaused], [1, false]);
    },
  },
];
