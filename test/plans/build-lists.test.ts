import { mkdirSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { makePlan } from "../../src/plans/shard/make-plan.js";
import { tempFolder } from "../support/folder.js";

function planned(graph: string, list: string, more?) {
  const folder = tempFolder();
  const files = { buildList: folder.write("list", list), graph: folder.write("graph", graph) };
  const request = { ...files, shards: 4, inodeMargin: 0, generatedAtMs: 0, ...more?.(folder) };
  const plan = makePlan(request, new Map());
  return { ...plan, lines: plan.document.steps.map(({ line }) => line) };
}

const dot = (edges: string) => `digraph graphname { ${edges.replace(/[^\s;>-][^\s;]*/g, '"$&"')} }`;
const installing = (names: string) => (folder) => ({ installed: folder.write("installed", names) });
const STACK = dot("app/1.0 -> lib/1.0 -> base/1.0; tool/1.0 -> lib/1.0");

describe("a graph of EasyBuild's", () => {
  test("with hierarchical names is refused, however its lines are listed", () => {
    const graph = dot("Compiler/GCCcore/13.2.0/zlib/1.3 -> Core/GCCcore/13.2.0");
    for (const list of ["zlib-1.3-GCCcore-13.2.0.eb", "Compiler/GCCcore/13.2.0/zlib/1.3"]) {
      for (const text of [graph, graph.replace("graphname", "")]) {
        expect(() => planned(text, list)).toThrow(/does not tell its recipe; give --easyconfigs/);
      }
    }
  });

  test("gives eb a recipe for a line that names a module, and hides what is hidden", () => {
    const { lines, files } = planned(dot("Core/app/1.0 -> Core/lib/.2"), "Core/app/1.0 --debug");
    expect(lines).toEqual(["lib-2.eb --hidden", "app-1.0.eb --debug"]);
    expect(files.get("shard-01.list")).toBe("Core/app/1.0 --debug\n");
  });

  test("without versions is refused, unless the list names every recipe", () => {
    const graph = dot("app -> lib");
    expect(() => planned(graph, "app-1.0.eb")).toThrow(/no versions.* for lib; give --easyconfigs/);
    expect(planned(graph, "app-1.0.eb\nlib-2.eb").lines).toEqual(["lib-2.eb", "app-1.0.eb"]);
    expect(planned(graph, "app").lines).toEqual(["lib", "app"]);
  });
});

describe("a line's options", () => {
  test.each(["--rebuild", "--force", "-f", "-df", "--installpath /other"])(
    "%s builds an installed module",
    (option) => {
      const list = `app-1.0.eb\napp-1.0.eb ${option}\ntool-1.0.eb`;
      const { lines, notices } = planned(STACK, list, installing("app/1.0\nlib/1.0\ntool/1.0"));
      expect(lines).toEqual([`app-1.0.eb ${option}`]);
      expect(notices).toEqual(["left out, as already installed: tool/1.0"]);
    },
  );

  test("a rebuild comes before all that load it, through installed modules too", () => {
    const { document } = planned(
      STACK,
      "app-1.0.eb\nbase-1.0.eb --rebuild",
      installing("lib/1.0\nbase/1.0"),
    );
    expect(document.shards.map(({ modules }) => modules)).toEqual([["base/1.0", "app/1.0"]]);
  });

  test.each(["--try-software-version 2", "--try-amend=versionsuffix=-debug"])(
    "%s builds a module of its own, which stands in for no other",
    (option) => {
      const list = `lib-1.0.eb ${option}\napp-1.0.eb`;
      const renamed = `lib-1.0.eb ${option}`;
      expect(planned(STACK, list).lines).toEqual([
        "base-1.0.eb",
        "lib-1.0.eb",
        "app-1.0.eb",
        renamed,
      ]);
      expect(planned(STACK, list, installing("base/1.0\nlib/1.0\napp/1.0")).lines).toEqual([
        renamed,
      ]);
    },
  );

  test.each(["app-1.0.eb tool-1.0.eb", "--rebuild app-1.0.eb"])("%s is refused", (list) => {
    expect(() => planned(STACK, list)).toThrow("begin each line with its one recipe");
  });

  test("another tool's -f forces nothing", () => {
    expect(planned('{"steps": {"a": {}}}', "a -f Makefile", installing("a")).lines).toEqual([]);
  });

  test("dependencies inherit where recipes and easyblocks are downloaded from", () => {
    const options = "--from-commit abc1234 --include-easyblocks-from-pr=7 --skip-test-step";
    const { files, notices, document } = planned(STACK, `tool-1.0.eb\napp-1.0.eb ${options}`);
    const inherited = "--from-commit=abc1234 --include-easyblocks-from-pr=7";
    expect(files.get("prelude.list")).toBe(`base-1.0.eb ${inherited}\nlib-1.0.eb ${inherited}\n`);
    expect(document.steps[1].line).toBe(`lib-1.0.eb ${inherited}`);
    expect(document.lines.map(({ source }) => source)).toEqual([null, "--from-commit=abc1234"]);
    expect(notices).toEqual([]);
  });

  test("a listed dependency keeps its own line, and of two commits the first wins", () => {
    expect(planned(STACK, "app-1.0.eb --from-pr=1\nlib-1.0.eb").lines).toEqual([
      "base-1.0.eb",
      "lib-1.0.eb",
      "app-1.0.eb --from-pr=1",
    ]);
    const { lines, notices } = planned(STACK, "tool-1.0.eb --from-pr=1\napp-1.0.eb --from-pr=2");
    expect(lines.slice(0, 2)).toEqual(["base-1.0.eb --from-pr=1", "lib-1.0.eb --from-pr=1"]);
    expect(notices).toEqual([expect.stringMatching(/different commits.*: lib\/1.0/)]);
  });

  test.each([
    "--filter-deps=lib",
    "--filter-deps lib",
    "--hide-deps=lib",
    "--try-toolchain=GCC,14",
  ])("%s is refused, as it changes the graph", (option) => {
    expect(() => planned(STACK, `tool-1.0.eb\napp-1.0.eb ${option}`)).toThrow(
      `line 2: ${option.split(/[= ]/)[0]} changes the graph`,
    );
  });
});

describe("what is installed", () => {
  test("every list and folder counts", () => {
    const graph = dot("app/1 -> a/1; app/1 -> b/1; app/1 -> c/1; app/1 -> d/1");
    const { lines } = planned(graph, "app-1.eb", (folder) => {
      folder.write("first/c/1.lua", "");
      folder.write("second/d/1", "");
      return {
        installed: [folder.write("a", "a/1"), folder.write("b", "b/1")],
        installedModulesDir: [folder.path("first"), folder.path("second")],
      };
    });
    expect(lines).toEqual(["app-1.eb"]);
  });

  test("a name below a compiler's heading is not EasyBuild's flat name", () => {
    const under = (folder) => installing(`/sw/${folder}:\nlib/1.0`);
    expect(planned(STACK, "app-1.0.eb", under("Compiler/GCC/13")).lines).toContain("lib-1.0.eb");
    expect(planned(STACK, "app-1.0.eb", under("Compiler/modules")).lines).toEqual(["app-1.0.eb"]);
    expect(
      planned('{"steps": {"lib/1.0": {}}}', "lib/1.0", under("Compiler/GCC/13")).lines,
    ).toEqual([]);
  });

  test("an empty folder, a dangling link and a hidden namesake do not", () => {
    const { lines } = planned(STACK, "app-1.0.eb\ntool-1.0.eb", (folder) => {
      for (const name of ["lib/1.0", "base", "tool"])
        mkdirSync(folder.path(`all/${name}`), { recursive: true });
      symlinkSync("nowhere", folder.path("all/base/1.0.lua"));
      symlinkSync(folder.write("elsewhere", ""), folder.path("all/tool/1.0.lua"));
      folder.write("all/app/.1.0.lua", "");
      return { installedModulesDir: [folder.path("all")] };
    });
    expect(lines).toEqual(["base-1.0.eb", "lib-1.0.eb", "app-1.0.eb"]);
  });
});

test("two Spack builds of one version go by their hashes", () => {
  const [app, first, second] = ["a", "b", "c"].map((letter) => letter.repeat(32));
  const graph = `digraph G { ${app} [label="app@1"] ${first} [label="zlib@1.3"] ${second} [label="zlib@1.3"]
    ${app} -> ${first} ${app} -> ${second} }`;
  const { lines, document } = planned(graph, "app");
  expect(lines).toEqual([`/${first}`, `/${second}`, "app"]);
  expect(document.shards[0].modules).toEqual(["zlib@1.3/bbbbbbb", "zlib@1.3/ccccccc", "app@1"]);
  expect(planned(graph, "app", installing(`/${first}`)).lines).toEqual([`/${second}`, "app"]);
});

test("the plan says where each line went, under eb-stack's keys", () => {
  const list = "# wanted\napp-1.0.eb\nbase-1.0.eb\ntool-1.0.eb --debug";
  const { document } = planned(STACK, list, (folder) => ({
    installed: folder.write("installed", "base/1.0"),
    footprints: folder.write("footprints", '{"tool": 70000}'),
    inodeQuota: 500_000,
  }));
  expect(document.lines).toMatchObject([
    { line: 2, module: "app/1.0", group: 1, shard: "shard-01", closure: ["lib/1.0", "app/1.0"] },
    { line: 3, module: "base/1.0", group: null, shard: null, closure: [] },
    {
      line: 4,
      text: "tool-1.0.eb --debug",
      easyconfig: "tool-1.0.eb",
      group: 2,
      shard: "shard-02",
    },
  ]);
  expect(document.shards[1]).toMatchObject({
    lines: [4],
    inode_peak_module: "tool/1.0",
    inode_overhead: 1000,
  });
  expect(document.inode_budget).toMatchObject({
    quota: 500_000,
    default_footprint: 60_000,
    line_overhead: 1000,
  });
});

test("closures too long to record leave the plan without them", () => {
  const ids = Array.from({ length: 1500 }, (_, index) => `s${index}`);
  const steps = Object.fromEntries(
    ids.map((id, index) => [id, { needs: ids.slice(index + 1, index + 2) }]),
  );
  const { document } = planned(JSON.stringify({ steps }), ids.join("\n"));
  expect([document.lines, document.steps.length]).toEqual([null, 1500]);
});

test("no step runs before or beside a rebuild that it loads", () => {
  const step = fc.record({
    picks: fc.array(fc.nat(), { maxLength: 2 }),
    isInstalled: fc.boolean(),
    option: fc.constantFrom(null, "", "--rebuild"),
  });
  const stacks = fc
    .array(step, { minLength: 2, maxLength: 10 })
    .filter((all) => all.some(({ option }) => option !== null));
  fc.assert(
    fc.property(stacks, (all) => {
      const needs = all.map(({ picks }, index) =>
        index === 0 ? [] : picks.map((pick) => pick % index),
      );
      const steps = Object.fromEntries(
        needs.map((own, index) => [`s${index}/1`, { needs: own.map((need) => `s${need}/1`) }]),
      );
      const list = all.map(({ option }, index) =>
        option === null ? "" : `s${index}-1.eb ${option}`,
      );
      const installed = all.map(({ isInstalled }, index) => (isInstalled ? `s${index}/1` : ""));
      const { prelude, shards } = planned(
        JSON.stringify({ steps }),
        list.join("\n"),
        installing(installed.join("\n")),
      ).document;
      const loads = (index) =>
        needs[index].flatMap((need) => (all[need].isInstalled ? [need, ...loads(need)] : []));
      const isRebuilt = (index) => all[index].isInstalled && all[index].option === "--rebuild";
      for (const shard of shards) {
        const order = [...(prelude?.modules ?? []), ...shard.modules].map((id) =>
          parseInt(id.slice(1)),
        );
        for (const [place, index] of order.entries()) {
          expect(order.slice(0, place)).toEqual(
            expect.arrayContaining(loads(index).filter(isRebuilt)),
          );
        }
      }
    }),
    { seed: 2026, numRuns: 100 },
  );
});
