import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { AttemptId } from "../../../src/core/scheduler/attempt.js";
import { identify, isRunning } from "../../../src/system/process-identity.js";
import { CLAIM_OFFSETS, type ClaimHeader } from "../../../src/runner/keepers/claim.js";
import { assertExited, assertPeak, hasCgroups, until, type Case, type Rig } from "../rig.js";

/** Closes the worker, and returns the keeper that goes on without it. */
async function abandon(rig: Rig, id: AttemptId) {
  const { keeper } = await rig.claim(id);
  await rig.close();
  return keeper;
}

/** Writes a claim that has a header alone, as a keeper that vanished would leave it. */
function writeClaim(rig: Rig, id: AttemptId, header: ClaimHeader) {
  const { keeper, startedAt, terms } = header;
  const blanks = "\n\n\n".padStart(CLAIM_OFFSETS.header);
  writeFileSync(rig.claimPath(id), `${blanks}${JSON.stringify({ keeper, startedAt, terms })}\n`);
}

export const surviving: Case[] = [
  {
    name: "adopts a running attempt, and one that ended meanwhile with its true status",
    guest: ["keeper"],
    async run(rig) {
      const running = rig.start("hog 30 60000 --until later; echo late", { note: 'a "note"\n' });
      const ending = rig.start("hog 0 60000 --until go; hog 90; exit 7");
      const keeper = await abandon(rig, ending);
      rig.write("go");
      await until("its keeper has gone", () => !isRunning(keeper));

      const adopted = (await rig.open()).adopt().sort((a, b) => a.id.run - b.id.run);
      const described = adopted.map(({ id, note }) => [id, note]);
      assert.deepEqual(described, [
        [running, 'a "note"\n'],
        [ending, ""],
      ]);
      assert.deepEqual(rig.reports, []);
      const ended = await rig.ended(ending);
      assertExited(ended, 7);
      assert.equal(ended.startedAt, adopted[1]!.startedAt);
      if (rig.mode.launcher === "keeper") assertPeak(ended, 88, 100);

      await rig.uses(running, 29);
      rig.write("later");
      const report = await rig.ended(running);
      assertExited(report, 0);
      assert.deepEqual([report.usage.doubt, rig.output(running)], ["gap", "late\n"]);
    },
  },
  {
    name: "stops and limits adopted attempts",
    guest: ["keeper"],
    async run(rig) {
      const sleeper = rig.start(["sleep", "120"]);
      const hog = rig.start("hog 200 60000 --after go", { limitMib: 80, mayGrow: false });
      (await rig.open()).adopt();
      rig.worker.stop(sleeper);
      rig.write("go");
      assert.equal((await rig.ended(sleeper)).ending.kind, "stopped");
      assert.deepEqual((await rig.ended(hog)).ending, { kind: "out_of_memory", cause: "limit" });
    },
  },
  {
    name: "still reports a memory kill as one after a restart",
    async run(rig) {
      const before = await rig.run("hog 200 60000", { limitMib: 80, mayGrow: false });
      rig.reports.length = 0;
      (await rig.open()).adopt();
      const after = await rig.ended(before.id);
      assert.deepEqual(after.ending, { kind: "out_of_memory", cause: "limit" });
      assertPeak(after, 79, 210);
    },
  },
  {
    name: "enforces the deadline with no worker, and then leaves no cgroup",
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start(["sleep", "120"], { timeoutMs: 500 });
      const { cgroup } = (await rig.claim(id)).terms;
      const keeper = await abandon(rig, id);
      await until("its keeper has gone", () => !isRunning(keeper));
      if (hasCgroups(rig.mode)) assert.ok(!existsSync(dirname(cgroup!.path)));
      (await rig.open()).adopt();
      assert.equal((await rig.ended(id)).ending.kind, "timed_out");
    },
  },
  {
    name: "never runs an id twice, whoever repeats its start",
    async run(rig) {
      const launch = rig.launch("echo once >> ran; hog 0 60000 --until go; exit 5");
      rig.worker.start(launch);
      rig.worker.start(launch);
      (await rig.open()).start(launch);
      await rig.uses(launch.id, 0);
      rig.write("go");
      assertExited(await rig.ended(launch.id), 5);
      rig.worker.start(launch);
      (await rig.open()).start(launch);
      await until("the third worker has reported", () => rig.reports.length === 2);
      assertExited(rig.reports[1]!, 5);
      assert.equal(readFileSync(rig.path("ran"), "utf8"), "once\n");
    },
  },
  ...["while the worker watches", "while there is no worker"].map((moment): Case => ({
    name: `kills the tree and reports it lost if its keeper dies ${moment}`,
    guest: ["keeper"],
    async run(rig) {
      const id = rig.start(
        `echo said; echo $$ > main; setsid sh -c 'echo $$ > escapee; exec sleep 120' & wait`,
      );
      const processes = [await rig.process("main"), await rig.process("escapee")];
      await until("its output is kept", () => rig.output(id));
      const unwatched = moment.includes("no worker");
      const keeper = unwatched ? await abandon(rig, id) : (await rig.claim(id)).keeper;
      process.kill(keeper.pid, "SIGKILL");
      if (unwatched) (await rig.open()).adopt();
      const report = await rig.ended(id);
      assert.deepEqual(report.ending, { kind: "lost", message: "its keeper died" });
      assert.deepEqual([report.exitCode, report.stdoutBytes], [null, 5]);
      assert.deepEqual(processes.filter(isRunning), []);
    },
  })),
  {
    name: "reports an attempt as lost, not cancelled, when a shutdown terminates its keeper",
    async run(rig) {
      const id = rig.start(["sleep", "120"]);
      process.kill((await rig.claim(id)).keeper.pid, "SIGTERM");
      assert.equal((await rig.ended(id)).ending.kind, "lost");
    },
  },
  {
    name: "reports it as lost also when the shutdown ends its command before the keeper can act",
    async run(rig) {
      const id = rig.start(["sleep", "120"]);
      const { keeper, child } = await rig.claim(id);
      process.kill(keeper.pid, "SIGSTOP");
      process.kill(keeper.pid, "SIGTERM");
      process.kill(child!.pid, "SIGTERM");
      await until("the command has died", () => !isRunning(child!));
      process.kill(keeper.pid, "SIGCONT");
      assert.equal((await rig.ended(id)).ending.kind, "lost");
    },
  },
  ...(["SIGTERM", "SIGHUP", "SIGKILL"] as const).map((signal) => ({
    name: `reports it as lost when a shutdown reaches the keeper after its ${signal} has worked`,
    async run(rig: Rig) {
      const id = rig.start(["sleep", "120"]);
      shutDownCommandFirst(await rig.claim(id), signal);
      assert.equal((await rig.ended(id)).ending.kind, "lost");
    },
  })),
  {
    name: "reports it as lost when the command answers a shutdown with a status of its own",
    when: (mode) => mode.limits === "watchdog",
    async run(rig) {
      // After five seconds of running, any failure gets the keeper's whole wait.
      const id = rig.start(
        `trap 'exit 3' TERM; sleep 5; touch ready; while :; do sleep 0.02; done`,
      );
      await rig.appears("ready");
      shutDownCommandFirst(await rig.claim(id), "SIGTERM");
      assert.equal((await rig.ended(id)).ending.kind, "lost");
    },
  },
  {
    name: "leaves its own status to a command that is terminated alone",
    async run(rig) {
      const id = rig.start(["sleep", "120"]);
      process.kill((await rig.claim(id)).child!.pid, "SIGTERM");
      const report = await rig.ended(id);
      assert.deepEqual([report.ending.kind, report.signal], ["exited", 15]);
    },
  },
  {
    name: "replaces a keeper that died while idle",
    async run(rig) {
      const { keeper } = await rig.claim((await rig.run(["true"])).id);
      process.kill(keeper.pid, "SIGKILL");
      assertExited(await rig.run(["true"]), 0);
    },
  },
  {
    name: "signals no process that merely has a stored pid",
    async run(rig) {
      const model = await rig.claim((await rig.run(["true"])).id);
      const stranger = spawn("sleep", ["120"], { detached: true, stdio: "ignore" });
      try {
        const identity = identify(stranger.pid!)!;
        const [reused, rebooted, damaged] = [101, 102, 103].map((run) => ({ run, number: 1 }));
        writeClaim(rig, reused!, { ...model, keeper: { ...identity, start: "1" } });
        const terms = { ...model.terms, boot: "an earlier boot" };
        writeClaim(rig, rebooted!, { ...model, keeper: identity, terms });
        writeFileSync(rig.claimPath(damaged!), "");

        for (const { id } of (await rig.open()).adopt()) rig.worker.stop(id, 0);
        const reports = await Promise.all(
          [reused!, rebooted!, damaged!].map((id) => rig.ended(id)),
        );
        assert.deepEqual(
          reports.map(({ ending }) => ending.kind === "lost" && ending.message),
          [
            "its keeper died",
            "the machine restarted",
            "its claim is damaged, as after a power cut",
          ],
        );
        for (const { id } of reports) rig.worker.forget(id);
        assert.ok(isRunning(identity));
      } finally {
        stranger.kill();
      }
    },
  },
];

/** Signals the command, and its keeper only once that has reaped it. */
function shutDownCommandFirst({ child, keeper }: Claim, signal: NodeJS.Signals) {
  process.kill(child!.pid, signal);
  while (existsSync(`/proc/${child!.pid}`)) assert.ok(isRunning(keeper));
  process.kill(keeper.pid, "SIGTERM");
}
