import { describe, expect, it } from "vitest";
import { replay } from "../../src/index.js";
import { hogPath } from "../support/hog.js";
import { Home } from "../support/home.js";
import { grants, killServer, outcomes } from "./support.js";

const MIB = 1024 * 1024;

function expectWithin(mib: number, least: number, most: number) {
  expect(mib).toBeGreaterThanOrEqual(least);
  expect(mib).toBeLessThanOrEqual(most);
}

async function hog(home: Home, mib: number, ...flags: string[]) {
  return home.ended(await home.submit("--job", "hog", ...flags, "--", hogPath(), String(mib)));
}

describe("the percentile policy", () => {
  const percentile = ["--sizing", "percentile"];

  it("grants 512 MiB after three runs of 300, across a restart, and says why", async () => {
    const home = await Home.withServer();
    for (let run = 1; run <= 3; run += 1)
      expect((await hog(home, 300, ...percentile)).request_source).toBe("default");
    await killServer(home);
    const fourth = await hog(home, 300, ...percentile);
    expect([fourth.request_source, fourth.request_runs, ...grants(fourth)]).toEqual([
      "learned",
      3,
      512,
    ]);
    const { learned } = await home.json("config", "show", "hog");
    expect(learned).toMatchObject({ runs: 4, memory_mb: 512, cpus: 1, applied: true });
    expect(learned.text).toBe("learned from 4 runs: 0.5 GB, 1 CPU");

    const unlearned = await hog(home, 10, ...percentile, "--no-learn");
    expect(unlearned).toMatchObject({ request_source: "default", learn: false });
    expect(await home.ok(["show", String(unlearned.id)])).toContain("(a default: learning is off)");
    await home.ok(["forget", "hog"]);
    expect((await hog(home, 10, ...percentile)).request_source).toBe("default");
  });

  it("raises after a real kill, and forgets the raise 20 successes later", async () => {
    const home = await Home.withServer();
    const small = (runs: number) =>
      home.ok(["map", "--job", "hog", ...percentile, "--", hogPath()], {
        input: "5\n".repeat(runs),
      });
    const learnedMib = async () => (await home.json("jobs"))[0].learned.memory_mb;
    await small(20);
    const script = `exec ${hogPath()} 400 $((SNUG_ATTEMPT == 1 ? 60000 : 0))`;
    const killed = await home.ended(
      await home.submit("--job", "hog", ...percentile, "--strict", "-c", script),
    );
    expect(outcomes(killed)).toEqual(["out_of_memory", "succeeded"]);
    const [before, raised] = grants(killed);
    expect(before).toBe(256);
    expect(raised).toBeGreaterThanOrEqual(384);
    await small(19);
    expect(await learnedMib()).toBe(raised);
    await small(1);
    expect(await learnedMib()).toBe(256);
  });
});

describe("the adaptive policy", () => {
  it("follows the size of the input, and grants what replay does", async () => {
    const home = await Home.withServer();
    const runs = [];
    for (const mib of [100, 400, 200, 300, 50, 350, 150, 250, 60, 390]) {
      home.write("input", Buffer.alloc(mib * 1000));
      runs.push(await hog(home, mib, "--input", "input"));
    }
    const [small, large] = runs.slice(-2).map((run) => grants(run)[0]);
    expectWithin(small, 61, 199);
    expectWithin(large, 391, 599);
    home.write("input", Buffer.alloc(60_000));
    const { learned } = await home.json("config", "show", "hog", "--input", "input");
    expectWithin(learned.memory_mb, 61, 199);

    const rows = runs.map(({ input_bytes, attempts: [attempt] }) => ({
      job: "hog",
      inputBytes: input_bytes,
      requestedMemoryBytes: 1024 * MIB,
      peakMemoryBytes: attempt.peak_memory_bytes,
      runtimeSeconds: attempt.duration_ms / 1000,
      startSeconds: null,
      endSeconds: null,
    }));
    const { allocationsMib } = replay(rows, { policy: "adaptive", concurrent: false });
    expect(runs.map((run) => grants(run)[0])).toEqual(allocationsMib.map(([first]) => first));
  });

  it.each([100, 70])(
    "holds steady for a command that takes %i percent of its grant",
    async (percent) => {
      const home = await Home.withServer("--cpus", "16");
      const script = `: {}; exec ${hogPath()} $((SNUG_MEMORY_MIB * ${percent} / 100))`;
      await home.ok(["map", "--job", "greedy", "--max-running", "1", "-c", script], {
        input: "x\n".repeat(25),
      });
      const last = grants(await home.show(25))[0];
      expectWithin(last, 64, 256);
      expect((await home.json("jobs"))[0].learned.notes.join()).toContain("of whatever memory");
    },
  );
});
