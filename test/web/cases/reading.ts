import { expect, test } from "vitest";
import { Fleet } from "../../support/fleet.js";
import { hogPath } from "../../support/hog.js";
import { Home } from "../../support/home.js";
import { scripted, success } from "../../support/scripted-worker.js";
import { linkOf, runPlan } from "../support.js";
import type { OpenTab } from "../tab.js";

const MARKUP = `<img src=x onerror="throw 1"><b>bold</b>`;

export function reading(open: OpenTab) {
  test("every empty page names the command that fills it, accessibly", async () => {
    const home = await Home.withServer("--no-worker");
    const tab = await open((await linkOf(home)).url);
    const commands = {
      "": "snug run -- ",
      runs: "snug submit -- ",
      jobs: "snug run -- ",
      fleet: "snug submit -- ",
      capacity: "snug token create",
      plans: "snug plan run",
      "runs/9": "snug ls",
    };
    for (const [address, command] of Object.entries(commands)) {
      await tab.visit(address);
      await tab.shows(command);
      expect(await tab.violations(), address).toEqual([]);
    }
  });

  test("every full page says its facts accessibly: light and wide, dark and narrow", async () => {
    const home = await Home.withServer();
    const input = home.write("reads.txt", "ACGT".repeat(1000));
    const align = ["run", "--job", "align", "--input", input, "--memory", "64M"];
    await home.ok([...align, "--", hogPath(), "20"]);
    await home.snug([...align, "--", hogPath(), "200", "20000"]);
    await runPlan(home);
    const holder = await home.submit("--memory", "1500M", "--", "sleep", "600");
    const waiter = await home.submit("--memory", "1G", "--", "true");
    const facts = {
      "": /1\.46 GB granted of 2 GB[^]*align/,
      jobs: /align[^]*CPUs applied/,
      "job?name=align": /64M memory[^]*cut to[^]*Run 2 ran out[^]*no raise[^]*against input/,
      runs: /waiting[^]*running[^]*failed/,
      "runs/2": /Attempt 1\s+out of memory/,
      "runs/3": /Receipt[^]*shard-01[^]*scratch[^]*hello\s+succeeded/,
      [`runs/${waiter}`]: new RegExp(`needs 1 GB.*run ${holder}`),
      fleet: /pool=default\s+1\s+1/,
      "capacity?memory=1G": /later[^]*too little is free now/,
      plans: /budget of 5,000 inodes[^]*shard-01\s+succeeded/,
    };
    const { url } = await linkOf(home);
    const narrow = { colorScheme: "dark", viewport: { width: 360, height: 700 } } as const;
    for (const tab of [await open(url), await open(url, narrow)]) {
      for (const [address, fact] of Object.entries(facts)) {
        await tab.visit(address);
        await tab.shows(fact);
        expect(await tab.violations(), address).toEqual([]);
        expect(await tab.clipped(), address).toEqual([]);
      }
    }
  });

  test("a run's chart has its pauses, and a job's card its shape, accessibly", async () => {
    const fleet = await Fleet.start();
    const { session, next } = await scripted(fleet);
    const run = await fleet.submit("true");
    await next();
    const latest = [{ sinceStartMs: 100, durationMs: 400, usedMib: 30, forRun: 7 }];
    const pauses = { count: 1, totalMs: 400, isPaused: true, latest };
    const samples = [{ id: { run, number: 1 }, memoryBytes: 30e6, pauses }];
    await session.report({ ended: [], samples });
    const map = "map --job shaped --on pool=head --cpus 0.5 --".split(" ");
    await fleet.home.ok([...map, hogPath(), "20", ":::", "1500", "1500", "1500"]);

    const tab = await open((await linkOf(fleet.home)).url);
    const charts = {
      [`runs/${run}`]: /paused for 400ms so far, now so that run 7 has room/,
      "job?name=shaped": /over its runtime: .* MB, of a \d+ MB need/,
    };
    for (const [address, name] of Object.entries(charts)) {
      await tab.visit(address);
      await tab.page.getByRole("img", { name }).waitFor();
      expect(await tab.violations(), address).toEqual([]);
    }
    await tab.visit("runs");
    await tab.shows("paused now for run 7");
    const shown = await fleet.home.ok(["config", "show", "shaped"]);
    expect(shown).toMatch(/^need +\d+ MB; its shape is [▁-█]{20}, \d+ MB on average$/m);
    await session.report({ ended: [success(run, 0, 0)], samples: [] });
  });

  test("the capacity form answers, and names a bad size", async () => {
    const tab = await open((await linkOf(await Home.withServer())).url);
    await tab.link("Capacity").click();
    await tab.shows("room for 2 runs");
    await tab.page.getByLabel("Labels").fill("disk=ssd");
    await tab.button("Check").click();
    await tab.shows(/never[^]*lacks disk=ssd/);
    await tab.page.getByLabel("Memory").fill("4");
    await tab.button("Check").click();
    await tab.shows("give a unit, such as 4G");
  });

  test("markup and escape codes in names, labels and logs stay text", async () => {
    const home = await Home.withServer("--label", "rack=<b>7</b>");
    const job = `${MARKUP}\u202e`;
    await home.ok([
      "run",
      "--job",
      job,
      "--on",
      "rack=<b>7</b>",
      "--",
      "echo",
      `\x1b[31m${MARKUP}`,
    ]);
    const tab = await open((await linkOf(home)).url);
    const texts = {
      runs: `${MARKUP}\\u202e`,
      fleet: "rack=<b>7</b>",
      jobs: `${MARKUP}\\u202e`,
      "runs/1": `\n\\x1b[31m${MARKUP}\n`,
      [`job?name=${encodeURIComponent(job)}`]: "Peak memory by run",
    };
    for (const [address, text] of Object.entries(texts)) {
      await tab.visit(address);
      await tab.shows(text);
      expect(await tab.main.locator("img, b").count()).toBe(0);
    }
    await expect.poll(() => tab.page.title()).toBe(`${MARKUP}\\u202e · snug`);
  });
}
