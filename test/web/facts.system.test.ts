/** What the pages say of workers, jobs, capacity and plans, and that the terminal says the same. */
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { RunOptions } from "../../src/api/submission.js";
import { MIB } from "../../src/core/units.js";
import { Fleet } from "../support/fleet.js";
import { helloOf } from "../support/hello.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { scripted, success } from "../support/scripted-worker.js";
import { launchChromium } from "./chromium.js";
import { linkOf } from "./support.js";
import { Tab } from "./tab.js";

const ROOM = { cpus: 4, memoryMib: 1024 };
const NEXTFLOW =
  "NFCORE_RNASEQ:RNASEQ:FASTQ_ALIGN_HISAT2:BAM_SORT_STATS_SAMTOOLS:BAM_STATS:SAMTOOLS";

describe.runIf(needProgram("chromium", "chromium"))("the dashboard's facts in Chromium", () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  async function open(home: Home, address: string) {
    const tab = await Tab.open(browser, (await linkOf(home)).url);
    await tab.visit(address);
    return tab;
  }

  test("Fleet: a wait ages, a drained worker serves nothing, and labels read as typed", async () => {
    const fleet = await Fleet.start();
    await scripted(fleet, helloOf("ci-1", ROOM, ["disk=ssd", "disk=nvme"]));
    await fleet.client.steerWorker("drain", "ci-1");
    await fleet.submit("true", { on: ["disk=ssd", "disk=nvme", "disk=ssd|tape"] });
    const tab = await open(fleet.home, "fleet");
    const queues = tab.card("Queues");
    await tab.shows("no worker (1 draining)", queues);
    const labels = ["disk=nvme", "disk=ssd", "disk=ssd|tape", "pool=default"];
    expect(await queues.locator("code").allInnerTexts()).toEqual(labels);
    const note = /ci-1 is draining, and starts nothing until .?snug workers resume ci-1/;
    await tab.shows(/disk=nvme\s+disk=ssd\s/, tab.card("Workers"));
    await tab.shows(note);
    expect(await tab.violations()).toEqual([]);

    const listed = await fleet.home.ok(["queues"]);
    expect(listed).toContain(labels.join(" "));
    expect(listed).toMatch(/ no worker \(1 draining\)\n/);
    expect(await fleet.home.ok(["workers"])).toMatch(note);
    expect(await fleet.home.ok(["capacity", "--memory", "1G"])).toContain(
      "of 1 worker in the pool default, none that is ready can take",
    );
    expect(await fleet.client.queues()).toMatchObject([
      { workers: 1, worker_names: ["ci-1"], serving_workers: 0, serving_worker_names: [] },
    ]);

    // Nothing runs, and nothing is committed.
    const wait = queues.locator('[data-title="Oldest wait"]');
    const seen = new Set<string>();
    await expect.poll(async () => seen.add(await wait.innerText()).size).toBeGreaterThan(2);
  });

  test("Capacity: it takes what --on takes, heeds a pause, and speaks of workers", async () => {
    const fleet = await Fleet.start();
    await scripted(fleet, helloOf("ci-1", ROOM, ["pool=ci", "data=/mnt/ref", "card=Tesla T4"]));
    await scripted(fleet, helloOf("ci-2", ROOM, ["pool=ci", "data=/mnt/ref"]));
    const tab = await open(fleet.home, "capacity?pool=head");
    /** Asks both faces, and expects the same answer and causes of each. */
    const ask = async (labels: string[], answer: string, causes: RegExp) => {
      await tab.page.getByLabel("Labels").fill(labels.join(" "));
      await tab.button("Check").click();
      await tab.shows(answer.replace(": ", "\n").replaceAll("`", ""));
      await tab.shows(causes);
      const flags = labels.flatMap((label) => ["--feature", label]);
      const printed = await fleet.home.ok(["capacity", "--memory", "1G", ...flags]);
      expect(printed.split("\n")[0]).toBe(answer);
      expect(printed).toMatch(causes);
    };
    const room = "room for 1 run of 1 CPU and 1 GB, on 1 of 2 workers in the pool ci";
    const labels = ["card=Tesla T4", "data=/mnt/ref|/srv/ref", "pool=ci"];
    await ask(labels, `now: ${room}`, /lacks card=Tesla T4\s+(1\s+)?ci-2/);
    expect(await tab.page.getByLabel("Pool").inputValue()).toBe("ci");

    await fleet.client.steerWorker("drain", "ci-2");
    await fleet.home.ok(["pause"]);
    const paused = "the server is paused, so nothing starts until `snug resume`";
    await ask(["pool=ci"], `later: ${paused}; there is ${room}`, /draining\s+(1\s+)?ci-2/);
    expect(await tab.violations()).toEqual([]);
    const report = await fleet.home.json("capacity", "--memory", "1G", "--feature", "pool:ci");
    expect(report).toMatchObject({ free_slots: 1, paused: true, request: { partition: "ci" } });

    await tab.visit("fleet");
    await tab.shows("The server is paused");
    expect((await fleet.home.snug(["queues"])).stderr).toContain(paused);

    await tab.visit("capacity?labels=pool=`cj`");
    await tab.shows('No worker is in the pool "`cj`"; the pools are ci, head.');
    await tab.visit("capacity?pool=ci&labels=ssd");
    await tab.shows('"ssd" is not a label');
  });

  test("Resources: a raise is claimed only where runs get one, and Learned is one figure", async () => {
    const fleet = await Fleet.start();
    const { session, next } = await scripted(fleet, helloOf("w", ROOM));
    /** Its first attempt ends as told. Any retry is left running. */
    const run = async (name: string, options: RunOptions, peakMib: number | "killed") => {
      const id = await fleet.submit(
        "true",
        { cpus: "auto", ...options },
        { job: { project: "", name } },
      );
      while ((await next())?.launch?.id.run !== id);
      const report = success(id, Date.now() - 10, Date.now());
      if (peakMib === "killed") report.ending = { kind: "out_of_memory", cause: "limit" };
      else
        report.usage = { ...report.usage, peakMemoryBytes: peakMib * MIB, measuredBy: "watchdog" };
      await session.report({ ended: [report], samples: [] });
      return id;
    };
    await run("capped", { memory: "64M" }, "killed");
    await run("early", { memory: "auto", sizing: "percentile" }, "killed");
    await run("raised", { memory: "auto" }, "killed");
    await run("small", { memory: "200M" }, 20);
    await run("small", { memory: "40M" }, 20);
    const facts = {
      capped: [
        /over 64 MB/,
        /1 ran out of memory at the declared maximum of 64 MB, which allows no raise/,
      ],
      early: [/needs 3 successful runs/, /2 ran out of memory; other runs get no raise yet/],
      raised: [/384 MB/, /3 ran out of memory, so runs are raised to 384 MB; that ends after 20/],
      small: [/40M memory/, /cut to the declared maximum, which makes 40 MB/],
    };
    const tab = await open(fleet.home, "jobs");
    const learned = tab.main.getByRole("row", { name: "small" }).locator('[data-title="Learned"]');
    const figure = await learned.innerText();
    expect(parseInt(figure)).toBeGreaterThan(40);
    for (const [name, texts] of Object.entries(facts)) {
      await tab.visit(`job?name=${name}`);
      const shown = await fleet.home.ok(["config", "show", name]);
      for (const text of texts) {
        await tab.shows(text, tab.card("Resources"));
        expect(shown).toMatch(text);
      }
      const said = shown + (await tab.card("Resources").innerText());
      expect(/raised to|is raised/i.test(said), name).toBe(name === "raised");
      if (name === "small") expect(shown).toMatch(new RegExp(`\nlearned +${figure}`));
    }
    await tab.shows(new RegExp(`Last asked\\s+40M memory[^]*Learned\\s+${figure}`));
    expect(await tab.violations()).toEqual([]);
    expect(await fleet.home.ok(["jobs"])).toMatch(new RegExp(`\nsmall .* ${figure} .* 40M\n`));
    // Other declared memory would drop the raise.
    expect(await fleet.home.ok(["config", "show", "capped", "--memory", "1G"])).not.toContain(
      "ran out",
    );
    // The server would wait out this worker's lease before it stopped.
    const retries = [2, 3].map((run) => ({ ...success(run, 0, 0), id: { run, number: 2 } }));
    await session.report({ ended: retries, samples: [] });
  });

  test("long names are whole on every page, and jobs of one name say their projects", async () => {
    const fleet = await Fleet.start();
    for (const [project, end] of [
      ["/a/lab/rna", "SORT"],
      ["/a/old/rna", "SORT"],
      ["/a/old/rna", "INDEX"],
    ]) {
      const job = { project, name: `${NEXTFLOW}_${end}` };
      await fleet.ended(await fleet.submit("sleep 0.1", { on: ["pool=head"] }, { job }));
    }
    const waits = ["--job", `${NEXTFLOW}_STATS`, "--wait-for-worker", "--on", "pool=none"];
    await fleet.home.ok(["map", "--detach", ...waits, "--", "echo", ":::", "a"]);
    const tab = await open(fleet.home, "");
    const both = [/SORT\s+lab\/rna/, /SORT\s+old\/rna/];
    const pages: [address: string, title: string, ...texts: (string | RegExp)[]][] = [
      ["", "Overview", ...both],
      ["jobs", "Jobs", ...both],
      ["runs", "Runs", "Open batches", "SORT in lab/rna", "SORT in old/rna"],
      ["runs/1", "Run 1", /SORT[^]*Project\s+\/a\/lab\/rna/],
      ["batches/1", "Batch b1", /STATS[^]*echo a/],
      [`job?name=${NEXTFLOW}_SORT&project=/a/old/rna`, "_SORT", "Latest runs"],
    ];
    for (const width of [1280, 375]) {
      await tab.page.setViewportSize({ width, height: 800 });
      for (const [address, title, ...texts] of pages) {
        await tab.visit(address);
        await tab.reaches(title);
        for (const text of texts) await tab.shows(text);
        // A chart follows the window's width a frame later.
        await expect.poll(() => tab.clipped(), { message: address }).toEqual([]);
      }
    }
    const listed = await fleet.home.ok(["jobs"]);
    for (const project of ["lab", "old"])
      expect(listed).toMatch(new RegExp(`_SORT .* ${project}/rna\n`));
  });

  test("Plans: steps are counted as they finish, and the command shown resumes a plan", async () => {
    const home = await Home.withServer();
    const execution = '[execution]\nbuild_root = "scratch"\ntemporary_root = "scratch"\n';
    home.write("my site/snug.toml", `[domains.scratch]\npath = "scratch"\n${execution}`);
    home.write("my site/scratch/.keep", "");
    home.write("my site/wanted.list", "app\ntool\n");
    const needs = (step: string) => ({ needs: [step] });
    const steps = { zlib: {}, gcc: needs("zlib"), app: needs("gcc"), tool: needs("gcc") };
    home.write("my site/graph.json", JSON.stringify({ steps }));
    const cwd = home.path("my site");
    await home.ok(
      "shard --build-list wanted.list --graph graph.json --shards 2 --out-dir plan".split(" "),
      { cwd },
    );
    const command = `echo {} >> built\n\t[ {} != gcc ] || { until [ -e 'go on' ]; do sleep 0.05; done; [ -e mended ]; }`;
    const planRun = home.startSnug(["plan", "run", "plan", "--command", command], { cwd });

    const tab = await open(home, "plans");
    await tab.shows(/prelude\s+running\s+1\s+1 of 2\s+gcc/);
    expect(await tab.main.innerText()).not.toContain("unfinished");
    await home.ok(["pause", "1-2"]);
    await tab.shows(/prelude\s+paused\s+1[^]*shard-01\s+held\s+2[^]*shard-02\s+waiting/);
    await home.ok(["resume", "1-2"]);
    home.write("my site/go on", "");
    await tab.shows(/prelude\s+failed\s+1\s+1 of 2\s+gcc[^]*shard-01\s+not started\s+2\s+0 of 1/);
    expect(await tab.violations()).toEqual([]);
    const { stdout, stderr } = await planRun.done;
    expect(stdout).toMatch(/prelude\s+1\s+failed\s+1 of 2\nshard-01\s+2\s+not started\s+0 of 1/);
    expect(stderr).toContain("resume it with: snug plan run plan --command $'echo {} >> built\\n");

    home.write("my site/mended", "");
    const resumed = await home.shell(await tab.main.locator("code").innerText());
    expect(resumed.status, resumed.stderr).toBe(0);
    expect(resumed.stderr).toContain("resuming after 1 finished step");
    await tab.shows(/prelude\s+succeeded\s+4\s+2 of 2[^]*shard-02\s+succeeded\s+6\s+1 of 1/);
    expect(await tab.main.innerText()).not.toContain("unfinished");
  });
});
