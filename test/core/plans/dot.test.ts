import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { graphFromDot } from "../../../src/core/plans/dot-graph.js";
import { StepNames } from "../../../src/core/plans/names.js";

function read(text: string, chosen = null) {
  const { graph, dialect } = graphFromDot(text, chosen);
  const needs = Object.fromEntries([...graph.values()].map((step) => [step.id, step.needs]));
  return { graph, dialect, needs, names: new StepNames(graph) };
}

function fixture(name: string) {
  return read(readFileSync(new URL(`../../fixtures/planning/${name}`, import.meta.url), "utf8"));
}

test("EasyBuild's modules have recipes, and an external module is provided", () => {
  const { graph, dialect, needs, names } = fixture("easybuild.dot");
  expect(dialect).toBe("easybuild");
  expect(needs["zlib/1.3-GCC-13.2.0"]).toEqual(["zlib/1.3"]);
  expect(graph.get("zlib/1.3")!.file).toBe("zlib-1.3.eb");
  expect(graph.get("cray-mpich/8.1 (EXT)")!.provided).toBe(true);
  expect(names.find("/site/v/Viewer-2.0-GCC-13.2.0.eb")).toEqual(["Viewer/2.0-GCC-13.2.0"]);
});

test("a recipe finds its step in a graph that has no versions", () => {
  const { names } = read('digraph graphname { "SciPy-bundle" -> SciPy }');
  expect(names.findRoot("SciPy-bundle-2024.05-gfbf-2024a.eb")).toEqual(["SciPy-bundle"]);
  expect(names.find("SciPy-1.0.eb")).toEqual([]);
});

test("Spack's steps are specs, found by name, version or hash", () => {
  const { dialect, needs, names } = fixture("spack.dot");
  const zlib = "zlib@1.3%gcc@13.2.0/iiiiiii";
  expect(dialect).toBe("spack");
  expect(needs["libpng@1.6.40/eeeeeee%gcc@13.2.0"]).toEqual([zlib]);
  expect(["zlib", "zlib@1.3", "/iiiiiii"].flatMap((name) => names.find(name))).toEqual([
    zlib,
    zlib,
    zlib,
  ]);
});

test("Snakemake's arrows point to the job that needs, and a dashed job is done", () => {
  const { graph, needs, names } = fixture("snakemake.dot");
  expect(needs).toMatchObject({ report: ["sort.1", "sort.3"], "sort.1": ["align[sample=A]"] });
  expect(graph.get("align[sample=B]")!.provided).toBe(true);
  expect(names.find("sort")).toHaveLength(2);
});

test("DOT as people type it", () => {
  const { graph, needs } = read(`/* by hand */ strict DiGraph "my build" {
    rankdir=LR; node [shape=box] // boxes
    # a chain, a fan and a port
    app -> lib-1.2 -> { "z" + "lib" src/a.c } [color=red][penwidth=2]
    subgraph cluster_tests { label=<<b>tests</b>>; check:n -> app:s }
    app -> check [style=invis]
    app [command="echo \\"hi\\"", accelerator=true];
  }`);
  expect(needs).toEqual({
    app: ["lib-1.2"],
    "lib-1.2": ["zlib", "src/a.c"],
    zlib: [],
    "src/a.c": [],
    check: ["app"],
  });
  expect(graph.get("app")).toMatchObject({ command: 'echo "hi"', accelerator: true });
  expect(read("digraph { a -> b }", "feeds").needs).toEqual({ a: [], b: ["a"] });
});

test.each([
  ["graph { a -- b }", "line 1: this graph has no directions"],
  ["digraph {\n a -- b }", "line 2: -- has no direction"],
  ['digraph {\n\n "a -> b }', "line 3: a quote is never closed"],
  ["digraph { a -> b", "cut short"],
  ["digraph { “a” -> b }", "straight double quotes"],
  ["digraph { a } digraph { b }", "keep one graph"],
  [`digraph ${"{".repeat(100)}`, "limit of 64"],
])("%j is refused", (text, message) => {
  expect(() => read(text)).toThrow(message);
});
