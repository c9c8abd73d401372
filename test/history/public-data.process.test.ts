import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { advise } from "../../src/history/advice/advise.js";
import { Home } from "../support/home.js";
import { publicData } from "../support/needs.js";
import { GIB, MIB, readPaths } from "./records.js";

const DATA = publicData(".");
const path = (name: string) => join(DATA!, name);

describe.runIf(DATA !== null)("public records", () => {
  test.each([
    ["history/nextflow-human-units.txt", 852, { out_of_memory: 12 }],
    ["history/nextflow-raw-units.txt", 244, { timed_out: 7, failed: 1, unmeasured: 3 }],
    [
      "history/sacct-P-mixed.txt",
      49,
      { unfinished: 63, cancelled: 5, timed_out: 3, failed: 1, out_of_memory: 1 },
    ],
    ["history/sacct-P-old-slurm.txt", 0, { cancelled: 2 }],
    ["slurm/gcm/unknown/sacct-parsable-all-fields.txt", 1, { repeated: 67 }],
    ["slurm/sarc/21.08/sacct.json", 0, { unfinished: 1 }],
    ["slurm/sarc/22.05/sacct.json", 0, { failed: 1 }],
    ["slurm/sarc/23.02/sacct.json", 0, { unfinished: 1 }],
    ["slurm/sarc/23.11/sacct.json", 0, { unfinished: 1 }],
    ["traces/qsark-sarek-b.csv", 2887, {}],
  ])("%s has every row accounted for", async (name, runs, skipped) => {
    const result = await readPaths([path(name)]);
    expect([result.tally.runs, result.skipped]).toEqual([runs, skipped]);
    expect(result.notes).not.toContain("cannot read");
  });

  test.each([
    [
      "nextflow-human-units.txt",
      "load_dataset",
      { runs: 18, kills: 11, maxPeakBytes: Math.round(7.2 * GIB) },
    ],
    [
      "nextflow-raw-units.txt",
      "NFCORE_SAREK:SAREK:PREPARE_GENOME:UNZIP_GC",
      { maxPeakBytes: 2_777_088, requestedBytes: GIB },
    ],
    [
      "nextflow-raw-units.txt",
      "NFCORE_SAREK:SAREK:BAM_VARIANT_CALLING_SOMATIC_ALL:BAM_VARIANT_CALLING_CNVKIT:CNVKIT_BATCH",
      { requestedBytes: 12 * GIB, memoryMib: 14 * 1024, timeSeconds: 16 * 3600, warnings: [] },
    ],
    [
      "sacct-P-small.txt",
      "job03",
      { runs: 9, maxPeakBytes: 4_246_808 * 1024, requestedBytes: 64 * GIB },
    ],
    ["sacct-P-mixed.txt", "job28", { runs: 0, kills: 1, memoryMib: 900 * 1024 }],
    ["snakemake-benchmark-classic.tsv", "fm", { runs: 2, maxPeakBytes: Math.round(1532.78 * MIB) }],
    [
      "snakemake-benchmark-extended.tsv",
      "bench_shell",
      { maxPeakBytes: Math.round(4.38 * MIB), cpus: 2 },
    ],
    [
      "snakemake-benchmark-extended.jsonl",
      "bench_shell",
      { maxPeakBytes: 4.18359375 * MIB, cpus: 1 },
    ],
  ])("%s gives the figures of %s", async (name, job, figures) => {
    const { jobs } = await advise([path(`history/${name}`)], { ruleFrom: "fm" });
    expect(jobs.find((advice) => advice.job === job)).toMatchObject(figures);
  });

  test("the percentile policy replays to the known figures", async () => {
    const known = {
      "sizey-eager": "5097.1 +1105.8 +7",
      "sizey-methylseq": "19253.4 +4096.6 +9",
      "sizey-rnaseq": "860.7 +321.3 +0",
      "qsark-sarek-b": "4213.7 +1562.0 +18",
      "ksegments-eager": "5186.6 +1036.6 +1",
      "lotaru-atacseq": "64.1 +49.5 +10",
    };
    const files = Object.keys(known).map((name) => path(`traces/${name}.csv`));
    const table = await new Home().ok(["replay", "--policy", "percentile", ...files]);
    for (const [name, figures] of Object.entries(known)) {
      expect(table).toMatch(new RegExp(`${name}.csv .* ${figures}$`, "m"));
    }
  });
});
