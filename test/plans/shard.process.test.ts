import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { canMount, digestOf, read, SHARD, tmpfs, writeBuild } from "./support.js";

test("a new plan replaces the old one's lists, keeps other files, and repeats its bytes", async () => {
  const home = new Home();
  writeBuild(home, { a: { file: "recipes/a.eb" }, b: {} }, "a.eb --keep='this one'\nb\n");
  home.write("recipes/a.eb", "recipe");
  const flags = [...SHARD, "--generated-at=2026-05-01T08:00:00Z", "--materialize"];
  const summary = await home.ok(flags);
  expect(summary).toContain(digestOf(home, "plan/plan.json"));
  expect(read(home, "plan/shard-01.local.list")).toBe("step-files/a.eb --keep='this one'\n");
  expect(read(home, "plan/step-files/a.eb")).toBe("recipe");
  expect(await home.ok(flags)).toBe(summary);

  home.write("plan/notes.list", "mine");
  const plan = await home.json(...SHARD, "--shards=1");
  expect(plan.inputs.graph_sha256).toBe(digestOf(home, "graph"));
  expect(readdirSync(home.path("plan"))).toEqual(["notes.list", "plan.json", "shard-01.list"]);
});

test("a cycle is named, and nothing is written", async () => {
  const home = new Home();
  writeBuild(home, { a: { needs: ["a"] } }, "a\n");
  expect(await home.snug(SHARD)).toMatchObject({
    status: 2,
    stderr: "snug: list: line 1: a cycle: a -> a\n",
  });
  expect(readdirSync(home.dir)).toEqual(["graph", "list"]);
});

test.skipIf(!canMount)("a disk that fills leaves the earlier plan whole", async () => {
  const home = new Home();
  tmpfs(home, "plan", 8);
  writeBuild(home, { a: {}, b: {}, c: {}, d: {} }, "a\nb\nc\nd\n");
  await home.ok([...SHARD, "--shards=1"]);
  const before = read(home, "plan/plan.json");
  expect((await home.snug(SHARD)).stderr).toContain("no space left on device");
  expect(readdirSync(home.path("plan"))).toEqual(["plan.json", "shard-01.list"]);
  expect(read(home, "plan/plan.json")).toBe(before);
});

test.skipIf(!needProgram("cmake", "cmake"))("CMake's own graph is read", async () => {
  const home = new Home();
  home.write("main.c", "");
  home.write(
    "CMakeLists.txt",
    `cmake_minimum_required(VERSION 3.20)
    project(demo C)
    add_library(core main.c)
    add_library(demo::core ALIAS core)
    add_library(headers INTERFACE)
    add_executable(app main.c)
    add_executable(tool main.c)
    target_link_libraries(headers INTERFACE core)
    target_link_libraries(app headers m)
    target_link_libraries(tool demo::core)`,
  );
  home.write("list", "app\ntool\n");
  expect((await home.shell("cmake -S . -B build --graphviz=graph")).status).toBe(0);
  const { prelude, shards } = await home.json(...SHARD);
  expect([prelude, ...shards].map((phase) => phase.modules)).toEqual([["core"], ["app"], ["tool"]]);
});
