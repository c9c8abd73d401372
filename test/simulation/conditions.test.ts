/** Random graphs of every kind of dependency, with holds, cancels and crashes, against Slurm's rules. */
import { inWorld } from "./simulate.js";
import { expect, test } from "vitest";
import { hold, release } from "../../src/server/operations/hold.js";
import { cancel } from "../../src/server/operations/steer.js";
import { why } from "../../src/server/operations/why.js";
import { submit } from "../../src/server/submit/submit.js";
import { follow } from "../../src/server/watch/follow.js";
import type { World } from "./world.js";

const SEEDS = 25;
const GROUPS = 8;
const isOver = (state: string) => !/waiting|running/.test(state);
const fell = (state: string) => /failed|cancelled/.test(state);

/** Each takes the states of a run, or of a whole batch. */
const RULES = {
  success: {
    met: (states) => states.every((state) => state === "succeeded"),
    lost: (states) => states.some(fell),
  },
  start: { met: (states) => !states.includes("waiting"), lost: () => false },
  end: { met: (states) => states.every(isOver), lost: () => false },
  failure: {
    met: (states) => states.every(isOver) && states.some(fell),
    lost: (states) => states.every((state) => state === "succeeded"),
  },
};

/** The runs of one submission. */
interface Group {
  ids: number[];
  batch: number;
  needs: { until: keyof typeof RULES; ids: number[] }[];
  cancelsIfStuck: boolean;
}

class Graph {
  readonly groups: Group[] = [];
  readonly held = new Set<number>();
  readonly cancelled = new Set<number>();
  /** What waits were told is stuck. */
  readonly blocked = new Set<number>();
  private checked = 0;

  constructor(private readonly world: World) {}

  stateOf = (id: number) => this.world.database.stored.runs.get(id)!.state;

  verdict({ needs }: Group) {
    const all = (rule) => needs.map(({ until, ids }) => RULES[until][rule](ids.map(this.stateOf)));
    return all("lost").includes(true) ? "lost" : all("met").includes(false) ? "open" : "met";
  }

  async add() {
    const { random } = this.world;
    const needs: Group["needs"] = [];
    const after = { after: [], after_batches: [], conditions: [] };
    for (const { ids, batch } of this.groups.filter(() => random.chance(0.25))) {
      const until = random.pick(["success", "start", "end", "failure"] as const);
      const runs = random.chance(0.5) ? [random.pick(ids)] : [];
      const batches = runs.length === 0 ? [batch] : [];
      needs.push({ until, ids: runs.length === 0 ? ids : runs });
      if (until !== "success") after.conditions.push({ until, runs, batches });
      else if (runs.length > 0) after.after.push(...runs);
      else after.after_batches.push(batch);
    }
    const commands = Array.from({ length: random.between(1, 3) }, () => {
      const script = { ms: random.between(5, 400), mib: 10, failsOften: random.chance(0.4) };
      return { argv: ["script", JSON.stringify(script)] };
    });
    const [held, cancelsIfStuck] = [random.chance(0.2), random.chance(0.4)];
    const { first_id, batch_id } = await this.call(submit, {
      ...{ job: { project: "", name: "job" }, cwd: "/", commands, batch: {}, ...after },
      ...{ held, cancel_if_stuck: cancelsIfStuck, key: String(this.groups.length) },
    });
    const ids = commands.map((_, index) => first_id + index);
    this.groups.push({ ids, batch: batch_id, needs, cancelsIfStuck });
    if (held) ids.forEach((id) => this.held.add(id));
  }

  async meddle() {
    const { random, head } = this.world;
    const id = random.pick(this.groups.flatMap(({ ids }) => ids));
    if (random.chance(0.2)) this.world.crash(head);
    if (random.chance(0.2) && (await this.call(hold, { runs: [id] })).changed) this.held.add(id);
    if (random.chance(0.15)) await this.call(cancel, { runs: [...this.cancelled.add(id)] });
    if (random.chance(0.3) && this.held.delete(id)) await this.call(release, { runs: [id] });
    await this.pass(random.between(0, 200));
  }

  wait = async (context) => {
    const request = { batches: this.groups.map(({ batch }) => batch), marks: false };
    for await (const events of follow(context, request, new AbortController().signal)) {
      for (const event of events) if (event.event === "blocked") this.blocked.add(event.id);
    }
  };

  /** It asks again if the server dies. */
  async call(operation, input?) {
    for (;;) {
      await this.until(() => this.world.server);
      const { process, term } = this.world.server!;
      let answer;
      this.world.clock.after(0, process, async () => {
        answer = { value: await operation(term.context, input) };
      });
      await this.until(() => answer || !process.alive);
      if (answer) return answer.value;
    }
  }

  pass(ms: number) {
    let isUp = false;
    this.world.clock.after(ms, null, () => (isUp = true));
    return this.until(() => isUp);
  }

  private async until(done: () => unknown) {
    const { clock, executions } = this.world;
    while (!done()) {
      expect(clock.now, "a call is answered").toBeLessThan(60_000);
      await clock.step();
      for (const { launch } of executions.slice(this.checked)) {
        const group = this.groups.find(({ ids }) => ids.includes(launch.id.run));
        // A run may begin before its submission is answered.
        if (group === undefined) break;
        expect(this.verdict(group), `run ${launch.id.run} as it begins`).toBe("met");
        expect(this.held).not.toContain(launch.id.run);
        this.checked += 1;
      }
    }
  }
}

async function play(world: World) {
  const graph = new Graph(world);
  world.calm = true;
  world.keepRuns = 1000;
  world.start(world.head);
  for (let added = 0; added < GROUPS; added++) {
    await graph.add();
    await graph.meddle();
  }
  graph.held.clear();
  await graph.call(release, { all: true });
  await graph.call(graph.wait);
  await graph.pass(3000);

  // A run that was stuck behind one run may since have been cancelled because of another.
  const wasUnstuck = [...graph.blocked].some((id) => graph.stateOf(id) === "cancelled");
  for (const group of graph.groups) {
    for (const id of group.ids.filter((one) => !graph.cancelled.has(one))) {
      const [state, verdict] = [graph.stateOf(id), graph.verdict(group)];
      const unmet = verdict === "lost" && group.cancelsIfStuck ? "cancelled" : "waiting";
      expect(state, `run ${id}`).toMatch(verdict === "met" ? /succeeded|failed/ : unmet);
      if (state === "waiting" || !wasUnstuck) {
        expect(graph.blocked.has(id), `run ${id} is stuck`).toBe(state === "waiting");
      }
      if (state !== "waiting") continue;
      const { text } = await graph.call(why, id);
      expect(/never start|snug retry/.test(text), text).toBe(verdict === "lost");
    }
  }
}

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "seed %i starts a run when its conditions are met, and only then",
  (seed) =>
    inWorld(seed, async (world, escaped) => {
      await play(world);
      expect(escaped).toEqual([]);
    }),
);
