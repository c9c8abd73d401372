import { expect, it } from "vitest";
import { laneKey } from "../../../src/core/scheduler/lane-key.js";
import { factsOf } from "../../../src/core/scheduler/run-facts.js";
import { batchJobArgv, savingScript } from "../../../src/core/tool-commands.js";
import { MIB } from "../../../src/core/units.js";
import { launcherVariables } from "../../../src/integrations/sbatch/job-command.js";
import { room, World } from "./world.js";

const amountsOf = (options: object) => factsOf(new World().add(options)).amounts;

it("lists files, then numbers, then the request, and gives one object for one run", () => {
  const run = new World().add({
    argv: "train a --batch 32 --rate=.5 -Xmx4g 1e6 10k -3 1e999 0x10 v2 -o 7".split(" "),
    foundBytes: { "file:#1": 5 },
    memory_guess: { mib: 2, floor: true },
  });
  expect(Object.entries(factsOf(run).amounts!)).toEqual([
    ["file:#1", 5],
    ["files:", 5],
    ["values:", 11],
    ["number:--batch", 32],
    ["number:--rate", 0.5],
    ["number:-Xmx", 4 * 1024 * MIB],
    ["number:#2", 1e6],
    ["number:#3", 10_240],
    ["request:", 2 * MIB],
  ]);
  expect(factsOf(run)).toBe(factsOf(run));
  expect(amountsOf({})).toBeUndefined();
  expect(Object.keys(amountsOf({ argv: ["sum", ..."1234567890"] })!)).toHaveLength(8);
});

it("takes a batch job's numbers from its script's arguments and its shell text", () => {
  const label = { origin: "sbatch", name: "7", partition: "1", task: null } as const;
  const argv = batchJobArgv(["SNUG_SBATCH_0"], label, ["32"]);
  const run = new World().add({ argv });
  const amountsWith = (script: string) => {
    const extraEnv = launcherVariables(`set -- 1\n${savingScript(script)}\nexit 2`);
    return factsOf({ ...run, spec: { ...run.spec, settings: { ...run.spec.settings, extraEnv } } })
      .amounts;
  };
  const text = "#SBATCH -c 4\ntrain --batch '64'\n";
  const both = { "number:#1": 32, "number:--batch": 64 };
  expect(amountsWith(`#!/usr/bin/env bash\n${text}`)).toEqual(both);
  expect(amountsWith(`#!/bin/sh\n${text}${"# long\n".repeat(10_000)}`)).toEqual(both);
  expect(amountsWith(`#!/usr/bin/python3\n${text}`)).toEqual({ "number:#1": 32 });
});

it("has the same line only for the same arguments, folder, input and variables", () => {
  const run = new World().add({ argv: ["sort", "a"], foundBytes: {} });
  const settings = { ...run.spec.settings, extraEnv: { N: "2" } };
  const others = [
    { argv: ["sort a"] },
    { files: { cwd: "/elsewhere" } },
    { files: { stdin: "/b" } },
    { spec: { ...run.spec, settings } },
  ];
  const lines = [{}, ...others].map((change) => factsOf({ ...run, ...change }).line);
  expect(new Set(lines).size).toBe(lines.length);
  expect(factsOf(new World().add({ argv: ["sort", "a"], foundBytes: {}, priority: 1 })).line).toBe(
    lines[0],
  );
});

it("has no line where the inputs were not looked at, or only a shell could find them", () => {
  const lineOf = (text: string, foundBytes?: object) =>
    factsOf(new World().add({ argv: ["sh", "-c", text], foundBytes })).line;
  expect(lineOf("sort a")).toBeUndefined();
  for (const text of ["sort $F", "sort *.txt", "sort `cat list`"])
    expect(lineOf(text, {})).toBeUndefined();
});

it("spreads found sizes over few lanes, and starts a batch in its order", () => {
  const world = new World(room(1, 1000));
  const sizes = Array.from({ length: 40 }, (_, index) => 2 ** ((index * 7) % 40));
  const add = (options: object) =>
    sizes.map((bytes) => world.add({ foundBytes: { "file:#1": bytes }, ...options }));
  const runs = add({ batch: 1 });
  expect(new Set(runs.map(laneKey)).size).toBe(11);
  world.dispatch();
  for (const run of runs) world.end(run);
  expect(world.started).toEqual(runs.map(({ id }) => id));
  expect(new Set(add({ memory: "1M" }).map(laneKey)).size).toBe(1);
});
