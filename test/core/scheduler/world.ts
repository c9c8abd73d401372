import { expect } from "vitest";
import { workerLabels } from "../../../src/core/queues/labels.js";
import { unfinishedReport, type Ending, type Room } from "../../../src/core/scheduler/attempt.js";
import { describeReason } from "../../../src/core/scheduler/describe.js";
import { dispatch } from "../../../src/core/scheduler/dispatch.js";
import { explain } from "../../../src/core/scheduler/explain.js";
import { workerJoined } from "../../../src/core/scheduler/fleet.js";
import { laneKey } from "../../../src/core/scheduler/lane-key.js";
import { WINDOW } from "../../../src/core/scheduler/lanes.js";
import {
  attemptEnded,
  attemptHasChild,
  attemptSampled,
  enqueue,
} from "../../../src/core/scheduler/lifecycle.js";
import { holdRun, releaseRun } from "../../../src/core/scheduler/steering.js";
import {
  newRun,
  READY,
  stateOf,
  type Batch,
  type Job,
  type Run,
} from "../../../src/core/scheduler/run.js";
import { newState } from "../../../src/core/scheduler/state.js";
import { EMPTY_HISTORY } from "../../../src/core/sizing/history.js";
import { MIB } from "../../../src/core/units.js";
import { settingsOf } from "../../../src/server/submit/settings.js";

export function room(cpus: number, memoryMib: number, rest: Partial<Room> = {}): Room {
  const outside = { cpus: 0, memoryMib: 0 };
  return { capacity: { cpus, memoryMib }, outside, usualOutsideMemoryMib: 0, pause: null, ...rest };
}

/** The real scheduler, with a clock and a store that the test holds. Every action dispatches. */
export class World {
  now = 0;
  readonly runs: Run[] = [];
  /** Run ids, in the order that attempts began. */
  readonly started: number[] = [];
  readonly cancelAlls: unknown[] = [];
  readonly queueWrites: string[] = [];
  private readonly jobs = new Map<string, Job>();
  private readonly numbered: Batch[] = [];
  private readonly ignore = () => {};
  readonly state = newState({
    runChanged: this.ignore,
    attemptChanged: this.ignore,
    jobChanged: this.ignore,
    specAdded: this.ignore,
    batchChanged: this.ignore,
    queueChanged: (id) => this.queueWrites.push(id),
    workerChanged: this.ignore,
    stop: this.ignore,
    freeze: this.ignore,
    settled: this.ignore,
    start: (run) => this.started.push(run.id),
    cancelAll: (which) => this.cancelAlls.push(which),
  });

  /** With a room, it has one worker, named `w`. */
  constructor(workerRoom?: Room) {
    if (workerRoom) this.join("w", workerRoom);
  }

  join(name: string, workerRoom: Room, labels: string[] = []) {
    const worker = workerJoined(this.state, {
      name,
      labels: workerLabels(name, labels),
      room: workerRoom,
      measuredBy: "watchdog",
      launcher: "keeper",
      embedded: false,
      identity: {},
    });
    this.dispatch();
    return worker;
  }

  /** Takes a submission's options, and its `job`, `parent`, `output` and `batch`, or the id of that. */
  add({ job = "job", parent, output, batch = null, argv = ["true"], foundBytes, ...options } = {}) {
    const settings = settingsOf({ options, parent, output, cwd: "/", commands: [] });
    const blank = { id: job, project: "", name: job, history: EMPTY_HISTORY, running: 0 };
    if (!this.jobs.has(job)) this.jobs.set(job, { ...blank, rules: settings.rules });
    const run = newRun({
      id: this.runs.length + 1,
      job: this.jobs.get(job)!,
      spec: { id: "", settings, environment: { id: "", variables: {} } },
      batch: typeof batch === "number" ? this.batchOf(batch) : batch,
      argv,
      inputBytes: null,
      foundBytes,
      submittedAt: this.now,
      choice: 0,
      stage: READY,
    });
    if (parent?.tied) attemptHasChild(this.state, parent.run);
    this.runs.push(run);
    enqueue(this.state, run);
    return run;
  }

  private batchOf(id: number) {
    return (this.numbered[id] ??= { id, maxFailures: null, failures: 0 });
  }

  submit(options = {}) {
    const run = this.add(options);
    this.dispatch();
    return run;
  }

  dispatch() {
    const { lanes } = this.state;
    do {
      for (const lane of [...lanes.low]) {
        const stored = this.runs.filter(
          (run) =>
            run.stage.kind === "ready" && run.id > lane.horizon! && laneKey(run) === lane.key,
        );
        const limit = WINDOW - lane.window.length;
        lanes.refill(lane, stored.slice(0, limit), stored.length < limit);
      }
      dispatch(this.state, this.now);
    } while (lanes.low.size > 0);
  }

  end(
    run: Run,
    { exitCode = 0, peakMib = 10, ending = { kind: "exited" } as Ending, ...rest } = {},
  ) {
    expect(stateOf(run)).toBe("running");
    const attempt = run.attempts.at(-1)!;
    const blank = unfinishedReport(attempt, ending, this.now);
    const usage = { ...blank.usage, peakMemoryBytes: peakMib * MIB };
    attemptEnded(this.state, attempt.worker, { ...blank, exitCode, usage, ...rest });
    this.dispatch();
  }

  kill(run: Run, cause: string, peakMib: number, rest = {}) {
    this.end(run, { peakMib, ending: { kind: "out_of_memory", cause } as Ending, ...rest });
  }

  use(run: Run, mib: number, rest = {}) {
    attemptSampled(
      this.state,
      { id: run.attempts.at(-1)!.id, memoryBytes: mib * MIB, ...rest },
      this.now,
    );
    this.dispatch();
  }

  pause(run: Run) {
    holdRun(this.state, run, { ...run.spec, settings: { ...run.spec.settings, held: true } });
    this.dispatch();
  }

  resume(run: Run) {
    const spec = { ...run.spec, settings: { ...run.spec.settings, held: undefined } };
    releaseRun(this.state, run, spec, { comesAfterOthers: false });
    this.dispatch();
  }

  why(run: Run) {
    return describeReason(explain(this.state, run, this.now));
  }
}

export function grant(run: Run) {
  return run.attempts.at(-1)!.grant;
}
