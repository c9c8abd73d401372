/** The run that could end first waits for the one that is paused for it. Neither may hang. */
import { execFileSync } from "node:child_process";
import { describe, test, type TestContext } from "vitest";
import { outcomes, until } from "../server/support.js";
import { growTo, PackedHome } from "./standoff.js";

/** Shell text for each side. The grower has the lock or the pipe once `taken` exists. */
const WAYS = [
  {
    way: "a polling lock",
    take: "trap 'rmdir lock' EXIT; trap exit TERM; mkdir lock",
    wait: "until mkdir lock 2>/dev/null; do sleep 0.01; done; rmdir lock",
  },
  { way: "flock", take: "exec 3> lock; flock 3", wait: "flock lock true" },
  {
    way: "a FIFO",
    take: "exec 3<> fifo",
    // Only the first attempt can be sure of a writer.
    wait: "[ $SNUG_ATTEMPT != 1 ] || cat fifo",
  },
];

/** Holds 235 MB while the text runs. `dd` waits on a full pipe, so it never wakes by itself. */
const holding = (text: string) =>
  `dd if=/dev/zero bs=235M count=1 | { head -c 1 > /dev/null; ${text}; }`;

const waiting = (wait: string) => `${until("taken")}; touch held; ${wait}`;
const runChild = (mib: number) => `touch held; snug run --job=child -- ${growTo(mib)}`;

/** The outcomes of all attempts of both runs, once both have succeeded. */
async function contend(context: TestContext, take: string, mib: number, waiterArgs: string[]) {
  const home = await PackedHome.start(context);
  execFileSync("mkfifo", [home.path("fifo")]);
  const grower = await home.submit("--job=grower", "-c", `${take}; touch taken; ${growTo(mib)}`);
  const waiter = await home.submit("--job=waiter", ...waiterArgs);
  const runs = [await home.until(grower, "succeeded"), await home.until(waiter, "succeeded")];
  context.expect(runs[0].attempts[0].pauses).not.toBeNull();
  return runs.flatMap(outcomes).sort();
}

describe.concurrent("a wait for a paused run", () => {
  test.for(WAYS)(
    "through $way ends in one kill, if nothing else helps",
    async ({ take, wait }, context) => {
      const ends = await contend(context, take, 235, ["-c", holding(waiting(wait))]);
      context.expect(ends).toEqual(["out_of_memory", "succeeded", "succeeded"]);
    },
  );

  test.for(WAYS)(
    "through $way lets it have the room that was kept",
    async ({ take, wait }, context) => {
      const ends = await contend(context, take, 200, ["--memory=280M", "-c", waiting(wait)]);
      context.expect(ends).toEqual(["succeeded", "succeeded"]);
    },
  );

  test("by its parent lets it have the room that was kept", async (context) => {
    const home = await PackedHome.start(context);
    const parent = await home.submit("--memory=280M", "-c", runChild(200));
    context.expect(outcomes(await home.until(parent, "succeeded"))).toEqual(["succeeded"]);
    const { attempts } = await home.show(parent + 1);
    context
      .expect(attempts)
      .toMatchObject([{ outcome: "succeeded", pauses: { is_paused: false } }]);
  });

  test("by its parent ends in the child's failure, if the two cannot fit", async (context) => {
    const home = await PackedHome.start(context);
    const parent = await home.submit("-c", holding(runChild(235)));
    context.expect(outcomes(await home.until(parent, "failed"))).toEqual(["failed"]);
    const { state, attempts } = await home.show(parent + 1);
    context.expect(state).toBe("failed");
    context
      .expect(attempts[0])
      .toMatchObject({ outcome: "out_of_memory", pauses: { is_paused: false } });
  });
});
