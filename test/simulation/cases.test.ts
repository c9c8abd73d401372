/** Narrow windows, staged so that they do not depend on any seed's luck. */
import { inWorld } from "./simulate.js";
import { expect, test } from "vitest";
import { submit } from "../../src/server/submit/submit.js";
import type { Script } from "./curves.js";
import { Machine } from "./machine.js";
import type { World } from "./world.js";

test("a worker whose hello is taken by a server that then loses power joins the next", () =>
  inWorld(0, async (world) => {
    const worker = () => world.server?.term.context.engine.state.workers.get("late");
    await startCalm(world);
    world.start(new Machine(world, "late", { cpus: 1, memoryMib: 1024 }));
    await until(world, worker);

    world.crash(world.head, { powerLoss: true });
    await until(world, () => worker()?.awaySince === null);
    expect(worker()?.awaySince).toBeNull();
  }));

test("a child is cancelled though the server dies just as its parent's end is stored", () =>
  inWorld(0, async (world) => {
    const stateOf = (id: number) => world.database.stored.runs.get(id)?.state;
    await startCalm(world);
    submitScript(world, 1000);
    await until(world, () => stateOf(1) === "running");
    submitScript(world, 30_000, { parent: { run: 1, tied: true } });
    await until(world, () => stateOf(1) === "succeeded");
    expect(stateOf(2)).toBe("running");

    world.crash(world.head);
    await until(world, () => stateOf(2) !== "running");
    expect(stateOf(2)).toBe("cancelled");
  }));

test("a batch's waiting runs are cancelled though the server dies just as it halts", () =>
  inWorld(0, async (world) => {
    const stateOf = (id: number) => world.database.stored.runs.get(id)?.state;
    await startCalm(world);
    submitScript(world, 1000, { batch: { max_failures: 1 }, options: { timeout_ms: 500 } });
    await until(world, () => stateOf(1) === "running");
    submitScript(world, 1000, { batch: { id: 1 }, after: [1] });
    await until(world, () => stateOf(1) === "failed");
    expect(stateOf(2)).toBe("waiting");

    world.crash(world.head);
    await until(world, () => stateOf(2) !== "waiting");
    expect(stateOf(2)).toBe("cancelled");
  }));

test("a declared run whose start is slow to arrive gets no attempt killed", () =>
  inWorld(0, async (world) => {
    const { clock, database, executions, head } = world;
    const hasEnded = (id: number) => database.stored.attempts.get(`${id}.1`)?.outcome;
    const spike = { curve: "spike", mib: 400 } as const;
    Object.assign(head.capacity, { cpus: 4, memoryMib: 1024 });
    await startCalm(world);
    for (const id of [1, 2, 3, 4, 5]) {
      submitScript(world, 3000, {}, spike);
      await until(world, () => hasEnded(id));
    }
    submitScript(world, 3000, {}, spike);
    submitScript(world, 3000, {}, spike);
    await until(world, () => executions.length === 7);

    // By the time that it arrives, both of the others are at their peaks.
    const start = head.worker!.start.bind(head.worker);
    head.worker!.start = (launch) => void clock.after(300, clock.current, () => start(launch));
    submitScript(world, 500, { options: { memory: "420M" } }, { mib: 410 });
    await until(world, () => [6, 7, 8].every(hasEnded));
    expect([6, 7, 8].map(hasEnded)).toEqual(["succeeded", "succeeded", "succeeded"]);
  }));

async function startCalm(world: World) {
  world.calm = true;
  world.start(world.head);
  await until(world, () => world.server);
}

/** It gives up after a simulated minute. */
async function until({ clock }: World, done: () => unknown) {
  clock.after(60_000, null, () => {});
  while (!done() && clock.now < 60_000) await clock.step();
}

function submitScript({ clock, server }: World, ms: number, more = {}, does: Partial<Script> = {}) {
  const script: Script = { tag: 0, ms, mib: 10, failsOften: false, ...does };
  const commands = [{ argv: ["script", JSON.stringify(script)] }];
  const submission = { job: { project: "", name: `job-${ms}` }, cwd: "/", commands, ...more };
  clock.after(0, server!.process, () => submit(server!.term.context, submission));
}
