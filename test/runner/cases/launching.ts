import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { AttemptReport } from "../../../src/core/scheduler/attempt.js";
import { assertExited, type Case } from "../rig.js";

function assertNotStarted(report: AttemptReport, exitCode: number, message: RegExp) {
  assert.ok(report.ending.kind === "not_started", report.ending.kind);
  assert.match(report.ending.message, message);
  assert.equal(report.exitCode, exitCode);
  assert.equal(report.usage.peakMemoryBytes, null);
}

export const launching: Case[] = [
  {
    name: "passes arguments untouched",
    guest: ["keeper", "node"],
    async run(rig) {
      const args = ["a b", "", "$HOME", "*", "it's", "é=\n😀"];
      const report = await rig.run(["printf", "[%s]", ...args]);
      assertExited(report, 0);
      assert.equal(rig.output(report.id), args.map((it) => `[${it}]`).join(""));
      assert.equal(report.usage.measuredBy, rig.mode.limits);
      assert.equal(rig.worker.launcher, rig.mode.launcher);
    },
  },
  {
    name: "gives each attempt exactly its own environment, though keepers are reused",
    async run(rig) {
      const variables = async (env: Record<string, string>, attemptEnv: Record<string, string>) => {
        const { id } = await rig.run(["/usr/bin/env"], { env, attemptEnv });
        return rig.output(id).split("\n").filter(Boolean).sort();
      };
      const shared = Object.freeze({ A: "1", AB: "x=y", "f%%": "()" });
      assert.deepEqual(await variables(shared, { A: "2" }), ["A=2", "AB=x=y", "f%%=()"]);
      assert.deepEqual(await variables(shared, {}), ["A=1", "AB=x=y", "f%%=()"]);
      assert.deepEqual(await variables({}, { C: "" }), ["C="]);
      const claims = await Promise.all(rig.reports.map(({ id }) => rig.claim(id)));
      assert.equal(new Set(claims.map((claim) => claim.keeper.pid)).size, 1);
    },
  },
  {
    name: "uses the launch's PATH, umask, directory and input",
    async run(rig) {
      rig.write("first/tool", "not executable");
      rig.write("second/tool", "umask; pwd; /bin/cat", 0o755);
      rig.write("input", "from the file");
      const env = { PATH: `/missing:${rig.path("first")}:second` };
      const report = await rig.run(["tool"], { env, umask: 0o027, stdinPath: rig.path("input") });
      assert.equal(rig.output(report.id), `0027\n${rig.dir}\nfrom the file`);
    },
  },
  {
    name: "starts a command with default signals, no input and no stray descriptors",
    async run(rig) {
      const signals = await rig.run(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
      assert.match(rig.output(signals.id), /^SigBlk:\t0+\nSigIgn:\t0+\n$/);
      const descriptors = await rig.run("cat; ls /proc/$$/fd; true");
      assert.equal(rig.output(descriptors.id), "0\n1\n2\n");
    },
  },
  {
    name: "reports exit codes and signals, and survives a command that signals its group",
    async run(rig) {
      assertExited(await rig.run("exit 3"), 3);
      const killed = await rig.run("kill -TERM 0; sleep 60");
      assert.deepEqual([killed.ending.kind, killed.exitCode, killed.signal], ["exited", null, 15]);
    },
  },
  {
    name: "names a missing directory or input file",
    async run(rig) {
      const cwd = rig.path("deleted");
      assertNotStarted(await rig.run(["true"], { cwd }), 125, /directory .*\/deleted: no such/);
      const stdinPath = rig.path("gone.txt");
      assertNotStarted(await rig.run(["cat"], { stdinPath }), 125, /input file .*\/gone.txt/);
    },
  },
  {
    name: "gives 127 and 126 as a shell does",
    async run(rig) {
      rig.write("plain", "true");
      rig.write("orphan", "#!/no/such/interpreter\n", 0o755);
      assertNotStarted(await rig.run(["no-such"]), 127, /^no-such: command not found$/);
      assertNotStarted(await rig.run([""]), 127, /command not found/);
      assertNotStarted(await rig.run(["./no-such"]), 127, /^\.\/no-such: no such file/);
      assertNotStarted(await rig.run(["./plain"]), 126, /permission denied/);
      assertNotStarted(await rig.run(["plain"], { env: { PATH: rig.dir } }), 126, /permission/);
      assertNotStarted(await rig.run([rig.dir]), 126, /permission denied/);
      assertNotStarted(await rig.run(["./orphan"]), 126, /interpreter was not found/);
      assertExited(await rig.run("exit 127"), 127);
    },
  },
  {
    name: "explains an argument that the system cannot take",
    async run(rig) {
      assertNotStarted(await rig.run(["true", "x".repeat(200_000)]), 126, /too long.*128 KB/);
      assertNotStarted(await rig.run(["true", "a\0b"]), 125, /zero byte/);
      assertNotStarted(await rig.run([]), 125, /empty/);
      assertExited(await rig.run(["true", ...Array(10).fill("é".repeat(50_000))]), 0);
    },
  },
  {
    name: "runs many attempts once each, and makes no log for a silent one",
    guest: ["keeper"],
    async run(rig) {
      const slots = [0, 1, 2].map(async (slot) => {
        for (let index = 0; index < 8; index += 1) {
          const report = await rig.run(`echo ${slot}.${index} >> ran`);
          assertExited(report, 0);
          rig.worker.forget(report.id);
          assert.ok(!existsSync(rig.claimPath(report.id)));
        }
      });
      await Promise.all(slots);
      const lines = readFileSync(rig.path("ran"), "utf8").trim().split("\n");
      assert.deepEqual([lines.length, new Set(lines).size, rig.reports.length], [24, 24, 24]);
      assert.ok(!existsSync(join(rig.home, "logs")));
    },
  },
];
