/** The simulator is only worth what it catches. Each test breaks the real code in one way. */
import { simulate } from "./simulate.js";
import { afterEach, expect, test, vi } from "vitest";
import { Attempts } from "../../src/worker/attempts.js";
import { Reporter } from "../../src/worker/reporter.js";
import { Referee } from "../../src/core/packing/referee.js";
import * as safeOrders from "../../src/core/packing/safe-order.js";
import * as shortages from "../../src/core/packing/shortage.js";
import * as conclusions from "../../src/core/scheduler/conclude.js";
import { Lanes } from "../../src/core/scheduler/lanes.js";
import * as needs from "../../src/core/scheduler/needs.js";
import * as occupancies from "../../src/core/scheduler/occupancy.js";
import * as overlaps from "../../src/core/scheduler/overlap.js";
import * as quarantines from "../../src/core/scheduler/quarantine.js";
import * as reservations from "../../src/core/scheduler/reservation.js";
import { Engine } from "../../src/server/engine/engine.js";
import { Leases } from "../../src/server/fleet/leases.js";
import { HeadStart } from "../../src/server/engine/head-start.js";
import * as selecting from "../../src/server/operations/select.js";
import { Blockers } from "../../src/server/watch/blockers.js";
import * as prunedRuns from "../../src/store/pruned-runs.js";
import { Store } from "../../src/store/store.js";
import { FakeRunner } from "./fake-runner.js";

const MOST_SEEDS = 300;

/** `firstSeed` only saves time: the search starts there, and goes round all the seeds. */
const BUGS: [name: string, caughtBy: RegExp, plant: () => void, firstSeed?: number][] = [
  [
    "a submission is acknowledged before its commit",
    /promise 1: .* acknowledged, and is not stored/,
    () => wrap(Engine.prototype, "command", (_, engine, work) => engine.step(work)),
  ],
  [
    "a submission's key is not looked up",
    /promise 1: .* repeats a submission/,
    () => wrap(Store.prototype, "submission", async () => undefined),
  ],
  [
    "pruning keeps no count of a batch's runs",
    /promise 1: .* lost count/,
    () => wrap(prunedRuns, "recordPruned", async () => {}),
    1,
  ],
  [
    "pruned failures count for nothing",
    /promise 1: a retry .* left out|promise 3: .* began before/,
    () => wrap(selecting, "refuseIfPrunedShort", async () => {}),
    37,
  ],
  [
    "a wait does not hear of a dependency's failure",
    /the end: a wait/,
    () => wrap(Blockers.prototype, "fell", () => {}),
    102,
  ],
  [
    "a claim is removed before its result is stored",
    /promise 2: .* began twice/,
    () =>
      wrap(FakeRunner.prototype, "report", (real, worker, claim) => {
        real(claim);
        if (claim.report !== null) worker.forget(claim.id);
      }),
  ],
  [
    "reports do not renew a lease",
    /promise 2: .* lost without cause/,
    () => wrap(Leases.prototype, "renew", (real, leases, name) => leases.holds(name) || real(name)),
    12,
  ],
  [
    "a run gets a head start without being cleared",
    /promise 3: .* would leave no record/,
    () => wrap(HeadStart.prototype, "allows", () => true),
  ],
  [
    "--no-rerun is ignored",
    /promise 3: .* follows/,
    () =>
      wrap(conclusions, "conclude", (real, _, run, ...rest) => {
        const spec = { ...run.spec, settings: { ...run.spec.settings, rerun: true } };
        return real({ ...run, spec }, ...rest);
      }),
    22,
  ],
  [
    "running attempts do not count against the room",
    /promise 4: .* makes/,
    () =>
      wrap(occupancies, "occupancyOf", (real, _, worker) => ({
        ...real(worker),
        free: worker.room.capacity,
      })),
    1,
  ],
  [
    "a reservation keeps nothing back",
    /promise 4: .* took what/,
    () =>
      wrap(reservations, "reserve", (real, _, run, need, worker, occupancy) => ({
        ...real(run, need, worker, occupancy),
        spare: worker.room.capacity,
      })),
    69,
  ],
  [
    "a restart forgets the waiting runs",
    /promise 5: lanes count/,
    () => wrap(Lanes.prototype, "open", () => {}),
  ],
  [
    "a new run does not wake an idle worker",
    /promise 5: .* waits for no reason|the end: .* still waiting/,
    () =>
      wrap(Lanes.prototype, "add", (real, lanes, run) => {
        real(run);
        lanes.wakeups.fresh.clear();
      }),
  ],
  [
    "a result is not sent again in a new session",
    /the end: /,
    () =>
      wrap(Reporter.prototype, "connected", (real, reporter, ...rest) => {
        reporter.results.clear();
        real(...rest);
      }),
    49,
  ],
  [
    "a worker never forgets an attempt",
    /the end: .* keeps the claims/,
    () => wrap(Attempts.prototype, "forget", () => {}),
    2,
  ],
  [
    "descriptors do not count as room",
    /promise 4: .* has descriptors for/,
    () => wrap(FakeRunner.prototype, "room", (real) => ({ ...real(), places: undefined })),
    4,
  ],
  [
    "a quarantine never ends",
    /the end: .* is quarantined/,
    () => wrap(quarantines, "openTrials", () => {}),
    33,
  ],
  [
    "a worker goes by twice its room",
    /the room: /,
    () => {
      wrap(Referee.prototype, "rule", (real, _, tenants, room, ...rest) =>
        real(tenants, 2 * room, ...rest),
      );
      wrap(shortages, "shortfallBytes", (real, _, users, room, ...rest) =>
        real(users, 2 * room, ...rest),
      );
    },
    2,
  ],
  [
    "a deadlock goes unnoticed",
    /progress: /,
    () =>
      wrap(Referee.prototype, "rule", (real, _, ...given) => ({
        ...real(...given),
        isDeadlocked: false,
      })),
    29,
  ],
  [
    "attempts are paused only once the room is full",
    /no kill: /,
    () =>
      wrap(safeOrders, "safeOrder", (real, _, holdings, room) =>
        // Admission passes plain figures, and stays as it is.
        real(holdings, room).map((turn) =>
          turn.holding.tenant ? { ...turn, spare: Infinity } : turn,
        ),
      ),
    11,
  ],
  [
    "any run may overlap the others",
    /promise 4: .* no safe order/,
    () => {
      wrap(needs, "mayPause", () => true);
      wrap(overlaps, "overlapObstacle", () => null);
      wrap(overlaps, "leftToOverlapMib", () => Infinity);
      wrap(shortages, "canSpare", () => true);
    },
    11,
  ],
];

afterEach(() => void vi.restoreAllMocks());

test.each(BUGS)("it notices when %s", async (_, caughtBy, plant, firstSeed = 0) => {
  plant();
  const failure = await firstFailure(caughtBy, firstSeed);
  expect(failure).toMatch(/^seed (\d+) broke .*\nreplay it with: SNUG_SEED=\1 /);
});

async function firstFailure(caughtBy: RegExp, firstSeed: number) {
  for (let tried = 0; tried < MOST_SEEDS; tried++) {
    const message = await simulate((firstSeed + tried) % MOST_SEEDS).then(
      () => "",
      (error) => error.message,
    );
    if (caughtBy.test(message)) return message;
  }
  return "no seed noticed";
}

/** Replaces a function by one that gets the real one, its `this` and its arguments. */
function wrap(holder, name: string, bug) {
  const real = holder[name];
  vi.spyOn(holder, name).mockImplementation(function (...given) {
    return bug(real.bind(this), this, ...given);
  });
}
