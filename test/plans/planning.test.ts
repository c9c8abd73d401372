import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { makePlan } from "../../src/plans/shard/make-plan.js";
import { publicData } from "../support/needs.js";
import { tempFolder } from "../support/folder.js";
import { writeBuild, writePolicy } from "./support.js";

const data = publicData("planning");
const own = (name: string) => join(import.meta.dirname, "../fixtures/planning", name);
const names = (phase) => phase.modules.map((id) => id.split("/")[0]);
const each = (phases, key) => phases.map((phase) => phase[key]);

function made(request) {
  return makePlan({ shards: 4, inodeMargin: 100_000, generatedAtMs: 0, ...request }, new Map());
}

describe.skipIf(data === null)("the published cases", () => {
  const at = (name: string) => join(data!, name);
  const published = (name: string, more = {}) =>
    made({
      buildList: at(`${name}.list`),
      graph: at(`${name}-graph.json`),
      installed: at(`${name}-installed.txt`),
      ...more,
    });

  test("unit weights give a prelude and three shards", () => {
    const { document, files } = published("wave1");
    expect(names(document.prelude)).toEqual(["Szip", "HDF5", "MathLib"]);
    expect(each(document.shards, "weight")).toEqual([3, 2, 1]);
    expect(document.shards.map((shard) => names(shard).at(-1))).toEqual([
      "PETSc",
      "ParaView",
      "OpenFOAM",
    ]);
    expect(files.get("shard-01.list")).toMatch(/^Hypre\S+\nPETSc\S+ --include-easyblocks=\S+\n$/);
  });

  test("weights balance two shards", () => {
    const { shards } = published("wave1", { shards: 2, weights: at("weights.tsv") }).document;
    expect(each(shards, "weight")).toEqual([4200, 4900]);
  });

  test("a quota limits the shards that run at once, or refuses", () => {
    const under = (inodeQuota) =>
      published("wave1", { footprints: at("footprints.json"), inodeQuota });
    const { document } = under(450_000);
    expect(each(document.shards, "inode_footprint")).toEqual([242_000, 61_000, 61_000]);
    expect(document.max_concurrent_shards).toBe(2);
    expect(() => under(300_000)).toThrow(/shard-01 needs 242000/);
  });

  test("lifting takes CPU dependencies and CPU roots first", () => {
    const { document } = published("accel", { liftCpuPrerequisites: true });
    expect([names(document.cpu_prerequisites), names(document.prelude)]).toEqual([
      ["CpuLib"],
      ["GpuLib"],
    ]);
    const buildList = at("accel-with-cpu-roots.list");
    const withRoots = published("accel", { liftCpuPrerequisites: true, buildList }).document;
    expect(names(withRoots.cpu_prerequisites)).toEqual(["CpuLib", "CpuApp", "CpuPeer"]);
  });

  test("the policy keeps the two smallest phases on shared storage", () => {
    const { document } = made({
      ...fourSizes(tempFolder()),
      storagePolicy: at("storage-policy.json"),
      generatedAtMs: Date.parse("2026-01-01T12:00:10Z"),
    });
    expect(each(document.shards, "placement")).toEqual([
      "shared",
      "shared",
      "node-local",
      "node-local",
    ]);
    expect(document.storage_policy).toMatchObject({
      shared_budget: { spendable_inodes: 4000, assigned_inodes: 3000, remaining_inodes: 1000 },
    });
  });
});

/** Four shards of 1000, 2000, 3000 and 9000 inodes. */
function fourSizes(folder) {
  writeBuild(folder, { a: {}, b: {}, c: {}, d: {} }, "a\nb\nc\nd\n");
  const footprints = folder.write("footprints", '{"a": 0, "b": 1000, "c": 2000, "d": 8000}');
  return { buildList: folder.path("list"), graph: folder.path("graph"), footprints };
}

describe("a storage policy", () => {
  const placed = (change?) => {
    const folder = tempFolder();
    writePolicy(folder, 4000, change);
    return made({
      ...fourSizes(folder),
      storagePolicy: folder.path("policy.json"),
      inodeMargin: 0,
      generatedAtMs: Date.parse("2026-05-01T08:00:05Z"),
    });
  };

  test("binds each phase to its request and its list, in the same bytes every time", () => {
    const { document, sha256 } = placed();
    expect(document.shards[3].storage).toMatchObject({
      phase_id: "shard-04",
      decision: "shared_budget_exhausted_queue_eligible",
      request: { partition: "local", features: ["scratch-node"] },
      requires_node_local_disk: true,
      admission_bypass: false,
      execution_list_file: "shard-04.list",
      list_sha256: document.shards[3].list_sha256,
    });
    expect(placed().sha256).toBe(sha256);
  });

  test.each([
    ["a drained node", null, ({ snapshot }) => snapshot.nodes[0].state_flags.push("DRAIN")],
    [
      "an incomplete inventory",
      "partition_inventory_incomplete",
      ({ snapshot }) => (snapshot.partition_inventory_complete = false),
    ],
    [
      "unknown exclusivity",
      null,
      ({ policy }) => (policy.profiles.shards.node_local.exclusive_node = null),
    ],
    [
      "a stale snapshot",
      "snapshot_rejected",
      ({ snapshot }) => (snapshot.observed_at = "2026-05-01T07:00:00Z"),
    ],
    ["a malformed snapshot", "snapshot_rejected", ({ snapshot }) => (snapshot.nodes = 3)],
  ])("with %s, the overflow awaits admission", (_, reason, change) => {
    const { document, policy } = placed(change);
    expect(document.shards[2]).toMatchObject({
      placement: "shared",
      storage: { decision: "awaiting_shared_admission" },
    });
    expect(policy!.shared_budget.awaiting_inodes).toBe(12_000);
    expect(policy!.capacity.shards!.node_local.reason).toBe(reason);
  });

  test.each([
    ["is not the digest", (policy) => (policy.capacity_sha256 = "0".repeat(64))],
    ["--inode-margin is 0", (policy) => (policy.shared_budget.margin_inodes = 1)],
    ["is stale", (policy) => (policy.shared_budget.observed_at = "2026-05-01T07:59:04Z")],
    ["in the future", (policy) => (policy.shared_budget.observed_at = "2026-05-01T08:00:06Z")],
    ["the feature scratch-node", (policy) => (policy.profiles.shards.node_local.features = [])],
    ["profiles.shards is missing", (policy) => delete policy.profiles.shards],
    ["max_age_seconds: is missing", (policy) => delete policy.max_age_seconds],
  ])("is refused: %s", (message, change) => {
    expect(() => placed(({ policy }) => change(policy))).toThrow(message);
  });
});

test("the same inputs give the same bytes, wherever they lie", () => {
  const graphs = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { minLength: 2, maxLength: 20 });
  const filesOf = (needs: number[][]) => {
    const folder = tempFolder();
    const steps = needs.map((picks, index) => [
      `s${index + 1}`,
      { needs: picks.map((pick) => `s${pick % (index + 1)}`) },
    ]);
    writeBuild(folder, { s0: {}, ...Object.fromEntries(steps) }, `s${needs.length}\ns1\ns2`);
    return made({ buildList: folder.path("list"), graph: folder.path("graph") }).files;
  };
  fc.assert(
    fc.property(graphs, (needs) => void expect(filesOf(needs)).toEqual(filesOf(needs))),
    { seed: 6, numRuns: 30 },
  );
});

describe("inputs as people write them", () => {
  const withFile = (key: string, content: string | Buffer) =>
    made({
      buildList: own("wanted.list"),
      graph: own("graph.json"),
      [key]: tempFolder().write(key, content),
    });

  test.each([
    "solver/3.0 1200.5\n",
    "Build times\n\nstep,seconds,note\r\nsolver/3.0,1200.5,slow\r\n,,\r\n",
    '\uFEFF"solver-3.0.eb";"1.200,5"\n',
    'solver/3.0,"1,200.5"\n',
    "solver/3.0: 20m1s # measured\n",
    "| step | time |\n|---|---|\n| solver/3.0 | 00:20:01 |\n",
    "1200.5\tsolver/3.0\n",
    Buffer.from("\uFEFFsolver/3.0\t1201\r\n", "utf16le"),
  ])("the weights %j", (content) => {
    expect(withFile("weights", content).document.shards[0].weight).toBe(1201);
  });

  test.each([
    ["weights", "solver/3.0\t1,200\n", /:1: "1,200": the comma/],
    ["weights", "solver/3.0 5\nsolver-3.0.eb 6\n", /:2: solver\/3.0 already weighs 5/],
    ["weights", "step\tminutes\nsolver/3.0\t5\n", /not in seconds/],
    ["weights", "solver/3.0 -4\n", /from 0 to/],
    [
      "buildList",
      "solver/3.0\nmeshr/1.4\nzzz\n",
      /line 2: .*did you mean mesher\/1.4.*line 3: zzz/,
    ],
    ["weights", "", /no row names a step/],
    ["graph", '// made today\n{"steps": {}}', /not valid JSON/],
    ["buildList", "# nothing\n", /names no step/],
    ["graph", '{"steps": {"a": {"need": []}}}', /step a: unrecognized key: "need"/],
    ["graph", '{"steps": {\n"a": {}\n"b": {}}}', /:3: not valid JSON/],
    ["footprints", '{"solver": {"inodes": 1, "real_disk": true}}', /solver: unrecognized key/],
  ])("the %s %j is refused", (key, content, message) => {
    expect(() => withFile(key, content)).toThrow(message);
  });

  test("installed modules come from a list or a folder, and an installed root is left out", () => {
    const folder = tempFolder();
    folder.write("modules/toolkit/6.2.lua", "");
    const { document, notices } = made({
      buildList: own("wanted.list"),
      graph: own("graph.json"),
      installed: folder.write(
        "installed",
        "/apps/modules:\nbase/\nbase/1.0(default)\nmesher-1.4.eb\n",
      ),
      installedModulesDir: folder.path("modules"),
    });
    expect(each(document.steps, "id")).toEqual(["core/2.1", "solver/3.0", "viewer/5.0"]);
    expect(notices).toEqual(["left out, as already installed: mesher/1.4"]);
  });

  test.each([
    {
      footprints: { solver: 5000 },
      default: 9,
      ledgers: [],
      tables: ["t"],
      sources: { solver: {} },
    },
    { solver: 5000, default: null },
  ])("the footprints of eb-stack: %j", (rows) => {
    const text = JSON.stringify({
      schema_version: 1,
      generated_at: "2026-05-01T08:00:00Z",
      ...rows,
    });
    const { document } = made({
      buildList: tempFolder().write("list", "solver"),
      graph: tempFolder().write("graph", '{"steps": {"solver": {}}}'),
      footprints: tempFolder().write("footprints", text),
    });
    expect(document.shards[0].inode_footprint).toBe(6000);
  });

  test("a real-disk hint reaches the phase that holds the step", () => {
    const footprints = own("footprints.json");
    const { shards } = made({
      buildList: own("wanted.list"),
      graph: own("graph.json"),
      footprints,
    }).document;
    expect(each(shards, "requires_real_disk")).toEqual([true, false, false]);
    expect(each(shards, "inode_footprint")).toEqual([91_000, 13_000, 6000]);
  });
});
