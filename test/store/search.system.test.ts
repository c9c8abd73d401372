/** A search with summaries, against the same search made without them. */
import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { mayHold, probeOf, SummaryMaker } from "../../src/core/text-summary.js";
import type { Filter } from "../../src/store/search.js";
import type { Store } from "../../src/store/store.js";
import { BLOCK_RUNS } from "../../src/store/summaries.js";
import { needPostgres } from "../support/postgres.js";
import { newDatabase } from "../support/shared.js";
import {
  commit,
  end,
  postgresDatabase,
  sqliteDatabase,
  waitingRun,
  type Database,
} from "./support.js";

const WORDS = [
  ...["Align", "sample-41.fq", "/data/run_7/a", "100%", "it's", 'say "hi"', "a,b c", "back\\slash"],
  ...["two\nlines", "\x1b[0m", "ÉCOLE", "e\u0301cole", "İSTANBUL", "ıssız", "ΟΔΟΣ", "Привет"],
  ...["300\u212aelvin", "STRAẞE", "日本語の本", "😀😀😀", "wait…more", "!bang!", "2050"],
];

async function summarise(store: Store) {
  const blocks = [];
  for await (const summary of store.summaries.due()) {
    await store.summaries.put([summary]);
    blocks.push(summary.block);
  }
  return blocks;
}

async function findAll(store: Store, filter: Filter, scan = 50_000) {
  const ids = [];
  for (let { before } = filter; ;) {
    const page = await store.finder.page({ ...filter, before, limit: 7, scan });
    ids.push(...page.ids);
    if (page.nextBefore === null) return ids;
    before = page.nextBefore;
  }
}

async function runWith(store: Store, id: number, argv: string[], more = {}) {
  return end(Object.assign(await waitingRun(store, id, more), { argv }), "failed");
}

it("makes the summaries that stored homes hold", () => {
  const maker = new SummaryMaker(7);
  maker.add(JSON.stringify(WORDS));
  const summary = maker.finish();
  expect(createHash("sha256").update(summary).digest("hex").slice(0, 16)).toMatchInlineSnapshot(
    `"1d9bd0a14752b5d6"`,
  );
  const holds = (term: string) => mayHold(summary, 7, probeOf(term));
  const folded = ["école", "istanbul", "ISSIZ", "οδος", "οδοσ", "привет", "300kelvin", "straße"];
  expect(folded.filter((term) => !holds(term))).toEqual([]);
  expect(["sample-42", "data/align", "Пока", "日本人"].filter(holds)).toEqual([]);
});

describe("SQLite", () => searches(async () => sqliteDatabase()));

describe.runIf(needPostgres())("PostgreSQL", () => {
  searches(async () => postgresDatabase(await newDatabase()));
});

function searches(newDatabase: () => Promise<Database>) {
  it("finds the same runs with summaries as without, and after a restart", async () => {
    const database = await newDatabase();
    let store = await database.open();
    const commands = fc.sample(
      fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 3 }),
      { seed: 1, numRuns: 40 },
    );
    const runs = [];
    for (const [index, argv] of commands.entries()) {
      // Each is the first or the last of its block, and some blocks are empty.
      const id = (3 * Math.floor(index / 2) + 1) * BLOCK_RUNS + (index % 2);
      const run = await runWith(store, id, argv, {
        job: `Job ${WORDS[index] ?? "x"} ${index}`,
      });
      if (index % 9 === 0) run.files = { cwd: `/home/Folder ${index}` };
      runs.push(run);
    }
    await commit(store, { runs });

    const shown = runs.flatMap(({ argv, job }) => [argv.join(" "), JSON.stringify(argv), job.name]);
    const part = fc
      .tuple(fc.constantFrom(...shown), fc.nat(6), fc.integer({ min: 1, max: 25 }), fc.nat(4))
      .map(([text, from, length, way]) => {
        const cut = [...text].slice(from, from + length).join("") || text;
        return [
          cut,
          cut.toUpperCase(),
          cut.toLowerCase(),
          `'${cut}'`,
          cut.replace(/(?<=....)./su, "…"),
        ][way];
      });
    const pasted = [
      "(cd '/home/folder 9' && x",
      "\\x1b[0m",
      "two\\nlines",
      "%",
      "_",
      `${runs[5].id}`,
    ];
    const filters: Filter[] = [...fc.sample(part, { seed: 2, numRuns: 100 }), ...pasted].map(
      (text) => ({ text }),
    );
    filters.push({ text: "align", before: runs[20].id }, { text: "job", jobId: runs[8].job.id });
    const findEach = async (scan?: number) => {
      const found = [];
      for (const filter of filters) found.push(await findAll(store, filter, scan));
      return found;
    };

    const expected = await findEach();
    expect(expected.filter((ids) => ids.length > 0).length).toBeGreaterThan(80);
    await summarise(store);
    store = await database.open();
    expect(await findEach(3000)).toEqual(expected);
  });

  it("reads only blocks that can match, as they fill and are pruned", async () => {
    const store = await (await newDatabase()).open();
    const add = async (id: number, ...argv: string[]) => {
      const run = await runWith(store, id, argv);
      await commit(store, { runs: [run] });
      return run;
    };
    const firstPage = (text: string) => store.finder.page({ text, limit: 9, scan: 2 * BLOCK_RUNS });
    const oldest = await add(1, "samtools", "index", "x".repeat(300_000));
    await add(4 * BLOCK_RUNS, "bwa", "index");
    await add(9 * BLOCK_RUNS - 1, "samtools", "sort");
    expect((await firstPage("samtools index")).ids).toEqual([]);

    expect(await summarise(store)).toEqual([0, 3]);
    await add(9 * BLOCK_RUNS, "bwa", "mem");
    expect(await summarise(store)).toEqual([8]);
    expect(await firstPage("samtools index")).toEqual({ ids: [1], nextBefore: null });
    expect(await firstPage("bwa sort")).toEqual({ ids: [], nextBefore: null });
    const { rows, isExact } = await store.finder.count({ text: "index" }, 3 * BLOCK_RUNS);
    expect([rows.reduce((sum, row) => sum + row.runs, 0), isExact]).toEqual([2, true]);

    await store.pruning.removeRuns([oldest], {});
    await store.pruning.removeUnused();
    await add(10 * BLOCK_RUNS, "tabix", "index");
    expect(await summarise(store)).toEqual([9]);
    expect(await findAll(store, { text: "index" })).toEqual([10 * BLOCK_RUNS, 4 * BLOCK_RUNS]);
    const left = [];
    const all = { above: 0, through: 10 * BLOCK_RUNS };
    for await (const { above } of store.summaries.candidates(
      { terms: ["samtools"], id: null },
      all,
    )) {
      left.push(above / BLOCK_RUNS);
    }
    expect(left).toEqual([8]);
  });
}
