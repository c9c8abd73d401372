import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { KILLED_WAIT_MS } from "../../src/worker/attempts.js";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { Fleet, history, kill } from "../support/fleet.js";

const LEASE_MS = 3000;
const SHORT_LEASE = ["--lease", `${LEASE_MS / 1000}s`];

/** Submits text that first prints its pid, and resolves once that process runs. */
async function started(fleet: Fleet, text: string, options = {}) {
  const id = await fleet.submit(`echo $$ $PWD; ${text}`, options);
  await expect.poll(() => fleet.stdout(id).catch(() => "")).toContain("\n");
  const [pid, folder] = (await fleet.stdout(id)).trim().split(" ");
  return { id, folder, shell: identify(Number(pid))! };
}

describe("a worker that is killed", () => {
  it("adopts its attempts when it is back within its lease", async () => {
    const fleet = await Fleet.start();
    const worker = await fleet.join("a", ["--cpus", "4"]);
    const [early, late] = [fleet.latch("early"), fleet.latch("late")];
    const ends = await started(fleet, `${early.wait}; echo bye; exit 3`, { in_scratch: true });
    const goesOn = await started(fleet, late.wait);
    const cancelled = await started(fleet, late.wait);
    const signalled = await started(fleet, late.wait);

    await kill(worker);
    early.open();
    await expect.poll(() => isRunning(ends.shell)).toBe(false);
    await fleet.client.cancel({ runs: [cancelled.id] });
    await fleet.join("a", ["--cpus", "4"], { SNUG_TOKEN: await fleet.newToken() });

    expect((await fleet.ended(ends.id)).exit_code).toBe(3);
    expect(await fleet.stdout(ends.id)).toMatch(/^\d+ \S+\nbye\n$/);
    expect(existsSync(ends.folder)).toBe(false);
    expect(history(await fleet.ended(cancelled.id))).toEqual(["a:cancelled"]);
    await fleet.client.call("POST /v1/signal", {
      runs: [signalled.id],
      signal: "SIGUSR1",
      to: "all",
    });
    expect((await fleet.ended(signalled.id)).attempts).toMatchObject([{ signal: "SIGUSR1" }]);
    late.open();
    expect(history(await fleet.ended(goesOn.id))).toEqual(["a:succeeded"]);
  });

  it("starts what it was assigned and never claimed", async () => {
    const fleet = await Fleet.start();
    const worker = await fleet.join("a");
    worker.child.kill("SIGSTOP");
    const id = await fleet.submit("echo once", { rerun: false });
    await expect.poll(async () => (await fleet.client.run(id)).state).toBe("running");
    await kill(worker);
    await fleet.join("a");
    expect(history(await fleet.ended(id))).toEqual(["a:succeeded"]);
    expect(await fleet.stdout(id)).toBe("once\n");
  });

  it("loses its attempts after its lease, though the server restarted too", async () => {
    const fleet = await Fleet.start(...SHORT_LEASE);
    const worker = await fleet.join("a", ["--cpus", "3"]);
    const { wait } = fleet.latch();
    const again = await started(fleet, `[ $SNUG_ATTEMPT = 2 ] || ${wait}`);
    const once = await started(fleet, wait, { rerun: false });
    const piped = await fleet.submit(`echo sent; ${wait}`, {}, { output: "piped" });
    await expect.poll(() => fleet.stdout(piped).catch(() => "")).toBe("sent\n");
    await kill(worker);
    await fleet.killServer();
    await fleet.startServer();

    expect((await fleet.ended(once.id)).message).toMatch(/a was not heard from.*--no-rerun/);
    expect((await fleet.ended(piped)).message).toContain("its output had already been sent");
    await fleet.join("b");
    expect(history(await fleet.ended(again.id))).toEqual(["a:lost", "b:succeeded"]);
    await fleet.join("a");
    await expect.poll(() => [again.shell, once.shell].filter(isRunning)).toEqual([]);
  });
});

it("a killed command has failed only once its worker has outlived it for a while", async () => {
  const fleet = await Fleet.start();
  await fleet.join("a");
  const { id, shell } = await started(fleet, fleet.latch().wait);
  const killedAtMs = performance.now();
  process.kill(shell.pid, "SIGTERM");
  expect(await fleet.ended(id)).toMatchObject({ state: "failed", exit_code: 143 });
  expect(performance.now() - killedAtMs).toBeGreaterThan(KILLED_WAIT_MS * 0.9);
});

describe("a pause longer than the lease", () => {
  it("of a worker costs it its attempts: late results are refused, copies stopped", async () => {
    const fleet = await Fleet.start(...SHORT_LEASE);
    const worker = await fleet.join("a", ["--cpus", "3"]);
    const [early, never] = [fleet.latch("early"), fleet.latch("never")];
    const late = await started(fleet, early.wait, { rerun: false });
    const copy = await started(fleet, `[ $SNUG_ATTEMPT = 2 ] || ${never.wait}`);
    const cancelled = await started(fleet, never.wait);

    worker.child.kill("SIGSTOP");
    early.open();
    await fleet.client.cancel({ runs: [cancelled.id] });
    expect((await fleet.ended(cancelled.id)).state).toBe("cancelled");
    expect((await fleet.worker("a")).state).toBe("away");
    expect((await fleet.home.snug(["server", "status"])).stdout).toMatch(/^worker +a, away$/m);
    worker.child.kill("SIGCONT");

    expect(history(await fleet.ended(copy.id))).toEqual(["a:lost", "a:succeeded"]);
    await expect.poll(() => fleet.filesOf("a")).toEqual([]);
    expect([copy.shell, cancelled.shell].filter(isRunning)).toEqual([]);
    expect(history(await fleet.client.run(late.id))).toEqual(["a:lost"]);
  });

  it("of the server costs nothing", async () => {
    const fleet = await Fleet.start(...SHORT_LEASE);
    await fleet.join("a");
    const latch = fleet.latch();
    const { id } = await started(fleet, latch.wait);
    const { pid } = await fleet.client.status();
    process.kill(pid, "SIGSTOP");
    await sleep(LEASE_MS * 1.2).finally(() => process.kill(pid, "SIGCONT"));
    latch.open();
    expect(history(await fleet.ended(id))).toEqual(["a:succeeded"]);
  });
});

describe("under load", () => {
  it("every acknowledged run runs once, through kills of the server and a worker", async () => {
    const fleet = await Fleet.start();
    const workers = await Promise.all([fleet.join("a"), fleet.join("b")]);
    const commands = Array(80).fill({ argv: ["sh", "-c", "echo $SNUG_RUN | tee -a ran"] });
    const ranPath = fleet.home.write("ran", "");
    const ran = () => readFileSync(ranPath, "utf8").split("\n").filter(Boolean).map(Number);

    for (let round = 0; round < 3; round += 1) {
      await fleet.submit("", {}, { commands });
      await expect.poll(() => ran().length).toBeGreaterThan(round * commands.length + 10);
      if (round === 1) {
        await kill(workers[0]);
        await fleet.join("a");
      } else {
        await fleet.killServer();
        await fleet.startServer();
      }
    }

    const ids = Array.from({ length: 3 * commands.length }, (_, index) => index + 1);
    await fleet.home.ok(["wait", ...ids.map(String)]);
    expect(ran().sort((a, b) => a - b)).toEqual(ids);
    const runs = await fleet.client.runs({ limit: ids.length });
    expect(runs.map(({ attempts }) => attempts.length)).toEqual(ids.map(() => 1));
    for (const id of ids) expect(await fleet.stdout(id)).toBe(`${id}\n`);
    await expect.poll(() => [...fleet.filesOf("a"), ...fleet.filesOf("b")]).toEqual([]);
  });
});
