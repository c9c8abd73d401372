import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isRunning } from "../../../src/system/process-identity.js";
import type { Launch } from "../../../src/runner/launch.js";
import { assertExited, until, type Case, type Mode, type Rig } from "../rig.js";

const hasStreaks = (mode: Mode) => mode.launcher === "keeper";

/** Each command adds its id to the file `ran`, and then does as its script says. */
async function startStreak(rig: Rig, scripts: string[], changes: Partial<Launch> = {}) {
  if (!rig.worker.takesFollowers) await rig.run(["true"]);
  const launches = scripts.map((script) => rig.launch(script, changes));
  for (const { id, argv } of launches) argv[2] = `echo ${id.run} >>ran; ${argv[2]}`;
  rig.worker.start(launches[0]!, launches.slice(1));
  return launches.map(({ id }) => id);
}

function ran(rig: Rig) {
  const text = existsSync(rig.path("ran")) ? readFileSync(rig.path("ran"), "utf8") : "";
  return text.split("\n").filter(Boolean).map(Number);
}

const isSettled = (rig: Rig) => (id: Launch["id"]) =>
  rig.returned.includes(id.run) || rig.reportOf(id) !== undefined;

export const streaks: Case[] = [
  {
    name: "runs each follower once and in order, or returns it unrun, whenever it is recalled",
    when: hasStreaks,
    guest: ["keeper"],
    async run(rig) {
      const expected = [];
      for (const recallAfterMs of [0, 1, 2, 3, 5, 8, null, null]) {
        const scripts = Array.from({ length: 12 }, (_, at) => `echo ${at}; exit ${at % 3}`);
        const ids = await startStreak(rig, scripts);
        const followers = ids.slice(1).map(({ run }) => run);
        const isKnown = (run: number) => rig.began.includes(run) !== rig.returned.includes(run);
        if (recallAfterMs !== null) {
          if (recallAfterMs > 0) await sleep(recallAfterMs);
          rig.worker.recall();
          assert.ok(followers.every(isKnown));
          const unended = ids.filter((id) => !isSettled(rig)(id));
          assert.ok(unended.length <= 1, "several attempts have one room");
        }
        await until("the streak is over", () => ids.every(isSettled(rig)));
        assert.ok(followers.every(isKnown));
        for (const [at, id] of ids.entries()) {
          if (rig.returned.includes(id.run)) continue;
          expected.push(id.run);
          assertExited(rig.reportOf(id)!, at % 3);
          assert.equal(rig.output(id), `${at}\n`);
        }
        await until("its keeper is idle", () => rig.worker.takesFollowers);
      }
      assert.deepEqual(ran(rig), expected);
    },
  },
  {
    name: "returns the followers of a slow attempt, which is then sampled and stopped like any other",
    when: hasStreaks,
    async run(rig) {
      const [slow, ...rest] = await startStreak(rig, ["exec hog 30 60000", "", ""]);
      await rig.uses(slow!, 29);
      assert.deepEqual(rig.returned, [rest[0]!.run, rest[1]!.run]);
      rig.worker.stop(slow!, 0);
      assert.equal((await rig.ended(slow!)).ending.kind, "stopped");
      assert.deepEqual([ran(rig), rig.began], [[slow!.run], []]);
    },
  },
  {
    name: "returns the followers of a command that cannot start, or is killed",
    when: hasStreaks,
    async run(rig) {
      const lost = await startStreak(rig, ["", ""], { cwd: rig.path("missing") });
      assert.equal((await rig.ended(lost[0]!)).ending.kind, "not_started");
      const killed = await startStreak(rig, ["kill -SEGV $$", ""]);
      assert.equal((await rig.ended(killed[0]!)).signal, 11);
      assert.deepEqual(rig.returned, [lost[1]!.run, killed[1]!.run]);
      assert.deepEqual(ran(rig), [killed[0]!.run]);
    },
  },
  {
    name: "keeps the results of a streak whose keeper dies",
    when: hasStreaks,
    async run(rig) {
      const ids = await startStreak(rig, ["exit 3", "kill -KILL $PPID", ""]);
      await until("the streak is over", () => ids.every(isSettled(rig)));
      assertExited(rig.reportOf(ids[0]!)!, 3);
      // On a busy machine the first may have been slow.
      const second = rig.reportOf(ids[1]!)?.ending.kind ?? "returned";
      assert.equal(second, ran(rig).length === 2 ? "lost" : "returned");
      assert.ok(rig.returned.includes(ids[2]!.run));
    },
  },
  {
    name: "begins no follower once its worker has closed",
    when: hasStreaks,
    async run(rig) {
      const ids = await startStreak(rig, ["hog 0 60000 --until go", "", ""]);
      await rig.close();
      const { keeper } = await rig.claim(ids[0]!);
      rig.write("go");
      await until("its keeper has gone", () => !isRunning(keeper));
      assert.deepEqual(ran(rig), [ids[0]!.run]);
    },
  },
];
