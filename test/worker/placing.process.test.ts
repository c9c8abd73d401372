import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Fleet, history, kill } from "../support/fleet.js";
import { hogPath } from "../support/hog.js";
import { publicData } from "../support/needs.js";

type LabelSet = Record<string, string[]>;

const vectorsPath = publicData("vectors/label-hashes.json");
/** Both are hashed as the same bytes, since nothing marks where a key's values end. */
const STRUCTURAL = {
  a: { disk: ["none"], os: ["plan9"] },
  b: { disk: ["none", "os", "plan9"] },
};

function textsOf(labels: LabelSet) {
  return Object.entries(labels).flatMap(([key, values]) => values.map((one) => `${key}=${one}`));
}

async function expectApart(pairs: { a: LabelSet; b: LabelSet }[]) {
  const fleet = await Fleet.start();
  for (const [index, pair] of pairs.entries()) {
    const sets = [textsOf(pair.a), textsOf(pair.b)];
    const joinWith = (side: number) =>
      fleet.join(
        `w${index}-${side}`,
        sets[side].flatMap((text) => ["--label", text]),
      );
    // Where one set holds the other, the larger is `b`: it must not reach the worker of `a`.
    const second = await fleet.submit("true", { on: sets[1], wait_for_worker: true });
    const first = await fleet.submit("true", { on: sets[0], wait_for_worker: true });
    const queues = (await fleet.client.queues()).filter(({ waiting }) => waiting === 1);
    expect(queues.map(({ hash }) => hash)).toEqual([queues[0].hash, queues[0].hash]);

    await joinWith(0);
    expect(history(await fleet.ended(first))).toEqual([`w${index}-0:succeeded`]);
    expect((await fleet.client.run(second)).attempts).toEqual([]);
    await joinWith(1);
    expect(history(await fleet.ended(second))).toEqual([`w${index}-1:succeeded`]);
  }
}

describe("label sets with one hash", () => {
  it("stay apart", () => expectApart([STRUCTURAL]));

  it.skipIf(vectorsPath === null)("stay apart for every public pair", () =>
    expectApart(JSON.parse(readFileSync(vectorsPath!, "utf8")).collisions),
  );
});

describe("a fleet", () => {
  it("does not add up the CPUs of two workers, and tells later from never", async () => {
    const fleet = await Fleet.start();
    await Promise.all(["a", "b"].map((name) => fleet.join(name, ["--cpus", "4"])));
    await expect(fleet.submit("true", { cpus: "8" })).rejects.toThrow(/could never start.*8 CPUs/);

    const latch = fleet.latch();
    await Promise.all([1, 2].map(() => fleet.submit(latch.wait, { cpus: "3" })));
    const later = await fleet.submit("true", { cpus: "2" });
    expect(await fleet.home.ok(["why", String(later)])).toMatch(/needs 2 CPUs.*1 CPU/);
    latch.open();
    expect((await fleet.ended(later)).state).toBe("succeeded");
  });

  it("moves a run that ran out of memory to a larger worker", async () => {
    const fleet = await Fleet.start();
    await fleet.join("small", ["--memory", "128M"]);
    const latch = fleet.latch();
    const hog = `exec ${hogPath()} 300 $((SNUG_ATTEMPT == 1 ? 60000 : 0))`;
    const id = await fleet.submit(`${latch.wait}; ${hog}`, { memory: "auto" });
    await expect.poll(async () => history(await fleet.client.run(id))).toEqual(["small:null"]);
    await fleet.join("large", ["--memory", "2G"]);
    latch.open();
    expect(history(await fleet.ended(id))).toEqual(["small:out_of_memory", "large:succeeded"]);
  });

  it("drains several workers at once, and sums up a fleet in the server's status", async () => {
    const fleet = await Fleet.start();
    const { home } = fleet;
    await Promise.all(["a", "b", "c"].map((name) => fleet.join(name)));
    const drained = await home.snug(["workers", "drain", "a", "nobody", "b", "c", "a"]);
    expect(drained.status).toBe(2);
    expect(drained.stderr).toContain('there is no worker "nobody"');
    expect(drained.stderr.match(/\w+(?= is draining)/g)).toEqual(["a", "b", "c"]);

    const status = await home.ok(["server", "status"]);
    expect(status).toMatch(/^workers +1 ready, 3 draining; snug workers lists them$/m);
    const cpus = (await fleet.client.workers()).reduce((sum, worker) => sum + worker.cpus, 0);
    expect(status.match(/^room +\d+/gm)).toEqual([expect.stringMatching(` ${cpus}$`)]);
    expect(await home.json("workers", "resume", "a", "b")).toMatchObject([
      { name: "a", state: "ready" },
      { name: "b", state: "ready" },
    ]);
  });

  it("lets a drained worker finish, and gives it no more until it is resumed", async () => {
    const fleet = await Fleet.start();
    await fleet.join("a");
    const latch = fleet.latch();
    const running = await fleet.submit(latch.wait);
    await expect.poll(async () => (await fleet.worker("a")).running).toBe(1);
    await fleet.home.ok(["workers", "drain", "a"]);
    const next = await fleet.submit("true");
    latch.open();
    expect((await fleet.ended(running)).state).toBe("succeeded");
    expect((await fleet.client.run(next)).attempts).toEqual([]);
    await fleet.home.ok(["workers", "resume", "a"]);
    expect((await fleet.ended(next)).state).toBe("succeeded");
  });

  it("quarantines a worker that cannot launch, at no cost to the run", async () => {
    const fleet = await Fleet.start();
    const broken = await fleet.join("broken");
    for (let tries = 0; tries < 3; tries += 1) {
      const missing = await fleet.submit("", {}, { commands: [{ argv: ["no-such-program"] }] });
      expect((await fleet.ended(missing)).exit_code).toBe(127);
    }
    expect((await fleet.worker("broken")).state).toBe("ready");

    const claims = join(fleet.workersHome, "workers/broken/attempts");
    await expect.poll(() => fleet.filesOf("broken")).toEqual([]);
    rmSync(claims, { recursive: true });
    fleet.home.write(claims, "a file where the folder of claims should be");
    const id = await fleet.submit("true", { rerun: false });
    await expect.poll(async () => (await fleet.worker("broken")).quarantine).toContain(claims);
    await fleet.join("sound");
    const lost = Array(3).fill("broken:lost");
    expect(history(await fleet.ended(id))).toEqual([...lost, "sound:succeeded"]);

    await kill(broken);
    rmSync(claims);
    await fleet.join("broken");
    expect((await fleet.worker("broken")).state).toBe("ready");
  });

  it("gives a quarantined worker another chance by itself, also after a restart", async () => {
    const fleet = await Fleet.start();
    await fleet.join("a");
    const own = (await fleet.client.workers()).find((worker) => worker.embedded)!.name;
    const folders = [join(fleet.workersHome, "workers/a"), fleet.home.env.SNUG_HOME!];
    const claims = folders.map((folder) => join(folder, "attempts"));
    for (const path of claims) {
      rmSync(path, { recursive: true });
      fleet.home.write(path, "");
    }
    const [there, here] = [
      await fleet.submit("true"),
      await fleet.submit("true", { on: ["pool=head"] }),
    ];
    for (const name of ["a", own]) {
      await expect.poll(async () => (await fleet.worker(name)).state).toBe("quarantined");
    }
    const retry = new RegExp(`tries again in \\d+s, or at once after .snug workers resume ${own}`);
    await expect.poll(async () => (await fleet.client.why(here)).text).toMatch(retry);
    await expect.poll(() => fleet.home.ok(["workers"])).toMatch(retry);

    const mend = (path: string) => {
      rmSync(path);
      mkdirSync(path);
    };
    mend(claims[1]!);
    expect((await fleet.ended(here)).state).toBe("succeeded");
    expect(await fleet.worker(own)).toMatchObject({ state: "ready", trial_in_ms: null });

    await fleet.killServer();
    mend(claims[0]!);
    await fleet.startServer();
    expect((await fleet.ended(there)).state).toBe("succeeded");
    // If the kill fell amid a trial, the new server does not count that one.
    expect((await fleet.ended(await fleet.submit("true"))).state).toBe("succeeded");
    expect((await fleet.worker("a")).state).toBe("ready");
  });

  it("refuses a run by naming what every worker is short of", async () => {
    const fleet = await Fleet.start();
    await Promise.all([fleet.join("a", ["--cpus", "4"]), fleet.join("b", ["--memory", "2G"])]);
    await expect(fleet.submit("", { gpus: 1 })).rejects.toThrow(/needs 1 GPU; .* has 0 GPUs/);
    await expect(fleet.submit("", { cpus: "4", memory: "2G" })).rejects.toThrow(
      "needs 4 CPUs and 2 GB, and none of 2 workers has all that",
    );
  });

  it("tells a worker that asks for TLS where there is none", async () => {
    const fleet = await Fleet.start();
    const worker = fleet.spawn("a", ["--server", fleet.url.replace("http", "https")]);
    await expect.poll(() => worker.output.stderr).toContain("it does not speak TLS");
  });
});
