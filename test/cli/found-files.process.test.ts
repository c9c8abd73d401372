/** Runs are told apart by the files that they name, with no flag. */
import { expect, test } from "vitest";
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
