/** Runs are told apart by the files that they name, with no flag. */
import { expect, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { clientOf } from "../server/support.js";
import { hogPath } from "../support/hog.js";
import { Home } from "../support/home.js";

test("each way to submit finds files, unless inputs are declared, refused or awaited", async () => {
  const home = await Home.withServer();
  home.write("data/a.fq", "1");
  home.write("data/b.fq", "22");
  home.write("job.sh", "#!/bin/sh\ncat data/b.fq $1\n");
  home.write("snug.toml", "[jobs.blind]\ninput = false\n");
  const { status, stderr } = await home.shell(`set -e
    snug run -q -- cat data/a.fq - <data/b.fq
    snug map -q -c 'true --reads=data/{}.fq' ::: a b
    snug sbatch -o /dev/null job.sh data/a.fq
    snug sbatch -o /dev/null --wrap 'wc <data/b.fq'
    snug submit --input data/a.fq --no-input -- cat data/b.fq
    snug submit --no-input --input data/a.fq -- cat data/b.fq
    snug submit --job blind -- cat data/b.fq
    snug submit --after 1 -- cat data/b.fq`);
  expect(status, stderr).toBe(0);
  const runs = await home.json("ls");
  expect(runs.map((run) => [run.input_bytes, run.found_bytes])).toEqual([
    [null, { "file:#1": 1, "file:<": 2, "files:": 3 }],
    [null, { "file:--reads": 1 }],
    [null, { "file:--reads": 2 }],
    [null, { "file:#1": 1, "file:#2": 2, "files:": 3 }],
    [null, { "file:<": 2 }],
    [null, {}],
    [1, {}],
    [null, {}],
    [null, {}],
  ]);
  expect(await home.ok(["show", "1"])).toMatch(/^files +1 B at #1, 2 B at <; 3 B in all$/m);
});

test("a small file gets a fitting grant after large ones, whatever an old output holds", async () => {
  const home = await Home.withServer("--cpus", "4", "--memory", "2G");
  // It holds a MiB for each KiB of its input, and takes its output as a bare argument.
  home.write("load", `#!/bin/sh\nexec ${hogPath()} $(($(wc -c <"$2") / 1024)) 600\n`, 0o755);
  const large = [120, 240, 160, 280, 200, 140, 260, 180];
  const small = [20, 21, 22];
  for (const [index, mib] of [...large, ...small].entries()) {
    home.write(`${mib}.in`, Buffer.alloc(mib * 1024));
    home.write(`${mib}.out`, Buffer.alloc(small.includes(mib) ? 900_000 : (index % 3) * 100_000));
  }
  const run = (line: string) => home.ok(line.split(" "));
  await run(`map -j2 --job load -- ./load {}.out {}.in ::: ${large.join(" ")}`);

  const asked = await run("config show load --json -- ./load 20.out 20.in");
  const { learned } = JSON.parse(asked);
  await run("run --job load -- ./load 20.out 20.in");
  const { learned: general } = await home.json("config", "show", "load");
  await run("map --job load -- ./load {}.out {}.in ::: 21");
  await run("run --job load --no-input -- ./load 22.out 22.in");

  const runs = (await home.json("ls")).slice(large.length);
  expect(runs.map(({ attempts }) => attempts.length)).toEqual([1, 1, 1]);
  const [single, mapped, blind] = runs.map(({ attempts }) => attempts[0].granted_memory_mib);
  expect(single).toBe(learned.memory_mb);
  for (const mib of [single, mapped, general.like_latest.memory_mb]) expect(mib).toBeLessThan(140);
  for (const mib of [blind, general.memory_mb]) expect(mib).toBeGreaterThan(280);
});

test("imported runs teach by their amounts", async () => {
  const home = await Home.withServer();
  const runs = [4, 8, 2, 6, 10, 5].map((batch) => ({
    fingerprint: String(batch),
    job: "train",
    peak_memory_bytes: batch * 1000 * MIB,
    mean_cpus: 1,
    runtime_ms: 60_000,
    input_bytes: null,
    amounts: { "number:--batch": batch },
  }));
  await clientOf(home).importRuns({ project: "", runs });
  const asked = await home.ok("config show train --json -- train --batch 3".split(" "));
  const { learned } = JSON.parse(asked);
  expect(learned.memory_mb).toBeGreaterThan(3000);
  expect(learned.memory_mb).toBeLessThan(5000);
  expect(learned.source).toContain("--batch");
});
