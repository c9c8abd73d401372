import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { isRunning } from "../../src/system/process-identity.js";
import { chooseKeeper } from "../../src/runner/keepers/program.js";
import { encodeRequest } from "../../src/runner/keepers/protocol.js";
import { requestOf, termsOf } from "../../src/runner/prepare.js";
import { newAttempt } from "../../src/runner/running-attempt.js";
import { hogPath } from "../support/hog.js";
import { needRoot } from "../support/needs.js";
import { needCgroup1 } from "./modes.js";
import { PackageCopy } from "./package-copy.js";
import { Rig, type Mode } from "./rig.js";

let copy: PackageCopy;
beforeAll(async () => void (copy = await PackageCopy.make()));
afterAll(() => copy.remove());

function makeRig(mode: Mode) {
  const rig = new Rig(mode, hogPath());
  onTestFinished(() => rig.dispose());
  return rig;
}

describe.each(["keeper", "node"] as const)("with the %s launcher", (launcher) => {
  for (const limits of ["watchdog", "cgroup1"] as const) {
    const available = limits === "watchdog" || needCgroup1();
    test.runIf(available)(`an attempt outlives kill -9 of its ${limits} worker`, async () => {
      const rig = makeRig({ limits, launcher });
      const launch = rig.launch("hog 0 60000 --until go; echo survived; exit 9");
      const [node, ...args] = [...copy.standalone, "serve", rig.home, limits, launcher];
      const server = spawn(node!, args, { stdio: ["pipe", "inherit", "inherit"] });
      server.stdin.end(JSON.stringify(launch));
      const { keeper, terms } = await rig.claim(launch.id);
      server.kill("SIGKILL");
      await once(server, "exit");
      rig.write("go");
      await expect.poll(() => isRunning(keeper)).toBe(false);
      if (terms.cgroup !== null) expect(existsSync(dirname(terms.cgroup.path))).toBe(false);

      (await rig.open()).adopt();
      expect(await rig.ended(launch.id)).toMatchObject({ ending: { kind: "exited" }, exitCode: 9 });
      expect(rig.output(launch.id)).toBe("survived\n");
    });
  }

  test("a keeper whose worker has hung up starts nothing", async () => {
    const rig = makeRig({ limits: "watchdog", launcher });
    const launch = rig.launch("touch ran");
    const attempt = newAttempt(
      launch.id,
      rig.claimPath(launch.id),
      termsOf(launch, {}, "watchdog", null),
    );
    const request = requestOf(launch, attempt, { home: rig.home, logMaxBytes: MIB });
    const { path, args } = await chooseKeeper(rig.home, launcher);
    // The keeper begins only when the request and the hang-up are both waiting for it.
    const latch = 'until test -e go; do sleep 0.02; done; exec "$0" "$@"';
    const keeper = spawn("sh", ["-c", latch, path, ...args], { cwd: rig.dir });
    await once(keeper.stdin.end(encodeRequest(request, false)), "finish");
    rig.write("go");
    expect(await once(keeper, "exit")).toEqual([0, null]);
    expect([rig.path("ran"), attempt.claimPath].filter(existsSync)).toEqual([]);
  });

  test("a descriptor that a keeper inherits does not reach the command", async () => {
    const rig = makeRig({ limits: "watchdog", launcher });
    const launch = rig.launch("ls /proc/$$/fd; true");
    const serve = [...copy.standalone, "serve", rig.home, "watchdog", launcher];
    const server = spawn("bash", ["-c", 'exec 200< /dev/null "$@"', "bash", ...serve]);
    onTestFinished(() => void server.kill("SIGKILL"));
    server.stdin.end(JSON.stringify(launch));
    await expect.poll(() => rig.output(launch.id)).toBe("0\n1\n2\n");
  });

  test.runIf(needRoot("mount a small disk"))(
    "a full disk loses output, and no result",
    async () => {
      const rig = new Rig({ limits: "watchdog", launcher }, hogPath());
      rig.home = join(copy.root, `disk-${launcher}`);
      mkdirSync(rig.home);
      execFileSync("mount", ["-t", "tmpfs", "-o", "size=4m", "tmpfs", rig.home]);
      onTestFinished(() => rig.dispose().finally(() => execFileSync("umount", ["-l", rig.home])));
      const worker = await rig.open();
      const writer = rig.start("hog 0 60000 --until go; head -c 1M /dev/zero; exit 4");
      const sleeper = rig.start(["sleep", "120"]);
      await Promise.all([rig.claim(writer), rig.claim(sleeper)]);
      const filler = join(rig.home, "filler");
      expect(() => writeFileSync(filler, Buffer.alloc(8 * MIB))).toThrow(/ENOSPC/);

      rig.write("go");
      const expected = { exitCode: 4, stdoutBytes: MIB, outputLost: true };
      expect(await rig.ended(writer)).toMatchObject(expected);
      expect((await rig.claim(writer)).result).toMatchObject(expected);
      await expect.poll(() => rig.rooms.at(-1)?.pause).toEqual({ kind: "disk_full", freeBytes: 0 });

      const [waiting, cancelled] = [rig.start("touch ran"), rig.start("touch ran")];
      for (const id of [sleeper, cancelled]) worker.stop(id);
      for (const id of [sleeper, cancelled])
        expect((await rig.ended(id)).ending.kind).toBe("stopped");
      expect(existsSync(rig.path("ran"))).toBe(false);
      rmSync(filler);
      expect((await rig.ended(waiting)).exitCode).toBe(0);
      await expect.poll(() => worker.refreshRoom().pause).toBeNull();
    },
  );
});

test("the C keeper refuses a malformed request, and starts nothing", async () => {
  const { path, args } = await chooseKeeper(copy.root, "keeper");
  for (const input of ["nonsense\0", "colour=red\0", "umask=-1\0", "arg=true\0\0"]) {
    const result = spawnSync(path, args, { input, encoding: "utf8" });
    expect([result.status, result.stdout]).toEqual([125, ""]);
    expect(result.stderr).toMatch(/request\n$/);
  }
});
