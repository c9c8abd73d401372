import type { RunOptions, Submission } from "../../src/api/submission.js";
import type { Context } from "../../src/server/context.js";
import { steerWorker } from "../../src/server/operations/fleet.js";
import { setPaused } from "../../src/server/operations/pause.js";
import { cancel, retry } from "../../src/server/operations/steer.js";
import { submit } from "../../src/server/submit/submit.js";
import { why } from "../../src/server/operations/why.js";
import type { Script } from "./machine.js";
import type { World } from "./world.js";

/** Each job's commands are alike, so that there is something to learn. */
const JOBS = {
  quick: { ms: 20, mib: 20, options: {} },
  slow: { ms: 1500, mib: 200, options: {} },
  wide: { ms: 400, mib: 300, options: { memory: "700M" } },
  hungry: { ms: 300, mib: 450, options: { memory: "100M-1G" } },
  capped: { ms: 300, mib: 50, options: { max_running: 1 } },
};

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

  constructor(private readonly world: World) {}

  plan(untilMs: number) {
    const { clock, random } = this.world;
    const deeds = [this.cancel, this.cancel, this.retry, this.retry, this.ask, this.hold];
    const someTime = (deed) => clock.after(random.between(0, untilMs), null, () => deed.call(this));
    for (let left = random.between(3, 8); left > 0; left--) someTime(this.submit);
    for (let left = random.between(0, 8); left > 0; left--) someTime(random.pick(deeds));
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
      const { first_id, count } = await submit(context, submission).catch((error) => {
        if (first && tries === 1) this.refusedTags.add(tag);
        throw error;
      });
      this.world.note(`runs ${first_id} to ${first_id + count - 1} are acknowledged`);
      for (let id = first_id; id < first_id + count; id++) this.acknowledged.set(id, tag);
    };
    const text = `submit ${submission.job.name} ${JSON.stringify(submission.options)}`;
    this.call(text, send);
    // A client that is in doubt asks again with the same key.
    if (random.chance(0.5)) clock.after(random.between(0, 900), null, () => this.call(text, send));
  }

  private newSubmission(tag: number): Submission {
    const { random, machines } = this.world;
    const name = random.pick(["quick", ...Object.keys(JOBS)]);
    const { ms, mib, options: usual } = JOBS[name];
    const options: RunOptions = { ...usual };
    if (name === "wide")
      options.cpus = String(Math.min(...machines.map((one) => one.capacity.cpus)));
    const somewhere = () => [`id=${random.pick(machines).name}`];
    if (random.chance(0.3)) options.rerun = false;
    else if (random.chance(0.4)) options.retries = random.between(1, 2);
    if (random.chance(0.2)) options.priority = random.between(-1, 1);
    if (random.chance(0.1)) options.timeout_ms = ms;
    if (random.chance(0.1)) options.expire_ms = random.between(100, 2000);
    if (random.chance(0.3)) Object.assign(options, { on: somewhere(), wait_for_worker: true });
    if (random.chance(0.1)) options.fallback = [{ after_ms: 500, on: somewhere() }];

    const failsOften = random.chance(0.3);
    // Now and then there are more than a lane holds in memory.
    const length = name !== "quick" ? random.between(1, 3) : random.chance(0.004) ? 540 : 16;
    const commands = Array.from({ length }, () => {
      const script: Script = { tag, ms: random.between(ms / 2, ms * 1.5), mib, failsOften };
      return { argv: ["script", JSON.stringify(script)] };
    });
    const earlier = this.someRun();
    return {
      job: { project: "", name },
      key: `key-${tag}`,
      cwd: "/",
      commands,
      options,
      after: earlier && random.chance(0.25) ? [earlier] : undefined,
      batch: random.chance(0.3) ? { max_failures: random.pick([2, undefined]) } : undefined,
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
