/** `snug capacity` and `snug snapshot`, on files, on mocked Slurm commands and on snug's workers. */
import { createHash } from "node:crypto";
import { readFileSync, truncateSync, utimesSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { document, node } from "../core/capacity/builders.js";
import { Home } from "../support/home.js";
import { publicData } from "../support/needs.js";
import { fixture, fixturePath, mockSlurm } from "./support.js";

const words = (text) => text.split(" ");
const example = publicData("planning/snapshot.json");
const ON_FILE = "capacity --snapshot s.json --generated-at 2026-01-01T12:00:10Z";

async function refusal(home, text) {
  const { status, stdout, stderr } = await home.snug(words(text));
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^snug: .*\n$/);
  return stderr;
}

describe("on a snapshot", () => {
  test.skipIf(example === null)("eb-stack's example line prints JSON with one slot", async () => {
    const home = new Home();
    const bytes = readFileSync(example!);
    home.write("s.json", bytes);
    const flags =
      "--partition local --target example/host --feature scratch-node --cpus 4 " +
      "--memory-mib 4096 --exclusive-node true --max-slots-per-node 1";
    expect(JSON.parse(await home.ok(words(`stack ${ON_FILE} ${flags}`)))).toMatchObject({
      partition_policy_known: true,
      pending: { complete: false },
      queue_fitting_nodes: 1,
      free_slots: 1,
      snapshot: { age_seconds: 10, sha256: createHash("sha256").update(bytes).digest("hex") },
    });
  });

  test("the first line answers, and the rest says what ruled nodes out", async () => {
    const home = new Home();
    const down = node("DOWN", { cpus_total: 32, cpus_allocatable: 32 });
    const nodes = [node("MIXED", { cpus_allocated: 8 }), node("ALLOCATED"), down];
    home.write("s.json", gzipSync(`\uFEFF${JSON.stringify(document(nodes))}`));
    const ask = (flags) => home.ok(words(`${ON_FILE} --memory 8G ${flags}`));
    const now = await ask("--cpus 4 --exclusive-node false");
    expect(now).toMatch(/^now: room for 2 jobs of 4 CPUs and 8 GB, on 1 of 3 nodes in main\n/);
    expect(now).toMatch(/1 +takes no work now \(ALLOCATED\)/);
    expect(await ask("--cpus 9 --exclusive-node false")).toMatch(/^later: /);
    expect(await ask("--cpus 17")).toMatch(/^unknown: .*out of service/);
    expect(await ask("--cpus 33")).toMatch(/^never: .*2 +too small/s);
    expect(await ask("--cpus 4")).toMatch(/^unknown: .*--exclusive-node/);
    expect(await ask("-p mian")).toMatch(/^unknown: .*did you mean main\?/);
  });

  test("bad input is refused by its cause", async () => {
    const home = new Home();
    const ask = `${ON_FILE} --memory 1G`;
    expect(await refusal(home, ask)).toContain("s.json: no such file");
    home.write("s.json", JSON.stringify(document([node(), node("IDLE", { target: "other" })])));
    expect(await refusal(home, ask)).toContain("give --target, one of: host, other");
    expect(await refusal(home, `${ask} --feature a|b`)).toContain("literal name");
    expect(await refusal(home, `${ask} --target host --max-age-seconds 9`)).toContain("stale");
    expect(await refusal(home, `${ON_FILE} --target host --memory-mib 0`)).toContain("at least 1");
    truncateSync(home.path("s.json"), 100);
    expect(await refusal(home, ask)).toContain("s.json: not valid JSON");
    truncateSync(home.path("s.json"), 257 * 1024 * 1024);
    expect(await refusal(home, ask)).toContain("larger than the limit of 256 MB");
  });
});

test("saved output keeps its age, takes the map's targets, and is complete only if vouched for", async () => {
  const home = new Home();
  home.write("snug.toml", '[slurm.targets]\n"zen4/host" = "cn[1-8]"\n');
  utimesSync(home.write("nodes.txt", fixture("nodes.txt")), 0, new Date("2026-01-01T12:00:00Z"));
  const convert = [...words("snapshot --nodes nodes.txt --jobs"), fixturePath("squeue.txt")];
  const partial = await home.json(...convert);
  expect(partial).toMatchObject({ partition_inventory_complete: false, pending_complete: false });
  expect(partial.nodes.map((one) => one.target)).toEqual(["zen4/host", "zen4/host", "default"]);
  home.write("s.json", await home.ok([...convert, "--complete"]));
  const ask = `${ON_FILE} -p main --cpus 8 --memory 1G --exclusive-node false`;
  expect(await home.json(...words(ask))).toMatchObject({
    free_slots: 3,
    pending: { status: "complete", confirmed_matching_jobs: 2, possibly_competing_jobs: 1 },
  });
});

test("saved output may come in several files", async () => {
  const home = new Home();
  const [first, ...rest] = fixture("nodes.txt").split("\n");
  home.write("a.txt", `${first}\n`);
  home.write("b.txt", rest.join("\n"));
  const parts = await home.json(...words("snapshot --nodes a.txt --nodes b.txt"));
  const whole = await home.json("snapshot", "--nodes", fixturePath("nodes.txt"));
  expect(parts.nodes).toEqual(whole.nodes);
});

test.each([
  ['[slurm]\nflags = ["--time 10"]', /snug.toml:2: .*not one flag/],
  ["[slurm]\npartiton = 'a'", /did you mean partition/],
  ["[slurm.targets]\na = 'cn[1-'", /not a host list/],
])("%j is refused", async (toml, message) => {
  const home = new Home();
  mockSlurm(home);
  home.write("snug.toml", toml);
  expect(await refusal(home, "snapshot")).toMatch(message);
});

describe("on Slurm", () => {
  test("many callers share four queries, and the partition's rules shape each request", async () => {
    const home = new Home();
    const slurm = mockSlurm(home);
    home.write("snug.toml", '[slurm]\ncache_for = "2m"\n');
    const cases = {
      "--cpus 3": { partition: "main", cpus: 4, memory_mib: 2000, exclusive_node: false },
      "--memory 17000M": { cpus: 6 },
      "--memory-mib 0": { memory_mib: 32000, exclusive_node: true },
      "-p whole --exclusive-node false": { memory_mib: 30000, exclusive_node: true },
      "-p gpu --cpus 3": { cpus: 3, memory_mib: 6000, exclusive_node: null, max_slots_per_node: 2 },
    };
    const ask = (flags) => home.json(...words(`capacity --slurm ${flags}`));
    const reports = await Promise.all(Object.keys(cases).map(ask));
    expect(reports.map(({ request }) => request)).toMatchObject(Object.values(cases));
    expect(await refusal(home, "capacity --slurm -p gpu --cpus 9")).toContain("at most 8 CPUs");
    expect((await ask("-p closed")).free_slots).toBe(0);
    expect(slurm.calls()).toHaveLength(4);
    await ask("--fresh");
    expect(slurm.calls()).toHaveLength(8);
  });

  test.each([
    ["sleep 600", /scontrol did not answer within 500ms/],
    ["echo 'Unable to contact slurm controller' >&2; exit 1", /Unable to contact/],
    ["true", /is empty/],
  ])("a query that does `%s` gives unknown", async (nodes, cause) => {
    const home = new Home();
    mockSlurm(home, { nodes });
    if (nodes.startsWith("sleep")) home.write("snug.toml", '[slurm]\nquery_timeout = "500ms"\n');
    const result = await home.snug(words("capacity --slurm -p main --memory 1G --json"));
    expect(JSON.parse(result.stdout)).toMatchObject({ status: "unknown", free_slots: null });
    expect(result.stderr).toMatch(cause);
    const { status, stdout } = await home.snug(["snapshot"]);
    expect([status, JSON.parse(stdout).partition_inventory_complete]).toEqual([1, false]);
  });

  test.each([
    [{ squeue: "exit 1" }, "unknown"],
    [{ config: `sed 's/= none/= jobs,usage/' '${fixturePath("config.txt")}'` }, "incomplete"],
  ])(
    "a queue that cannot be seen whole leaves the slots known (case %#)",
    async (answers, status) => {
      const home = new Home();
      mockSlurm(home, answers);
      const report = await home.json(...words("capacity --slurm --cpus 8"));
      expect(report).toMatchObject({ free_slots: 3, pending: { status } });
    },
  );
});

test("on snug's own workers, the free slots are the runs that then start", async () => {
  const home = await Home.withServer();
  home.write("snug.toml", '[jobs.nap]\nmemory = "800M"\ncpus = 1\n');
  const slots = async () => (await home.json("capacity", "--job", "nap")).free_slots;
  expect(await slots()).toBe(2);
  for (const left of [1, 0]) {
    await home.until(await home.submit("--job", "nap", "--", "sleep", "600"), "running");
    expect(await slots()).toBe(left);
  }
  expect(await home.ok(words("capacity --memory 3G"))).toMatch(
    /^never: of 1 worker in the pool default/,
  );
  expect(await refusal(home, "capacity --job nab")).toContain("did you mean nap?");
});

test("--job asks for what was learned, and on Slurm for what measuring takes too", async () => {
  const home = await Home.withServer();
  mockSlurm(home);
  for (let run = 0; run < 3; run += 1) await home.ok(words("run --job quick -- sleep 0.1"));
  const [{ learned }] = await home.json("jobs");
  const { request } = await home.json(...words("capacity --job quick --cpus 2"));
  expect(request).toMatchObject({ memory_mib: learned.memory_mb, cpus: 2 });
  const onSlurm = await home.json(...words("capacity --slurm --job quick"));
  expect(onSlurm.request.memory_mib).toBe(learned.memory_mb + 2);
});
