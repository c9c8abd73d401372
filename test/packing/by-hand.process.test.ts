/** `snug pause ID` and `snug resume ID`, on real servers and workers. */
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { appears, killServer, linesOf, outcomes, until } from "../server/support.js";
import { Fleet, kill } from "../support/fleet.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { scripted, success } from "../support/scripted-worker.js";

/** Under the watchdog a freeze is a SIGSTOP, which /proc shows. */
const WATCHDOG = "--limits=watchdog";
/** It forks nothing, so the one process says all. It also ends with the test's folder. */
const SPIN = "echo $$ > pid.$SNUG_RUN; while [ -e pid.$SNUG_RUN -a ! -e go ]; do :; done";

function isStopped(home: Home, id: number) {
  return /\) T /.test(readFileSync(`/proc/${linesOf(home, `pid.${id}`)[0]}/stat`, "utf8"));
}

async function spinning(home: Home, ...flags: string[]) {
  const id = await home.submit(...flags, "-c", SPIN);
  await appears(home, `pid.${id}`);
  return id;
}

async function attemptOf(home: Home, id: number) {
  return (await home.show(id)).attempts.at(-1);
}

test.each(["keeper", "node"])(
  "a declared run stays frozen without a server, and the time does not count (%s)",
  async (launcher) => {
    const flags = [WATCHDOG, `--launcher=${launcher}`];
    const home = await Home.withServer(...flags);
    const id = await spinning(home, "--memory=100M", "--strict", "--no-pause");
    await expect.poll(async () => (await attemptOf(home, id)).used_cpus).toBeGreaterThan(0);
    const pid = Number(linesOf(home, `pid.${id}`)[0]);
    const { memory_bytes: memoryBytes } = await attemptOf(home, id);
    expect(memoryBytes).toBeGreaterThan(0);
    expect(memoryBytes).toBeLessThan(20 * MIB);

    expect(await home.json("pause", String(id))).toEqual({ changed: 1, skipped: [] });
    await expect.poll(() => isStopped(home, id)).toBe(true);
    await home.ok(["server", "stop"]);
    expect(isStopped(home, id)).toBe(true);
    await home.startServer(...flags);
    await expect
      .poll(() => attemptOf(home, id))
      .toMatchObject({ pid, used_cpus: 0, pauses: { count: 1, is_paused: true } });
    expect(await home.json("why", String(id))).toMatchObject({
      pause: { by_hand: true },
      text: expect.stringMatching(/^running: paused by hand for .*`snug resume 1` lets it go on$/),
    });
    expect(isStopped(home, id)).toBe(true);

    home.write("go", "");
    expect(await home.json("resume", String(id))).toEqual({ changed: 1, skipped: [] });
    const run = await home.ended(id);
    const [{ pauses, duration_ms, runtime_ms, ...attempt }] = run.attempts;
    expect(run).toMatchObject({ state: "succeeded", paused_by_hand: false });
    expect(attempt).toMatchObject({ pid: null, memory_bytes: null, used_cpus: null });
    expect(pauses).toMatchObject({ count: 1, latest: [{ by_hand: true, for_run: null }] });
    expect(runtime_ms).toBe(duration_ms - pauses.total_ms);
  },
);

test("a paused batch neither runs nor starts, and leaves its CPUs to another run", async () => {
  const home = await Home.withServer(WATCHDOG);
  const waits = `echo $$ > pid.$SNUG_RUN; ${until("go")} #`;
  await home.ok(["map", "--detach", "--cpus=1", "--memory=50M", "-c", waits, ":::", ..."abcd"]);
  await Promise.all([appears(home, "pid.1"), appears(home, "pid.2")]);
  const other = await home.submit("--cpus=2", "--", "true");
  expect(await home.json("pause", "b1")).toEqual({ changed: 4, skipped: [] });
  expect((await home.ended(other)).state).toBe("succeeded");
  await killServer(home);
  await home.startServer(WATCHDOG);
  expect(await home.json("show", "3")).toMatchObject({ blocked_by: "hold", paused_by_hand: true });
  expect(existsSync(home.path("pid.3"))).toBe(false);
  expect((await home.json("pause", "1", String(other))).skipped).toEqual([
    { id: 1, why: "it is paused already" },
    { id: other, why: "it is already over (succeeded)" },
  ]);

  home.write("go", "");
  expect((await home.json("resume", "1-4")).changed).toBe(4);
  expect((await home.snug(["wait", "b1"])).stderr).toMatch(/2 runs were paused for .*, by hand/);
});

test("a frozen run is cancelled with its grace, and a retry ends its pause", async () => {
  const home = await Home.withServer();
  const tidy = "trap 'sleep 0.2; echo tidied > note; exit 1' TERM";
  await home.submit("--cpus=2", "--grace=1m", "-c", `${tidy}; touch began; ${until("go")}`);
  await home.submit("--", "true");
  await appears(home, "began");
  await home.ok(["pause", "1-2"]);
  await home.ok(["cancel", "1-2"]);
  expect(outcomes(await home.ended(1))).toEqual(["cancelled"]);
  expect(linesOf(home, "note")).toEqual(["tidied"]);
  home.write("go", "");
  await home.ok(["retry", "1-2"]);
  await home.ok(["wait", "1", "2"]);
});

test("a remote run stays frozen while its worker is gone, and hears of a resume later", async () => {
  const fleet = await Fleet.start();
  const { home } = fleet;
  const worker = await fleet.join("far", [WATCHDOG]);
  const id = await spinning(home);
  await home.ok(["pause", String(id)]);
  const pid = Number(linesOf(home, `pid.${id}`)[0]);
  expect(await attemptOf(home, id)).toMatchObject({ pid, pauses: { is_paused: true } });
  await kill(worker);
  home.write("go", "");
  await home.ok(["resume", String(id)]);
  expect(isStopped(home, id)).toBe(true);
  await fleet.join("far", [WATCHDOG]);
  expect(outcomes(await home.ended(id))).toEqual(["succeeded"]);
});

test("a run on an older worker is skipped, even where it was not named", async () => {
  const fleet = await Fleet.start();
  const { session, next } = await scripted(fleet);
  const id = await fleet.submit("true");
  await next();
  expect(await fleet.home.json("pause", "--job=test")).toEqual({
    changed: 0,
    skipped: [{ id, why: expect.stringContaining("scripted cannot freeze a run") }],
  });
  await session.report({ ended: [success(id, 0, 0)], samples: [] });
});

test.runIf(needProgram("script", "bsdutils"))("a run that would hang is skipped", async () => {
  const home = await Home.withServer(WATCHDOG);
  const id = await home.submit("--", "script", "-qec", `touch began; ${until("go")}`, "/dev/null");
  await appears(home, "began");
  expect(await home.json("pause", String(id))).toEqual({
    changed: 0,
    skipped: [{ id, why: expect.stringContaining("it runs script") }],
  });
  home.write("go", "");
  expect(outcomes(await home.ended(id))).toEqual(["succeeded"]);
});
