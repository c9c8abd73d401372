import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Home } from "../support/home.js";
import { clientOf, killServer, linesOf } from "./support.js";

const values = (count) => Array.from({ length: count }, (_, at) => `${at + 1}\n`).join("");
const pruneAll = (home) => home.ok(["gc", "--older-than", "0s"]);

it("prunes runs and their files by its rule, and keeps what was learned", async () => {
  const home = await Home.withServer("--keep-runs", "5");
  const failed = await home.submit("--", "false");
  const dependant = await home.submit("--after", String(failed), "--", "true");
  await home.ok(["map", "--job", "talk", "--", "printf", "%5000s"], { input: "x\n".repeat(40) });
  await home.ok(["gc"]);
  const kept = (await home.json("ls")).map((run) => run.id);
  expect(kept).toEqual([failed, dependant, 38, 39, 40, 41, 42]);
  expect(readdirSync(join(home.env.SNUG_HOME!, "logs/0"))).toHaveLength(5);
  expect((await home.json("config", "show", "talk")).learned.runs).toBe(40);
  await pruneAll(home);
  expect(await home.submit("--", "true")).toBe(43);
});

it("keeps a failure while a run that could be retried comes after it", async () => {
  const home = await Home.withServer("--keep-runs", "1");
  const failed = await home.submit("--", "false");
  const dependant = await home.submit("--after", String(failed), "--", "true");
  await home.ended(failed);
  await home.ok(["cancel", String(dependant)]);
  await home.ok(["gc"]);
  await home.ok(["retry", String(dependant)]);
  expect((await home.json("why", String(dependant))).text).toMatch(/run 1.*failed/);
});

describe("a batch whose first run failed", () => {
  const map = ["-c", "echo {} >> ran; [ {} != 1 ] || [ -e mended ]"];

  async function failedBatch() {
    const home = await Home.withServer("--keep-runs", "10");
    expect((await home.snug(["map", ...map], { input: values(20) })).status).toBe(1);
    await home.ok(["gc"]);
    return home;
  }

  it("stays failed, with its counts, while some of it is pruned", async () => {
    const home = await failedBatch();
    expect(await (await clientOf(home)).batch(1)).toMatchObject({
      id: "b1",
      counts: { succeeded: 19, failed: 1, cancelled: 0, running: 0, waiting: 0 },
      pruned: { succeeded: 9, failed: 0, cancelled: 0 },
    });
    const waited = await home.snug(["wait", "b1"]);
    expect([waited.status, waited.stderr]).toEqual([1, expect.stringContaining("19 succeeded")]);
    const after = await home.submit("--after", "b1", "--", "true");
    expect((await home.json("why", String(after))).text).toMatch(/run 1.*failed/);

    home.write("mended", "");
    await home.ok(["retry", "b1"]);
    await home.ok(["wait", "b1", String(after)]);
  });

  it("stays failed once all of it is pruned, and says what can no longer be done", async () => {
    const home = await failedBatch();
    await pruneAll(home);
    await killServer(home);
    expect(await home.json("ls")).toEqual([]);
    expect((await home.snug(["wait", "b1"])).status).toBe(1);
    expect(await home.ok(["show", "b1"])).toMatch(/b1: 19 succeeded, 1 failed/);
    for (const args of [
      ["show", "b1", "--json"],
      ["logs", "b1"],
      ["retry", "b1"],
      ["run", "--after", "b1", "--", "touch", "never"],
    ]) {
      const { status, stderr } = await home.snug(args);
      expect(status, args.join(" ")).not.toBe(0);
      expect(stderr).toContain("pruning has removed");
    }
    const unaware = (await clientOf(home)).watch({ batches: [1] });
    await expect(unaware.next()).rejects.toThrow("pruning has removed");
  });

  it("is resumed as if nothing had been pruned", async () => {
    const home = await failedBatch();
    await pruneAll(home);
    home.write("mended", "");
    await home.ok(["map", "--resume", ...map], { input: values(21) });
    expect(linesOf(home, "ran").slice(20)).toEqual(["21"]);
    await home.ok(["map", "--resume-failed", ...map], { input: values(21) });
    expect(linesOf(home, "ran").slice(20)).toEqual(["21", "1"]);
  });
});

it("lets a run follow a batch that succeeded and is pruned", async () => {
  const home = await Home.withServer();
  await home.ok(["map", "--", "true"], { input: values(3) });
  await pruneAll(home);
  await home.ok(["wait", "b1"]);
  expect(await home.ok(["run", "--after", "b1", "--", "echo", "hi"])).toBe("hi\n");
});

it("retries all of a cancelled batch that is larger than the count it keeps", async () => {
  const home = await Home.withServer("--keep-runs", "600");
  await home.ok(["pause"]);
  await home.ok(["map", "--detach", "--", "true"], { input: values(1200) });
  await home.ok(["cancel", "b1"]);
  await home.ok(["gc"]);
  await home.ok(["retry", "b1"]);
  expect((await (await clientOf(home)).batch(1)).counts).toMatchObject({ waiting: 1200 });
});

it("reports a pruned failure to the next wait --all, once", async () => {
  const home = await Home.withServer();
  await home.until(await home.submit("--", "false"), "failed");
  await pruneAll(home);
  await killServer(home);
  expect((await home.snug(["wait", "--all"])).status).toBe(1);
  expect((await home.snug(["wait", "--all"])).status).toBe(0);
});

it("lists more runs than a page holds, whole and in order", async () => {
  const home = await Home.withServer();
  await home.ok(["pause"]);
  await home.ok(["map", "--detach", "--", "true"], { input: values(1300) });
  const ids = (runs) => runs.map((run) => `${run.id}\n`).join("");
  expect(ids(await home.json("show", "b1"))).toBe(values(1300));
  expect(ids(await home.json("ls"))).toBe(values(1300));
  const client = await clientOf(home);
  expect(ids(await client.runs({ limit: 2 }))).toBe("1299\n1300\n");
  expect(ids(await client.runs({ above: 600, limit: 2 }))).toBe("601\n602\n");
});
