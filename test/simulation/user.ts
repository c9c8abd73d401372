import type { RunOptions, Submission } from "../../src/api/submission.js";
import type { WatchEvent } from "../../src/api/views.js";
import type { Context } from "../../src/server/context.js";
import { setPaused, steerWorker } from "../../src/server/operations/fleet.js";
import { cancel, retry } from "../../src/server/operations/steer.js";
import { update } from "../../src/server/operations/update.js";
import { submit } from "../../src/server/submit/submit.js";
import { why } from "../../src/server/operations/why.js";
import { prune } from "../../src/server/upkeep/prune.js";
import { follow } from "../../src/server/watch/follow.js";
import { insist } from "./broken.js";
import type { Process } from "./clock.js";
import type { Script } from "./curves.js";
import type { World } from "./world.js";

/** Each job's commands are alike, so that there is something to learn. */
const JOBS = {
  quick: { ms: 20, mib: 20, options: {} },
  slow: { ms: 1500, mib: 200, options: {} },
  wide: { ms: 400, mib: 300, options: { memory: "700M" } },
  hungry: { ms: 300, mib: 450, options: { memory: "100M-1G" } },
  capped: { ms: 300, mib: 50, options: { max_running: 1 } },
};

/** For the seeds that are bound by memory. Each of those takes a few, so that they repeat. */
const HUNGRY_JOBS = {
  late: { ms: 1000, mib: 450, curve: "late", options: {} },
  early: { ms: 1000, mib: 400, curve: "early", options: {} },
  spike: { ms: 1200, mib: 350, curve: "spike", options: {} },
  ramp: { ms: 700, mib: 400, curve: "ramp", options: {} },
  flat: { ms: 500, mib: 250, options: {} },
  holder: { ms: 700, mib: 450, curve: "late", locksAt: 0.1, options: {} },
  asker: { ms: 500, mib: 350, locksAt: 0.7, options: {} },
};
const UNPAUSABLE: RunOptions[] = [
  { memory: "500M" },
  { strict: true },
  { sizing: "percentile" },
  { pause: false },
];

export interface Wait {
  batch: number;
  /** The server that it asked. */
  process: Process;
  events: WatchEvent[];
  isOver: boolean;
}

/** Submits and steers runs through the server's operations, and remembers what it was told. */
export class User {
  /** By tag, whether or not they were acknowledged. */
  readonly submissions: Submission[] = [];
  /** The tag of each acknowledged run. */
  readonly acknowledged = new Map<number, number>();
  readonly refusedTags = new Set<number>();
  /** How often each run was asked to be retried. */
  readonly retries = new Map<number, number>();
  /** The runs whose cancel was acknowledged. */
  readonly cancelled = new Set<number>();
  readonly answers: string[] = [];
  readonly waits: Wait[] = [];

  private readonly jobs: string[];
  /** In some seeds no run outgrows the earlier ones of its job. */
  private readonly outgrowsShare: number;

  constructor(private readonly world: World) {
    const { random, isBoundByMemory } = world;
    const hungry = () => random.pick(Object.keys(HUNGRY_JOBS));
    const few = random.chance(0.2)
      ? ["holder", "asker"]
      : [random.pick(["late", "ramp"]), hungry()];
    this.jobs = isBoundByMemory ? few : ["quick", ...Object.keys(JOBS)];
    this.outgrowsShare = isBoundByMemory ? random.pick([0, 0.25]) : 0;
  }

  plan(untilMs: number) {
    const { clock, random } = this.world;
    const deeds = [this.cancel, this.cancel, this.retry, this.retry, this.ask, this.hold];
    deeds.push(this.update);
    const someTime = (deed) => clock.after(random.between(0, untilMs), null, () => deed.call(this));
    for (let left = random.between(3, 8); left > 0; left--) someTime(this.submit);
    for (let left = random.between(0, 8); left > 0; left--) someTime(random.pick(deeds));
    const onBatches = [this.cancelBatch, this.retryBatch, this.wait, this.wait, this.gc, this.gc];
    for (let left = random.between(0, 10); left > 0; left--) someTime(random.pick(onBatches));
  }

  /** The runs that a submission comes after. */
  awaitedBy({ after = [], after_batches = [] }: Submission) {
    const inBatches = after_batches.flatMap((batch) => this.world.database.runsOfBatch(batch));
    return [...after, ...inBatches.map(({ id }) => id)];
  }

  /** Undoes its own pauses and drains. A quarantine must end without its help. */
  resumeAll() {
    this.call("resume", async (context) => {
      if (context.engine.meta.paused) await setPaused(context, false);
      for (const { name, draining } of context.engine.state.workers.values()) {
        if (draining) await steerWorker(context, "resume", name);
      }
    });
  }

  private submit() {
    const { clock, random } = this.world;
    const tag = this.submissions.length;
    const submission = this.newSubmission(tag);
    this.submissions.push(submission);
    let tries = 0;
    const send = async (context: Context) => {
      const first = (tries += 1) === 1;
      this.refusedTags.delete(tag);
      const { first_id, count, batch_id } = await submit(context, submission).catch((error) => {
        if (first && tries === 1) this.refusedTags.add(tag);
        throw error;
      });
      this.world.note(`runs ${first_id} to ${first_id + count - 1} are acknowledged`);
      for (let id = first_id; id < first_id + count; id++) this.acknowledged.set(id, tag);
      if (batch_id !== null && random.chance(0.5)) this.wait(batch_id);
    };
    const text = `submit ${submission.job.name} ${JSON.stringify(submission.options)}`;
    this.call(text, send);
    // A client that is in doubt asks again with the same key.
    if (random.chance(0.5)) clock.after(random.between(0, 900), null, () => this.call(text, send));
  }

  private newSubmission(tag: number): Submission {
    const { random, machines, isBoundByMemory } = this.world;
    const name = random.pick(this.jobs);
    const { ms, mib, curve, locksAt, options: usual } = JOBS[name] ?? HUNGRY_JOBS[name];
    const options: RunOptions = { ...usual };
    if (isBoundByMemory && random.chance(0.25)) Object.assign(options, random.pick(UNPAUSABLE));
    if (name === "wide")
      options.cpus = String(Math.min(...machines.map((one) => one.capacity.cpus)));
    const somewhere = () => [`id=${random.pick(machines).name}`];
    if (random.chance(isBoundByMemory ? 0.1 : 0.3)) options.rerun = false;
    else if (random.chance(0.4)) options.retries = random.between(1, 2);
    if (random.chance(0.2)) options.priority = random.between(-1, 1);
    if (random.chance(0.1)) options.timeout_ms = isBoundByMemory ? ms * 1.5 : ms;
    if (random.chance(0.1)) options.expire_ms = random.between(100, 2000);
    if (random.chance(0.3)) Object.assign(options, { on: somewhere(), wait_for_worker: true });
    if (random.chance(0.1)) options.fallback = [{ after_ms: 500, on: somewhere() }];

    const failsOften = random.chance(isBoundByMemory ? 0.1 : 0.3);
    // Now and then there are more than a lane holds in memory.
    const length =
      name !== "quick"
        ? random.between(1, isBoundByMemory ? 6 : 3)
        : random.chance(0.004)
          ? 540
          : 16;
    const commands = Array.from({ length }, () => {
      const script: Script = {
        tag,
        ms: random.between(ms / 2, ms * 1.5),
        mib,
        failsOften,
        curve,
        locksAt,
      };
      if (random.chance(this.outgrowsShare)) script.mib = random.between(mib, mib * 1.8);
      return { argv: ["script", JSON.stringify(script)] };
    });
    const some = (pick) => [pick(), pick(), pick()].slice(random.between(0, 2)).filter(Boolean);
    return {
      job: { project: "", name },
      key: `key-${tag}`,
      cwd: "/",
      commands,
      options,
      after: random.chance(0.25) ? some(() => this.someRun()) : undefined,
      after_batches: random.chance(0.15) ? some(() => this.someBatch()) : undefined,
      batch: random.chance(0.5) ? { max_failures: random.pick([2, undefined]) } : undefined,
    };
  }

  private cancel() {
    const id = this.someRun();
    if (id === undefined) return;
    this.call(`cancel ${id}`, async (context) => {
      await cancel(context, { runs: [id] });
      this.cancelled.add(id);
    });
  }

  private retry() {
    const { random, database } = this.world;
    const runs = [...database.stored.runs.values()];
    const id = random.pick(runs.filter(({ state }) => /failed|cancelled/.test(state)))?.id;
    if (id === undefined) return;
    this.retries.set(id, (this.retries.get(id) ?? 0) + 1);
    this.call(`retry ${id}`, (context) => retry(context, { runs: [id] }));
  }

  private update() {
    const { random } = this.world;
    const [id = 1, batch] = [this.someRun(), this.someBatch()];
    const chosen = batch && random.chance(0.5) ? { batches: [batch] } : { ranges: [[id, id + 9]] };
    const request = { ...chosen, options: { priority: random.between(-2, 2) } };
    this.call(`update ${JSON.stringify(request)}`, (context) => update(context, request));
  }

  private cancelBatch() {
    const batch = this.someBatch();
    if (batch === undefined) return;
    this.call(`cancel b${batch}`, async (context) => {
      await cancel(context, { batches: [batch] });
      for (const { id } of this.world.database.runsOfBatch(batch)) this.cancelled.add(id);
    });
  }

  private retryBatch(batch = this.someBatch()) {
    const { database } = this.world;
    if (batch === undefined) return;
    for (const { id } of database.runsOfBatch(batch)) {
      this.retries.set(id, (this.retries.get(id) ?? 0) + 1);
    }
    this.call(`retry b${batch}`, async (context) => {
      await retry(context, { batches: [batch] });
      for (const { id, state } of database.runsOfBatch(batch)) {
        const isDropped = database.stored.pruned.has(id) && state !== "succeeded";
        insist("promise 1", !isDropped, () => `a retry of batch ${batch} left out run ${id}`);
      }
    });
  }

  /** It reads slowly, so that pruning may overtake it. */
  private wait(batch = this.someBatch()) {
    const { clock, random } = this.world;
    if (batch === undefined) return;
    this.call(`wait b${batch}`, async (context) => {
      const wait: Wait = { batch, process: clock.current!, events: [], isOver: false };
      this.waits.push(wait);
      const request = { batches: [batch], count_pruned: true, marks: false };
      for await (const events of follow(context, request, new AbortController().signal)) {
        wait.events.push(...events);
        await clock.sleep(random.pick([0, 0, 300]));
      }
      wait.isOver = true;
      if (random.chance(0.7)) return;
      this.gc();
      clock.after(random.between(0, 50), null, () => this.retryBatch(batch));
    });
  }

  private gc() {
    const olderThanMs = this.world.random.pick([undefined, 0, 500]);
    this.call(`gc ${olderThanMs ?? ""}`, (context) => prune(context, olderThanMs));
  }

  private ask() {
    const id = this.someRun();
    if (id === undefined) return;
    this.call(`why ${id}`, async (context) => this.answers.push((await why(context, id)).text));
  }

  private hold() {
    const { clock, random, machines } = this.world;
    const { name } = random.pick(machines);
    if (random.chance(0.3)) this.call("pause", (context) => setPaused(context, true));
    else this.call(`drain ${name}`, (context) => steerWorker(context, "drain", name));
    clock.after(random.between(0, 1500), null, () => this.resumeAll());
  }

  /** The newer runs are the more likely to be under way. */
  private someRun(): number | undefined {
    return this.world.random.pick([...this.acknowledged.keys()].slice(-20));
  }

  private someBatch(): number | undefined {
    const { random, database } = this.world;
    const ids = [...this.acknowledged.keys()].map((id) => database.stored.runs.get(id)?.batch_id);
    return random.pick([...new Set(ids)].filter(Boolean));
  }

  /** Waits for a server. If that dies meanwhile, there is never an answer. */
  private call(text: string, operation: (context: Context) => Promise<unknown>) {
    const { clock, server } = this.world;
    if (server === null) return void clock.after(100, null, () => this.call(text, operation));
    clock.after(0, server.process, async () => {
      this.world.note(text);
      await operation(server.term.context).catch((error) => this.world.refusal(error));
    });
  }
}
