/** The tests of pausing that need cgroup v1, much memory, or a long pause. */
import { existsSync } from "node:fs";
import { describe, test } from "vitest";
import { needCgroup1 } from "../runner/modes.js";
import { killServer, linesOf, outcomes } from "../server/support.js";
import {
  endWell,
  GROW,
  isGrowerStopped,
  PackedHome,
  pausedFor,
  ROOM,
  standoff,
  startHolder,
} from "./standoff.js";

const hasCgroup1 = needCgroup1();

describe.concurrent("a pause", () => {
  test.runIf(hasCgroup1)("comes before the kernel's kill under cgroup v1", async (context) => {
    const home = await PackedHome.start(context, "--limits=cgroup1");
    await endWell(home, await standoff(home));
  });

  test("counts towards neither --timeout nor the learned runtime", async (context) => {
    const { expect } = context;
    const timeoutMs = 15_000;
    const home = await PackedHome.start(context);
    const runs = await standoff(home, [`--timeout=${timeoutMs / 1000}s`]);
    await pausedFor(home, runs.grower, timeoutMs);
    const { duration_ms, runtime_ms, pauses } = await endWell(home, runs);
    expect(runtime_ms).toBe(duration_ms - pauses.total_ms);
    const { learned } = (await home.json("jobs")).find(({ job }) => job === "grower");
    expect(learned.expected_runtime_ms).toBe(runtime_ms);
  });

  test.for([
    ["is stopped", (home) => home.ok(["server", "stop"])],
    ["stays dead", (home) => killServer(home)],
  ] as const)("ends if the server %s", async ([, leave], context) => {
    const home = await PackedHome.start(context, "--limits=watchdog");
    const { grower } = await standoff(home, [], `${GROW}; touch grown`);
    await home.poll(() => isGrowerStopped(home)).toBe(true);
    await leave(home);
    await home.poll(() => existsSync(home.path("grown"))).toBe(true);
    await home.startServer(...ROOM);
    const { attempts } = await home.ended(grower);
    context
      .expect(attempts)
      .toMatchObject([{ outcome: "succeeded", pauses: { is_paused: false } }]);
  });

  test("is never forced on a run that counts at its whole grant", async (context) => {
    const { expect } = context;
    const home = await PackedHome.start(context, "--limits=watchdog");
    const holder = await startHolder(home);
    const large = await home.submit("--memory=300M", "--", "true");
    expect(await home.json("why", String(large))).toMatchObject({
      reason: { kind: "no_room", overlap: { kind: "unsafe" } },
      text: expect.stringContaining("to reach their peaks in turn"),
    });
    await home.ok(["cancel", String(large)]);

    const text = "./hog 235 60000 --step-ms 5";
    for (const [command, ...args] of [
      ["submit", "--job=declared", "--memory=150M", "-c", text],
      ["submit", "--job=strict", "--strict", "--memory=auto..150M", "-c", text],
      ["submit", "--job=percentile", "--sizing=percentile", "-c", text],
      ["submit", "--job=answering", "--no-pause", "-c", text],
      ["sbatch", "--parsable", "--wrap", text],
    ]) {
      const id = Number(await home.ok([command!, ...args]));
      const first = async () => (await home.show(id)).attempts[0];
      await home.poll(async () => (await first())?.outcome).toBeTruthy();
      expect(await first(), args[0]).toMatchObject({ outcome: "out_of_memory", pauses: null });
      await home.snug(["cancel", String(id)]);
    }
    home.write("go", "");
    expect(outcomes(await home.ended(holder))).toEqual(["succeeded"]);
  });
});

test.for(["auto", "watchdog"])(
  "a first batch of hungry commands has no kill, with limits %s",
  async (limits, context) => {
    const { expect } = context;
    // By their CPUs and default grants, all would start at once and want three times the room.
    const home = await PackedHome.start(context, "--cpus=8", `--limits=${limits}`);
    const text = "echo {} >> starts; ./hog 150 300 --step-ms 10";
    await home.ok(["map", "--job=hungry", "-c", text], { input: "1\n2\n3\n4\n5\n6\n7\n8\n" });
    expect((await home.json("ls")).map(outcomes)).toEqual(Array(8).fill(["succeeded"]));
    expect(linesOf(home, "starts").sort().join("")).toBe("12345678");
  },
);
