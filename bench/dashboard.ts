// How long each page's data takes to arrive, with a million finished runs against a thousand.
import { cpSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { DatabaseSync } from "@photostructure/sqlite";
import { INSIGHT_LIMITS } from "../src/api/insight.js";
import { Client } from "../src/client/client.js";
import { FetchTransport } from "../src/client/fetch-transport.js";
import type { Result } from "./result.js";
import { Bench, quantile, SNUG, times } from "./support.js";

const JOBS = 10;
const REAL_RUNS = 1000;
const MANY_RUNS = 1_000_000;
const ROUNDS = 41;
const MOST_RATIO = 3;
const MOST_SEARCH_RATIO = 10;
const MOST_SUMMARY_WAIT_MS = 120_000;
const MOST_BUNDLE_KB = 250;
const SERVER = ["server", "start", "--keep-runs", String(2 * MANY_RUNS)];
const NO_MATCH = "no such text";
const ROOT = join(import.meta.dirname, "..");

/** Each has a random sample id and hash, as a step of a pipeline does. */
const VARIED_COMMAND = `json_array(
  case id % 3 when 0 then 'samtools' when 1 then 'bwa' else 'gatk' end,
  case id % 3 when 0 then 'sort' when 1 then 'mem' else 'index' end,
  '--threads', cast(1 + id % 16 as text),
  '/data/project-' || (id / 5000) || '/reads/SRR' || (1000000 + abs(random()) % 8000000) || '.fastq.gz',
  '--output', 'work/' || lower(hex(randomblob(16))) || '/aligned.bam')`;

/** Texts that no such command has. */
const ABSENT = {
  "words that all occur": "samtools index",
  "a sample id": "SRR9418276",
  "twelve digits of a hash": "3fa85f64b717",
};

interface Filled {
  client: Client<Uint8Array>;
  runs: number;
}

type Load = (filled: Filled) => Promise<unknown>;

const job = { project: "", name: "job-3" };

/** The calls that each page makes before it can be drawn. */
const PAGES: Record<string, Load> = {
  overview: ({ client }) => client.overview(),
  jobs: ({ client }) => client.jobs(),
  "a job": ({ client }) =>
    Promise.all([client.resources(job), client.searchRuns({ job: job.name, limit: 20 })]),
  runs: ({ client }) =>
    Promise.all([
      client.searchRuns(),
      client.call("GET /v1/search/counts", {}),
      client.call("GET /v1/batches", {}),
    ]),
  "the count of a search": ({ client }) =>
    client.call("GET /v1/search/counts", { text: "sample-4" }),
  "a batch": ({ client }) => Promise.all([client.batch(2), client.searchRuns({ batch: 2 })]),
  "runs, halfway back": ({ client, runs }) => client.searchRuns({ before: runs / 2 }),
  "runs of a state": ({ client }) => client.searchRuns({ state: "failed" }),
  "runs of a job and a state": ({ client }) =>
    client.searchRuns({ job: job.name, state: "succeeded" }),
  "a search that fills its page": ({ client }) => client.searchRuns({ text: "sample-4" }),
  "the first answer of a search with no match": ({ client }) =>
    client.searchRuns({ text: NO_MATCH }),
  "a run": ({ client, runs }) => client.runDetail(runs / 2),
  "queues and workers": ({ client }) => Promise.all([client.queues(), client.workers()]),
  capacity: ({ client }) => client.capacity({ pool: "default", cpus: 1, memory: "1G" }),
  plans: ({ client }) => client.plans(),
};

export async function measure(): Promise<Result[]> {
  const results = await Bench.use((small) =>
    Bench.use(async (large) => {
      const few = await fill(small, REAL_RUNS);
      const many = await fill(large, MANY_RUNS);
      const pages: Result[] = [];
      for (const [page, load] of Object.entries(PAGES)) {
        pages.push(await compare(page, load, [many, few]));
      }
      const whole = (name: string, text: string, both: Filled[]): Promise<Result> =>
        compare(name, (filled) => searchAll(filled, text), both, MOST_SEARCH_RATIO);
      pages.push(await whole("the whole of a search with no match", NO_MATCH, [many, few]));
      const varied = [await vary(large, MANY_RUNS), await vary(small, REAL_RUNS)];
      for (const [kind, text] of Object.entries(ABSENT)) {
        pages.push(await whole(`the same among varied commands, for ${kind}`, text, varied));
      }
      return pages;
    }),
  );
  return [...results, bundleSize()];
}

/** A thousand real runs, a tenth of them failed, copied until there are enough; then a real plan. */
async function fill(bench: Bench, runs: number): Promise<Filled> {
  bench.snug(SERVER);
  const input = Array.from({ length: REAL_RUNS / JOBS }, (_, n) => `sample-${n}\n`).join("");
  for (let index = 0; index < JOBS; index += 1) {
    const program = index === 0 ? "false" : "true";
    bench.snug(["map", "--detach", "--job", `job-${index}`, "--", program, "{}"], { input });
  }
  bench.run("sh", ["-c", '"$@" || true', "sh", process.execPath, SNUG, "wait", "--all"]);
  bench.snug(["server", "stop"]);
  copyRuns(join(bench.env.SNUG_HOME, "snug.db"), runs);
  bench.snug(SERVER);
  runPlan(bench);
  return connect(bench, runs);
}

function vary(bench: Bench, runs: number): Promise<Filled> {
  bench.snug(["server", "stop"]);
  const database = new DatabaseSync(join(bench.env.SNUG_HOME, "snug.db"));
  database.exec("pragma synchronous = off; pragma journal_mode = off; delete from run_summaries");
  database.exec(`update runs set argv_json = ${VARIED_COMMAND} where id <= ${runs}`);
  database.close();
  bench.snug(SERVER);
  return connect(bench, runs);
}

/** Waits until the server has summarised the runs that were stored behind its back. */
async function connect(bench: Bench, runs: number): Promise<Filled> {
  const { origin, hash } = new URL(bench.snug(["ui", "--no-open"]).trim());
  const client = new Client(new FetchTransport({ origin, token: () => hash.split("=")[1] }));
  const giveUpAt = performance.now() + MOST_SUMMARY_WAIT_MS;
  do {
    if (performance.now() > giveUpAt) throw new Error("the runs are not summarised");
    // The first pause also lets `fetch` see that its connections to an earlier server have closed.
    await sleep(500);
  } while ((await client.searchRuns({ text: NO_MATCH })).next_before !== null);
  const newest = await client.searchRuns({ limit: 1 });
  if (newest.runs[0].id < runs) throw new Error(`the server has only ${newest.runs[0].id} runs`);
  return { client, runs };
}

function copyRuns(path: string, runs: number): void {
  const database = new DatabaseSync(path);
  database.exec("pragma synchronous = off; pragma journal_mode = off; begin");
  for (const [table, key] of Object.entries({ runs: "id", attempts: "run_id" })) {
    const columns = database.prepare(`pragma table_info(${table})`).all();
    const values = columns.map(({ name }) => (name === key ? `${key} + ?` : name));
    const copy = database.prepare(
      `insert into ${table} select ${values.join()} from ${table} where ${key} <= ${REAL_RUNS}`,
    );
    for (let shift = REAL_RUNS; shift < runs; shift += REAL_RUNS) copy.run(shift);
  }
  database.exec(`update run_counts set runs = runs * ${runs / REAL_RUNS}`);
  database.exec(`update meta set value_json = '${runs}' where name = 'lastRunId'; commit`);
  database.close();
}

function runPlan(bench: Bench): void {
  const cwd = join(bench.folder, "build");
  cpSync(join(ROOT, "examples/phased-build"), cwd, { recursive: true });
  mkdirSync(join(cwd, "scratch"), { recursive: true });
  const inputs = "--build-list wanted.list --graph graph.json --footprints footprints.json";
  bench.snug(["shard", ...inputs.split(" "), "--shards", "2", "--out-dir", "plan"], { cwd });
  bench.snug(["plan", "run", "plan"], { cwd });
}

async function searchAll({ client }: Filled, text: string): Promise<void> {
  const search = { text, scan: INSIGHT_LIMITS.searchedRuns };
  for (let before: number | null | undefined; before !== null;) {
    before = (await client.searchRuns({ ...search, before })).next_before;
  }
}

/** The two servers take turns, so that a busy spell slows them alike. */
async function compare(
  page: string,
  load: Load,
  both: Filled[],
  most = MOST_RATIO,
): Promise<Result> {
  const timesMs = both.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round += 1) {
    for (const [index, filled] of both.entries()) {
      const began = performance.now();
      await load(filled);
      timesMs[index].push(performance.now() - began);
    }
  }
  const [manyMs, fewMs] = timesMs.map((all) => quantile(all, 0.5));
  return {
    work: `Dashboard with a million runs: ${page}`,
    snug: `${manyMs.toFixed(1)} ms`,
    peer: `${fewMs.toFixed(1)} ms with a thousand`,
    ratio: times(manyMs / fewMs),
    target: `≤ ${most}×`,
    met: manyMs <= most * fewMs,
  };
}

function bundleSize(): Result {
  const folder = join(ROOT, "dist/web");
  const files = readdirSync(folder).map((name) => gzipSync(readFileSync(join(folder, name))));
  const kb = files.reduce((sum, file) => sum + file.length, 0) / 1000;
  return {
    work: "Dashboard's files, gzipped",
    snug: `${kb.toFixed(0)} kB`,
    peer: "",
    ratio: "",
    target: `< ${MOST_BUNDLE_KB} kB`,
    met: kb < MOST_BUNDLE_KB,
  };
}
