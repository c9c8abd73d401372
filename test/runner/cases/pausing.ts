import assert from "node:assert/strict";
import { existsSync, readFileSync, truncateSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { AttemptId } from "../../../src/core/scheduler/attempt.js";
import { deliverPauseOrder, HOLD_BYTES } from "../../../src/runner/keepers/claim.js";
import { isPaused, Pauser, pausesOf } from "../../../src/runner/pauses.js";
import { isRunning } from "../../../src/system/process-identity.js";
import { assertExited, until, type Case, type Rig } from "../rig.js";

const HOUR_MS = 3600 * 1000;
const WHY = { forRun: 3 };
const WAITER = "hog 0 60000 --until go";
const WITH_ESCAPEE = `setsid sh -c 'echo $$ > escapee; exec ${WAITER}' & echo $$ > main; wait`;

/** The worker's own mechanism, with the case deciding in place of the guard. */
function controls(rig: Rig, id: AttemptId) {
  const { pauser } = rig.worker["monitor"];
  const attempt = rig.worker["monitor"]["attempts"].get(`${id.run}.${id.number}`)!;
  pauser.resume = () => {};
  return {
    attempt,
    pause: () => pauser.pause(attempt, WHY),
    resume: () => Pauser.prototype.resume.call(pauser, attempt),
  };
}

/** Pauses an attempt, and waits until its keeper says so. */
async function pauseNow(rig: Rig, id: AttemptId) {
  await rig.claim(id);
  const control = controls(rig, id);
  assert.ok(control.pause());
  await holdIs(rig, id, "held");
  return control;
}

async function holdIs(rig: Rig, id: AttemptId, state: string) {
  await until(`the hold is ${state}`, () => rig.claimNow(id)?.hold?.state === state);
}

function isStopped({ pid }: { pid: number }) {
  return /\) T /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
}

function isStill(rig: Rig, member: { pid: number }) {
  if (rig.mode.limits !== "cgroup2") return isStopped(member);
  const path = /^0::(.*)/m.exec(readFileSync(`/proc/${member.pid}/cgroup`, "utf8"))![1];
  return readFileSync(`/sys/fs/cgroup${path}/cgroup.events`, "utf8").includes("frozen 1");
}

export const pausing: Case[] = [
  {
    name: "holds back an overlapping start that no pause could hold, until it is safe",
    async run(rig) {
      const { memoryMib } = rig.worker.room().capacity;
      const first = rig.start("hog 20 120000 --until go", {
        pausing: { job: "job", needMib: Math.floor(memoryMib * 0.6) },
      });
      await rig.uses(first, 15);
      const grant = { cpus: 1, memoryMib: Math.floor(memoryMib * 0.6) };
      const late = rig.start("test -e go", { grant, overlaps: true });
      await rig.run(["true"], { overlaps: true });
      assert.equal(rig.claimNow(late), null);
      rig.write("go");
      assertExited(await rig.ended(late), 0);
    },
  },
  {
    name: "pauses a whole tree, leaves stopped what was stopped, and reuses the keeper",
    guest: ["keeper", "node"],
    async run(rig) {
      const id = rig.start(`sleep 120 & echo $! > idle; (${WITH_ESCAPEE})`);
      const tree = [await rig.process("main"), await rig.process("escapee")];
      const idle = await rig.process("idle");
      process.kill(idle.pid, "SIGSTOP");
      await until("it is stopped", () => isStopped(idle));
      const { resume } = await pauseNow(rig, id);
      await until("the tree stands still", () => tree.every((it) => isStill(rig, it)));
      await until("a sample shows it", () => rig.sampleOf(id)?.pauses?.isPaused);
      resume();
      await holdIs(rig, id, "free");
      assert.deepEqual([tree.filter((it) => isStill(rig, it)), isStopped(idle)], [[], true]);
      rig.write("go");
      const report = await rig.ended(id);
      assertExited(report, 0);
      const { count, totalMs, isPaused, latest } = report.pauses!;
      assert.deepEqual([count, isPaused, report.suspendedMs], [1, false, undefined]);
      assert.deepEqual(latest, [{ ...latest[0], ...WHY, durationMs: totalMs }]);

      const next = await rig.run(["true"]);
      assert.deepEqual(rig.claimNow(next.id)!.keeper, rig.claimNow(id)!.keeper);
      assert.deepEqual([next.pauses, rig.claimNow(next.id)!.hold], [undefined, null]);
    },
  },
  {
    name: "pauses a shell with job control over and over, without its noticing",
    async run(rig) {
      const script = `set -em -o pipefail; ${WAITER}; for n in 1 2 3 4 5; do
        timeout 60 sh -c "sleep 0.01; echo $n" | cat; sleep 0.01 & wait $!; done`;
      const id = rig.start(["bash", "-c", script]);
      const { pause, resume } = await pauseNow(rig, id);
      rig.write("go");
      const report = await until("it has ended", () => {
        if (rig.claimNow(id)?.hold?.state === "held") resume();
        else pause();
        return rig.reportOf(id);
      });
      assertExited(report, 0);
      assert.equal(rig.output(id), "1\n2\n3\n4\n5\n");
    },
  },
  {
    name: "does not pause with signals a command that they would hang",
    async run(rig) {
      const id = rig.start(["script", "-qec", `${WAITER} --ready ready`, "/dev/null"]);
      await rig.appears("ready");
      const { attempt, pause } = controls(rig, id);
      pause();
      await until("the worker knows of the refusal", () => !isPaused(attempt));
      assert.equal(pause(), false);
      rig.write("go");
      assertExited(await rig.ended(id), 0);
    },
  },
  {
    name: "counts a pause neither towards the timeout and its warning, nor as a suspension",
    async run(rig) {
      const warning = { signal: "SIGUSR1", to: "command", beforeMs: HOUR_MS - 900 } as const;
      const id = rig.start(["sleep", "120"], { timeoutMs: 1000 });
      const warned = rig.start(["sleep", "120"], { timeoutMs: HOUR_MS, warning });
      const pauses = await Promise.all([pauseNow(rig, id), pauseNow(rig, warned)]);
      const { keeper, child } = await rig.claim(id);
      // As Slurm does, whose SIGCONT also wakes the command.
      process.kill(keeper.pid, "SIGTSTP");
      await until("it is suspended", () => rig.claimNow(id)!.hold?.countingSince === null);
      await sleep(100);
      for (const { pid } of [keeper, child!]) process.kill(pid, "SIGCONT");
      await until("it is paused again", () => isStill(rig, child!));
      await sleep(1000);
      assert.ok(!existsSync(`${rig.claimPath(warned)}.warned`));
      for (const { resume } of pauses) resume();

      const report = await rig.ended(id);
      assert.equal(report.ending.kind, "timed_out");
      const [pausedMs, suspendedMs] = [report.pauses!.totalMs, report.suspendedMs!];
      assert.ok(pausedMs > 0 && suspendedMs > 0);
      assert.ok(report.endedAt - report.startedAt >= 990 + pausedMs + suspendedMs);
      assert.equal((await rig.ended(warned)).signal, 10);
    },
  },
  {
    name: "gives a paused attempt its grace, and kills one that has none",
    guest: ["keeper"],
    async run(rig) {
      const stops = {
        cancel: (id: AttemptId) => rig.worker.stop(id),
        shutdown: (id: AttemptId) => process.kill(rig.claimNow(id)!.keeper.pid, "SIGTERM"),
        kill: (id: AttemptId) => rig.worker.stop(id, 0),
      };
      for (const [name, stop] of Object.entries(stops)) {
        const script = `trap 'echo tidied; exit' TERM; ${WAITER} --ready ${name}`;
        const id = rig.start(script, { graceMs: HOUR_MS });
        await rig.appears(name);
        await pauseNow(rig, id);
        stop(id);
        assert.equal((await rig.ended(id)).pauses!.isPaused, false);
        assert.equal(rig.output(id), name === "kill" ? "" : "tidied\n");
      }
    },
  },
  {
    name: "keeps a user's signals until the pause is over",
    async run(rig) {
      const id = rig.start(`trap 'echo told' USR1; ${WAITER} --ready ready`);
      await rig.appears("ready");
      const { child } = await rig.claim(id);
      const { resume } = await pauseNow(rig, id);
      for (const signal of ["SIGUSR1", "SIGSTOP"] as const) {
        rig.worker.signal(id, { signal, to: "command" });
      }
      resume();
      await holdIs(rig, id, "free");
      await until("the user's stop has come", () => isStopped(child!));
      rig.worker.signal(id, { signal: "SIGCONT", to: "command" });
      rig.write("go");
      assertExited(await rig.ended(id), 0);
      assert.equal(rig.output(id), "told\n");
    },
  },
  {
    name: "ends a pause as its worker closes, passes one on from a dead worker, and lets it lapse",
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start(WITH_ESCAPEE);
      const escapee = await rig.process("escapee");
      await pauseNow(rig, id);
      await rig.close();
      await holdIs(rig, id, "free");

      (await rig.open()).adopt();
      assert.equal(isPaused(controls(rig, id).attempt), false);
      await pauseNow(rig, id);
      await closeAsIfKilled(rig, id);
      (await rig.open()).adopt();
      const adopted = pausesOf(controls(rig, id).attempt)!;
      assert.deepEqual([adopted.isPaused, adopted.count, adopted.latest.length], [true, 2, 2]);
      await until("it stands still", () => isStill(rig, escapee));

      await closeAsIfKilled(rig, id);
      const shortLease = { number: 2, leaseMs: 20, pids: [] };
      deliverPauseOrder(rig.claimPath(id), await rig.claim(id), shortLease);
      await holdIs(rig, id, "free");
      (await rig.open()).adopt();
      const lapsed = pausesOf(controls(rig, id).attempt)!;
      assert.equal(lapsed.isPaused, false);
      rig.write("go");
      assert.deepEqual((await rig.ended(id)).pauses, lapsed);
    },
  },
  {
    name: "freezes on an order that came before the start, and keeps that up with no worker",
    guest: ["keeper", "node"],
    async run(rig) {
      const launch = rig.launch(`exec ${WAITER}`);
      const { id } = launch;
      rig.worker.setFrozen(id, true);
      rig.worker.start(launch);
      await until("a sample confirms it", () => rig.sampleOf(id)?.freeze === "held");
      const { child, pauseOrder } = await rig.claim(id);
      assert.equal(rig.sampleOf(id)!.pid, child!.pid);
      assert.ok(pauseOrder!.leaseMs > 24 * 365 * HOUR_MS);
      await rig.close();
      rig.write("go");

      (await rig.open()).adopt();
      await rig.usesLater(id, 0);
      await until("it stands still", () => isStill(rig, child!));
      rig.worker.setFrozen(id, false);
      const report = await rig.ended(id);
      assertExited(report, 0);
      assert.deepEqual([report.pauses!.count, report.pauses!.latest[0]!.byHand], [1, true]);
    },
  },
  {
    name: "leaves nothing paused if both the worker and the keeper die",
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start(WITH_ESCAPEE);
      const tree = [await rig.process("main"), await rig.process("escapee")];
      await rig.usesLater(id, 0);
      await pauseNow(rig, id);
      await until("the tree stands still", () => tree.every((it) => isStill(rig, it)));
      await closeAsIfKilled(rig, id);
      const { keeper } = await rig.claim(id);
      process.kill(keeper.pid, "SIGKILL");
      await until("its keeper has gone", () => !isRunning(keeper));
      (await rig.open()).adopt();
      const { ending, pauses } = await rig.ended(id);
      assert.deepEqual([ending.kind, pauses?.isPaused], ["lost", false]);
      assert.deepEqual(tree.filter(isRunning), []);
    },
  },
  {
    name: "asks no pause of a keeper whose claim has no place for one",
    when: (mode) => mode.limits === "watchdog" && mode.launcher === "keeper",
    async run(rig) {
      const id = rig.start(WAITER);
      truncateSync(rig.claimPath(id), (await rig.claim(id)).pauseOrderOffset! - HOLD_BYTES);
      assert.equal(controls(rig, id).pause(), false);
      rig.write("go");
      assertExited(await rig.ended(id), 0);
    },
  },
];

/** The worker goes without ending the attempt's pause. */
async function closeAsIfKilled(rig: Rig, id: AttemptId) {
  rig.worker["monitor"].pauser.drop(controls(rig, id).attempt);
  await rig.close();
}
