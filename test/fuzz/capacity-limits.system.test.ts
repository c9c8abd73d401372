/** The limits of `snug capacity` and `snug snapshot`, at their edges, with a capped heap and time. */
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { CAPACITY_LIMITS as LIMITS } from "../../src/core/capacity/limits.js";
import { document, node, OBSERVED_AT } from "../core/capacity/builders.js";
import { Home } from "../support/home.js";
import { BAD_INPUT, runCapped } from "./capped.js";

const CAPACITY = `capacity --snapshot input --generated-at ${OBSERVED_AT} -p main --memory 1G --json`;
const SNAPSHOT = "snapshot --nodes input";
/** A file is held whole, and may be 256 MB. */
const HEAP_MIB = 512;
const MIB = 1024 * 1024;

const BARE_NODE = { target: "host", partitions: ["main"], state_flags: [] };
const names = (count: number) => Array.from({ length: count }, (_, index) => `n${index}`);
const withNode = (changes: object) => JSON.stringify(document([node("IDLE", changes)]));
const nodeLine = (name: string, features = "a") =>
  `NodeName=${name} State=IDLE AvailableFeatures=${features}\n`;

async function outcome(command: string, input: string | Buffer) {
  const home = new Home();
  home.write("input", input);
  return runCapped(home, command, HEAP_MIB);
}

const EDGES: [what: string, command: string, limit: number, input: (size: number) => string][] = [
  ["nodes", CAPACITY, LIMITS.nodes, (n) => JSON.stringify(document(Array(n).fill(BARE_NODE)))],
  ["features", CAPACITY, LIMITS.names, (n) => withNode({ available_features: names(n) })],
  ["a name", CAPACITY, LIMITS.nameLength, (n) => withNode({ name: "n".repeat(n) })],
  ["an amount", CAPACITY, LIMITS.amount, (n) => withNode({ memory_mib_total: n })],
  ["features in Slurm's text", SNAPSHOT, LIMITS.names, (n) => nodeLine("a", names(n).join())],
  ["a name in Slurm's text", SNAPSHOT, LIMITS.nameLength, (n) => nodeLine("n".repeat(n))],
];

test.each(EDGES)(
  "takes %s at the limit, and names it past that",
  async (_, command, limit, input) => {
    expect((await outcome(command, input(limit))).status).toBe(0);
    const { status, stderr } = await outcome(command, input(limit + 1));
    expect(stderr).toContain(String(limit));
    expect(stderr.length).toBeLessThan(1000);
    expect(status).toBe(BAD_INPUT);
  },
);

test("refuses the largest file of blank lines", async () => {
  const packed = Array(LIMITS.fileBytes / MIB - 1).fill(gzipSync("\n".repeat(MIB)));
  const home = new Home();
  home.write("input", Buffer.concat(packed));
  const { status, stderr } = await runCapped(home, SNAPSHOT, 2 * HEAP_MIB);
  expect(stderr).toContain(`more lines than the limit of ${LIMITS.lines}`);
  expect(status).toBe(BAD_INPUT);
});

test("counts pending jobs before it reads them", async () => {
  const jobs = (count: number) =>
    JSON.stringify(document([], { pending_jobs: Array(count).fill(0) }));
  expect((await outcome(CAPACITY, jobs(LIMITS.pendingJobs))).stderr).toContain("pending_jobs[0]");
  const { stderr } = await outcome(CAPACITY, jobs(LIMITS.pendingJobs + 1));
  expect(stderr).toContain(`over the limit of ${LIMITS.pendingJobs}`);
});

test("matches the most features against nodes that have as many", async () => {
  const features = names(LIMITS.names);
  const nodes = Array(100).fill(
    node("IDLE", { available_features: features, active_features: features }),
  );
  const flags = `--exclusive-node true $(seq -f '--feature n%g' 0 ${LIMITS.names - 1})`;
  const { stdout } = await outcome(`${CAPACITY} ${flags}`, JSON.stringify(document(nodes)));
  expect(JSON.parse(stdout).free_slots).toBe(100);
});

test("prints a large snapshot tightly, so that the largest can be read back", async () => {
  const share = 20;
  const job = (id: string) => `JobId=${id} JobState=PENDING Partition=main NumCPUs=1\n`;
  const nodes = names(LIMITS.nodes / share).map((name) => nodeLine(name));
  const home = new Home();
  home.write("input", nodes.join(""));
  home.write(
    "jobs",
    names(LIMITS.pendingJobs / share)
      .map(job)
      .join(""),
  );
  const { stdout } = await runCapped(home, `${SNAPSHOT} --jobs jobs`);
  expect(JSON.parse(stdout).pending_jobs).toHaveLength(LIMITS.pendingJobs / share);
  expect(stdout.length * share).toBeLessThan(LIMITS.fileBytes);
});

test.each([CAPACITY, SNAPSHOT])("refuses what unpacks past the limit: %s", async (command) => {
  const packed = Array(4 * (LIMITS.fileBytes / MIB)).fill(gzipSync("x".repeat(MIB)));
  const { status, stderr } = await outcome(command, Buffer.concat(packed));
  expect(stderr).toContain("larger than the limit of 256 MB");
  expect(status).toBe(BAD_INPUT);
});
