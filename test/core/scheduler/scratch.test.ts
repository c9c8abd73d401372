import { describe, expect, test } from "vitest";
import { drainWorker } from "../../../src/core/scheduler/fleet.js";
import { attemptWaits } from "../../../src/core/scheduler/lifecycle.js";
import { cancelRun } from "../../../src/core/scheduler/steering.js";
import { stateOf, type Run } from "../../../src/core/scheduler/run.js";
import { scratchAnswered } from "../../../src/core/scheduler/scratch.js";
import { room, World } from "./world.js";

const SMALL = { cpus: "1", memory: "100M" };
const ADMITTED = { kind: "admitted" };
const NEVER = { kind: "never", message: "too large" };
const REFUSED = {
  kind: "refused",
  refusals: [{ domain: "d", verdict: { kind: "unknown", cause: "no quota" } }],
};

function awaiting(scope: string) {
  return { kind: "refused", refusals: [], awaited: [{ name: "fast", scope }] };
}

function shortBeside(holders: number) {
  const verdict = { kind: "short", holders, writers: 0 };
  return { kind: "refused", refusals: [{ domain: "d", verdict }] };
}

/** Its workers' wardens say what the test tells them to. */
class ScratchWorld extends World {
  /** The tickets that the workers have, by number. */
  readonly asks = new Map<number, { worker: string; wantInodes: number }>();

  constructor(...workers: string[]) {
    super();
    this.state.out.askScratch = (worker, { ticket, wantInodes }) =>
      this.asks.set(ticket!, { worker, wantInodes });
    this.state.out.withdrawScratch = (_, ticket) => this.asks.delete(ticket);
    for (const name of workers) this.join(name, room(4, 4096));
  }

  wanting(inodes: number, options = {}) {
    return this.submit({ scratch_inodes: inodes, ...SMALL, ...options });
  }

  isAsked(inodes: number) {
    return [...this.asks.values()].some(({ wantInodes }) => wantInodes === inodes);
  }

  /** Answers the latest ask, or the latest for this footprint. */
  answer(given, inodes?: number) {
    const [ticket, { worker }] = [...this.asks].findLast(
      ([, { wantInodes }]) => wantInodes === (inodes ?? wantInodes),
    )!;
    scratchAnswered(this.state, worker, ticket, given);
    this.dispatch();
  }

  /** Starts a run with scratch on the worker `w`, and returns the options for a child of it. */
  parent() {
    const run = this.wanting(500, { on: ["id=w"] });
    this.answer(ADMITTED);
    return { parent: { run: run.id, tied: true } };
  }

  cancel(run: Run) {
    cancelRun(this.state, run, { message: null, graceMs: null }, 0);
    this.dispatch();
  }
}

describe("an ask", () => {
  test("keeps its run's turn until the first answer, and holds no room once refused", () => {
    const world = new ScratchWorld("w");
    const first = world.submit({ scratch: true, cpus: "4" });
    const second = world.submit({ job: "other", cpus: "4" });
    expect(world.started).toEqual([]);
    world.answer(REFUSED);
    expect(world.started).toEqual([second.id]);
    world.end(second);
    expect(world.why(first)).toContain("domain d: its inodes are unknown: no quota");
    world.answer(ADMITTED);
    expect(first.attempts).toMatchObject([{ scratchTicket: 1 }]);
  });

  test("goes to workers one by one, and a start withdraws the others", () => {
    const world = new ScratchWorld("a", "b");
    const run = world.submit({ scratch: true });
    expect(world.asks.size).toBe(1);
    world.answer(REFUSED);
    expect(world.asks.size).toBe(2);
    world.answer(ADMITTED);
    expect([...world.asks.values()]).toMatchObject([{ worker: run.attempts[0].worker }]);
  });

  test("is withdrawn when its attempt ends before the worker has used the ticket", () => {
    const world = new ScratchWorld("w");
    const run = world.submit({ scratch: true });
    world.answer(ADMITTED);
    world.cancel(run);
    world.end(run, { ending: { kind: "stopped" } });
    expect(world.asks.size).toBe(0);
  });

  test("follows what the job learns, and ends with its run or its worker", () => {
    const world = new ScratchWorld("w");
    const [first, second] = [1, 2].map(() => world.submit({ scratch: true }));
    world.answer(ADMITTED);
    world.answer(REFUSED);
    const use = { domain: "d", reservedInodes: 5000, isPartial: false, filledDomain: false };
    world.end(first, { scratch: { ...use, peakInodes: 1000 } });
    expect([...world.asks.values()]).toMatchObject([{ wantInodes: 1250 }]);

    world.cancel(second);
    expect(world.asks.size).toBe(0);
    world.submit({ scratch: true });
    drainWorker(world.state, world.state.workers.get("w")!);
    expect(world.asks.size).toBe(0);
  });
});

describe("a domain that a large scratch awaits", () => {
  test("is held against smaller ones, and runs without scratch pass both", () => {
    const world = new ScratchWorld("w");
    const large = world.wanting(900);
    world.answer(awaiting("shared"));
    const small = world.wanting(100);
    expect(world.isAsked(100)).toBe(false);
    expect(world.why(small)).toBe(
      "needs 100 inodes of scratch; domain fast is held for run 1, which is ahead of it and needs 900",
    );
    expect(stateOf(world.submit(SMALL))).toBe("running");

    world.answer(ADMITTED, 900);
    world.answer(ADMITTED, 100);
    expect([stateOf(large), stateOf(small)]).toEqual(["running", "running"]);
  });

  test("is not held against a higher priority", () => {
    const world = new ScratchWorld("w");
    world.wanting(900);
    world.answer(awaiting("shared"));
    world.wanting(100, { priority: 1 });
    expect(world.isAsked(100)).toBe(true);
  });

  test.each([true, false])("is not held against a child that is waited for (tied: %s)", (tied) => {
    const world = new ScratchWorld("w", "far");
    const parent = world.submit({ ...SMALL, on: ["id=w"] });
    attemptWaits(world.state, world.state.running.get(parent.id)!, 1);
    world.wanting(900, { parent: { run: parent.id, tied } });
    world.answer(awaiting("shared"));
    world.wanting(100, { parent: { run: parent.id, tied }, on: ["id=far"] });
    expect(world.isAsked(100)).toBe(true);
  });

  test("is let go when the end of other scratch would no longer make room", () => {
    const world = new ScratchWorld("w");
    world.wanting(900);
    world.answer(awaiting("shared"));
    world.wanting(100);
    world.answer(REFUSED, 900);
    expect(world.isAsked(100)).toBe(true);
  });

  test.each([
    ["shared", false],
    ["node-local", true],
  ])("being %s, leaves another worker free: %s, and always after a cancel", (scope, free) => {
    const world = new ScratchWorld("w", "far");
    const large = world.wanting(900, { on: ["id=w"] });
    world.answer(awaiting(scope));
    world.wanting(100, { on: ["id=far"] });
    expect(world.isAsked(100)).toBe(free);
    world.cancel(large);
    expect(world.isAsked(100)).toBe(true);
  });
});

describe("a run fails for its scratch", () => {
  test("only when every worker that is large enough says never", () => {
    const world = new ScratchWorld("a", "b");
    world.join("tiny", room(1, 50));
    const run = world.wanting(900);
    world.answer(NEVER);
    expect(stateOf(run)).toBe("waiting");
    world.answer(NEVER);
    expect([stateOf(run), run.message, world.asks.size]).toEqual(["failed", "too large", 0]);
  });

  test("when every holder waits for a child that is refused, and then only one child does", () => {
    const world = new ScratchWorld("w");
    const [one, other] = [world.parent(), world.parent()];
    const children = [world.wanting(100, one), world.wanting(200, other)];
    const states = () => children.map(stateOf).sort();
    world.answer(shortBeside(3), 100);
    world.answer(shortBeside(2), 200);
    expect(states()).toEqual(["waiting", "waiting"]);
    world.answer(shortBeside(2), 100);
    expect(states()).toEqual(["failed", "waiting"]);
  });

  test.each([
    ["admits it", ADMITTED, "running"],
    ["has other work in its way", shortBeside(2), "waiting"],
    ["shares the domain", shortBeside(1), "failed"],
  ])("beside its parent's, unless another worker may help: one that %s", (_, answer, state) => {
    const world = new ScratchWorld("w", "far");
    const child = world.wanting(100, world.parent());
    expect([...world.asks.values()].at(-1)!.worker).toBe("w");
    world.answer(shortBeside(1));
    expect(stateOf(child)).toBe("waiting");
    world.answer(answer);
    expect(stateOf(child)).toBe(state);
  });
});
