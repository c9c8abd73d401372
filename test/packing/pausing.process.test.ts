/** Runs that cannot both peak, on real servers and workers. */
import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { killServer, linesOf, outcomes } from "../server/support.js";
import { Fleet } from "../support/fleet.js";
import { hogPath } from "../support/hog.js";
import { HELLO, scripted, success } from "../support/scripted-worker.js";
import { endWell, GROW, isGrowerStopped, PackedHome, ROOM, standoff } from "./standoff.js";

test("a run is paused in place of a kill, and keeps others from starting", async (context) => {
  const home = await PackedHome.start(context, "--limits=watchdog");
  const runs = await standoff(home);
  const third = await home.submit("--", "true");
  await expect
    .poll(() => home.json("why", String(third)))
    .toMatchObject({
      reason: { kind: "no_room", overlap: { kind: "attempt_paused", run: runs.grower } },
      text: expect.stringContaining(`while run ${runs.grower} is paused`),
    });
  expect((await home.show(runs.grower)).state).toBe("running");

  const { pauses } = await endWell(home, runs);
  expect(pauses.latest.map((pause) => pause.for_run)).toContain(runs.holder);
  expect(outcomes(await home.ended(third))).toEqual(["succeeded"]);
});

test("a remote worker pauses too", async () => {
  const fleet = await Fleet.start();
  const { home } = fleet;
  symlinkSync(hogPath(), home.path("hog"));
  await fleet.join("far", ROOM);
  expect((await endWell(home, await standoff(home))).worker).toBe("far");
});

test("a paused run that is cancelled has its grace", async (context) => {
  const home = await PackedHome.start(context);
  const tidy = "trap 'sleep 0.3; echo tidied > note; exit' TERM";
  const { grower } = await standoff(home, ["--grace=1m"], `${tidy}; ${GROW}`);
  await home.ok(["cancel", String(grower)]);
  expect(outcomes(await home.ended(grower))).toEqual(["cancelled"]);
  expect(linesOf(home, "note")).toEqual(["tidied"]);
});

test("a server adopts the run that a killed one had paused", async (context) => {
  const home = await PackedHome.start(context, "--limits=watchdog");
  const runs = await standoff(home);
  const [{ since_start_ms }] = (await home.show(runs.grower)).attempts[0].pauses.latest;
  await killServer(home);
  await home.startServer(...ROOM, "--limits=watchdog");
  await expect.poll(async () => (await home.json("why", String(runs.grower))).pause).not.toBeNull();
  await expect.poll(() => isGrowerStopped(home)).toBe(true);
  expect((await endWell(home, runs)).pauses.latest[0]).toMatchObject({ since_start_ms });
});

test("why says that a job's first runs have yet to show what they use", async () => {
  const fleet = await Fleet.start();
  const { home } = fleet;
  const capacity = { cpus: 64, memoryMib: 8192 };
  const { session, next } = await scripted(fleet, {
    room: { ...HELLO.room, capacity, canPause: true },
  });
  // Real commands settle as soon as a busy machine holds them up, so the test gives the samples.
  const sample = (run: number, isUnsettled?: true) => ({
    id: { run, number: 1 },
    memoryBytes: 1024 * MIB,
    isUnsettled,
  });
  for (const run of [1, 2]) {
    await home.submit("--job=new", "--", "true");
    await next();
    await session.report({ ended: [], samples: [sample(run, true)] });
  }
  const third = await home.submit("--job=new", "--", "true");
  expect(await home.json("why", String(third))).toMatchObject({
    reason: { kind: "first_runs", running: 2, unsettled: 2, most_mib: 1024 },
    text: expect.stringContaining("its runs start a few at a time"),
  });

  await session.report({ ended: [], samples: [sample(1), sample(2)] });
  await home.until(third, "running");
  await session.report({ ended: [1, 2, third].map((run) => success(run, 0, 0)), samples: [] });
});
