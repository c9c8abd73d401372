import "./seams.js";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { insist } from "./broken.js";
import { BatchChecks } from "./check-batches.js";
import { unfinished } from "./check-end.js";
import { MemoryChecks } from "./check-memory.js";
import { PassingChecks } from "./check-passing.js";
import { PauseChecks } from "./check-pauses.js";
import { RecordChecks } from "./check-records.js";
import { checkStart } from "./check-starts.js";
import { WaitingChecks } from "./check-waiting.js";
import { endFaults, planFaults, planFaultsInPauses } from "./faults.js";
import { stage } from "./stage.js";
import { User } from "./user.js";
import { TALLIED, World } from "./world.js";

const STORM_MS = 4000;
/** By then every call that the user planned has been made. */
const LAST_CALL_MS = STORM_MS + 1000;
const GIVE_UP_MS = 90_000;
const MOST_EVENTS = 500_000;
const SHOWN_LINES = 40;

/** Plays one seed, and returns its history. Throws at the first broken promise. */
export function simulate(seed: number): Promise<string[]> {
  return inWorld(seed, (world, escaped) =>
    play(world, escaped).catch((cause) => {
      throw new Error(failureText(seed, world, cause), { cause });
    }),
  );
}

/** `escaped` gathers the errors that would have brought a real process down. */
export async function inWorld(seed: number, act: (world: World, escaped: unknown[]) => unknown) {
  const world = new World(seed, mkdtempSync(join(tmpdir(), "snug-simulation-")));
  await world.database.open();
  stage.world = world;
  const uninstall = world.clock.install(world.random);
  const escaped: unknown[] = [];
  const catchEscaped = (error: unknown) => escaped.push(error);
  process.on("unhandledRejection", catchEscaped);
  try {
    await act(world, escaped);
    return world.history;
  } finally {
    process.off("unhandledRejection", catchEscaped);
    uninstall();
    await world.database.close();
    rmSync(world.home, { recursive: true });
  }
}

async function play(world: World, escaped: unknown[]) {
  const { clock } = world;
  const user = new User(world);
  const checks = [
    new RecordChecks(world, user),
    new WaitingChecks(world, user),
    new PassingChecks(world),
    new PauseChecks(world, user),
    new BatchChecks(world, user),
    ...world.machines.map((machine) => new MemoryChecks(world, machine)),
  ];
  for (const machine of world.machines) world.start(machine);
  user.plan(STORM_MS);
  planFaults(world, STORM_MS);
  planFaultsInPauses(world);
  clock.after(STORM_MS + 1, null, () => endFaults(world));

  let left: string | null = "it never grew calm";
  const review = () => {
    left = unfinished(world, user);
    if (world.server !== null) user.resumeAll();
    clock.after(500, null, review);
  };
  clock.after(LAST_CALL_MS, null, review);

  for (let events = 0, checked = 0; left !== null; events++) {
    await clock.step();
    if (escaped.length > 0) throw escaped[0];
    while (checked < world.executions.length) checkStart(world, user, world.executions[checked++]!);
    for (const one of checks) one.check();
    insist("the end", clock.now < GIVE_UP_MS && events < MOST_EVENTS, () => left!);
  }
}

function failureText(seed: number, { history }: World, { message }: Error) {
  const lines = history.filter((line) => !line.endsWith("resume"));
  return [
    `seed ${seed} broke ${message}`,
    `replay it with: SNUG_SEED=${seed} npx vitest run test/simulation/seeds`,
    ...(process.env.SNUG_SEED ? lines : lines.slice(-SHOWN_LINES)),
  ].join("\n");
}

const SEEDS_PER_TEST = 25;
/** About one seed in twenty has a deadlock, so fewer may have none by chance. */
const SEEDS_TO_SEE_ALL = 150;

/** Declares the tests of the seeds from `from` up to, but without, `to`. */
export function testSeeds(from: number, to: number) {
  const seen = new Set<string>();
  for (let first = from; first < to; first += SEEDS_PER_TEST) {
    test(`the seeds from ${first} keep the promises`, async () => {
      const failures: Error[] = [];
      for (let seed = first; seed < Math.min(to, first + SEEDS_PER_TEST); seed++) {
        const history = await simulate(seed).catch((error) => void failures.push(error));
        for (const kind of TALLIED) {
          if (history?.some((line) => line.includes(`  ${kind}: `))) seen.add(kind);
        }
      }
      for (const { message } of failures) console.error(message.split("\n")[0]);
      if (failures.length > 0) throw failures[0];
    });
  }

  const expected = to - from >= SEEDS_TO_SEE_ALL ? TALLIED : ["pause", "overlapping start"];
  test(`those seeds had each of: ${expected.join(", ")}`, () => {
    expect(expected.filter((kind) => !seen.has(kind))).toEqual([]);
  });
}
