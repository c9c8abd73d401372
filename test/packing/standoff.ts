/**
 * Two runs that cannot both peak in a room of 400 MB. The holder is at its peak until the file `go`
 * exists, so the grower must be paused on the way to its own.
 */
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { expect, type TestContext } from "vitest";
import { linesOf, outcomes } from "../server/support.js";
import { hogPath } from "../support/hog.js";
import { Home } from "../support/home.js";

/** Each first run is granted 100 MB. */
export const ROOM = ["--cpus", "4", "--memory", "400M"];

const STARTED = "echo $SNUG_RUN >> starts";
/**
 * An idle run might be waiting for the paused one, and snug would in time kill one of them. The work
 * also ends with the test's folder, as a test may fail while it has no server to cancel its runs.
 */
const WORK_UNTIL_GO =
  "while [ -e hog -a ! -e go ]; do head -c 4M /dev/zero >/dev/null; sleep 0.1; done";
export const HOLD = `${STARTED}; ./hog 235 280000 --ready held --until go & ${WORK_UNTIL_GO}; wait`;

/** It grows slowly enough for a busy machine to stop it in time. */
export const growTo = (mib: number) => `./hog ${mib} --after held --step-ms 10`;
export const GROW = `${STARTED}; echo $$ > grower; ${growTo(235)}`;

/** The home of a test that may run beside others, with `./hog` in its folder. */
export class PackedHome extends Home {
  constructor(private readonly context: TestContext) {
    super(context.onTestFinished);
    symlinkSync(hogPath(), this.path("hog"));
  }

  static async start(context: TestContext, ...flags: string[]) {
    const home = new PackedHome(context);
    await home.startServer(...ROOM, ...flags);
    return home;
  }

  /** Only a test's own `expect` can poll while other tests run. */
  override poll<Value>(read: () => Value) {
    return this.context.expect.poll(read);
  }
}

export async function startHolder(home: Home, text = HOLD) {
  const id = await home.submit("--job=holder", "-c", text);
  await home.poll(() => existsSync(home.path("held"))).toBe(true);
  return id;
}

/** Returns once the grower stands still. */
export async function standoff(home: Home, growerFlags: string[] = [], growerText = GROW) {
  const holder = await startHolder(home);
  const grower = await home.submit("--job=grower", ...growerFlags, "-c", growerText);
  await pausedFor(home, grower, 0);
  return { holder, grower };
}

/** Waits until a run's present pause has lasted so long. */
export async function pausedFor(home: Home, id: number, leastMs: number) {
  const pausedMs = async () => (await home.json("why", String(id))).pause?.duration_ms ?? -1;
  await home.poll(pausedMs).toBeGreaterThanOrEqual(leastMs);
}

/** Lets the holder end, and expects both to succeed from their one start. Returns the grower's attempt. */
export async function endWell(home: Home, { holder, grower }: { holder: number; grower: number }) {
  home.write("go", "");
  const runs = [await home.ended(holder), await home.ended(grower)];
  expect(runs.map(outcomes)).toEqual([["succeeded"], ["succeeded"]]);
  expect(linesOf(home, "starts").map(Number).sort()).toEqual([holder, grower]);
  const [attempt] = runs[1].attempts;
  expect(attempt.pauses).toMatchObject({ is_paused: false });
  return attempt;
}

/** Only for limits under which a pause is a SIGSTOP. */
export function isGrowerStopped(home: Home) {
  return /\) T /.test(readFileSync(`/proc/${linesOf(home, "grower")[0]}/stat`, "utf8"));
}
