/** What users see of pauses for room. A scripted worker reports them, so their figures are known. */
import { expect, it } from "vitest";
import { MIB } from "../../src/core/units.js";
import { call } from "../api/support.js";
import { Fleet } from "../support/fleet.js";
import { scripted, success } from "../support/scripted-worker.js";
import { hasTerminal, onTerminal } from "./support.js";

const pause = (durationMs: number, forRun: number | null) => ({
  sinceStartMs: 10,
  durationMs,
  usedMib: 300,
  forRun,
});

it.runIf(hasTerminal)("says why a run is paused while it is, and afterwards", async () => {
  const fleet = await Fleet.start();
  const { home } = fleet;
  const { session, next } = await scripted(fleet);
  await fleet.submit("true", { cpus: "0.5", memory: "800M" });
  await next();
  const foreground = onTerminal(home, "snug run --cpus 0.5 --memory 64M -- true");
  await next();
  const going = { count: 1, totalMs: 6000, isPaused: true, latest: [pause(6000, 1)] };
  const samples = [
    { id: { run: 1, number: 1 }, memoryBytes: 600 * MIB },
    { id: { run: 2, number: 1 }, memoryBytes: 300 * MIB, pauses: going },
  ];
  await session.report({ ended: [], samples });

  const cause =
    "paused for 6s at 300 MB, so that run 1 has room to finish; " +
    "scripted has 1 GB, and 900 MB is in use; run 1 holds 600 MB and needs 800 MB; " +
    "a run with --no-pause is never paused";
  await expect.poll(() => foreground.output.stdout).toContain(`run 2 is ${cause}`);
  expect(await fleet.client.why(2)).toMatchObject({
    state: "running",
    text: `running: ${cause}`,
    reason: null,
    pause: { duration_ms: 6000, used_memory_mib: 300, for_run: 1 },
  });
  expect(await home.ok(["ls"])).toMatch(/^ *2 +paused now for run 1 /m);
  expect(await home.ok(["show", "2"])).toContain(cause);

  const over = {
    count: 2,
    totalMs: 500,
    isPaused: false,
    latest: [pause(400, 1), pause(100, null)],
  };
  const ended = [success(1, 0, 0), { ...success(2, 0, Date.now()), pauses: over }];
  await session.report({ ended, samples: [] });
  const history =
    "paused 2 times for 500ms, so that run 1 had room to finish, and as the worker's memory was full";
  const { stdout: screen } = await foreground.done;
  expect(screen).toContain(`; also ${history}`);
  expect(screen.split(cause)).toHaveLength(2);
  const { token } = await fleet.client.createToken({ role: "read" });
  const { text: metrics } = await call(`${fleet.url}/v1/metrics`, { token });
  expect(metrics).toMatch(/_pauses_total 2\n[^]*_paused_seconds_total 0.5\n/);

  await home.stopServer();
  await fleet.startServer();
  expect(await home.ok(["show", "2"])).toContain(`attempt 1: ${history}`);
  expect(await home.ok(["ls"])).toContain("succeeded, paused 500ms for run 1");
  expect((await home.snug(["wait", "1", "2"])).stderr).toContain(
    "2 succeeded; 1 run was paused for 500ms, while memory was short",
  );
  const [plain, paused] = (await fleet.client.runs({})).map(({ attempts }) => attempts[0]);
  expect(plain.pauses).toBeNull();
  expect(paused.runtime_ms).toBe(paused.duration_ms! - 500);
});
