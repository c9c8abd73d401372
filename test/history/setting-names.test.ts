import { expect, test } from "vitest";
import { advise, type AdviceOptions } from "../../src/history/advice/advise.js";
import { writeSettings, type SettingsLanguage } from "../../src/history/advice/settings.js";
import { adviceFor, fileOf, folderOf, lines } from "./records.js";

const UUID = "0a1b2c3d-1111-2222-3333-444455556666";

/** One job for each `NAME` or `NAME|COMMENT`. */
function sacct(...names: string[]) {
  const rows = names.map((name, at) => {
    return `${at + 1}|${name.includes("|") ? name : `${name}|`}|COMPLETED|01:00:00|1|4G`;
  });
  return lines("JobID|JobName|Comment|State|Elapsed|NTasks|MaxRSS", ...rows);
}

const trace = (...rows: string[]) => lines("name,status,peak_rss,%cpu", ...rows);

async function emit(language: SettingsLanguage, records: string) {
  return writeSettings(language, await adviceFor(records));
}

/** What Nextflow gives a process: selectors apply to its own name, and then to its whole name. */
function directivesFor(process: string, config: string) {
  const selectors = [...config.matchAll(/withName: '(.*)' \{\n(.*\n)+? {4}\}/g)];
  const directives: Record<string, number> = {};
  for (const name of [process.split(":").at(-1)!, process]) {
    for (const [block, pattern] of selectors) {
      if (!new RegExp(`^(?:${pattern})$`).test(name)) continue;
      for (const [, key, value] of block.matchAll(/(memory|cpus) = \D*(\d+)/g)) {
        directives[key] = Number(value);
      }
    }
  }
  return directives;
}

test.each([
  ["nf-RNA_ALIGN_(s1)", "RNA:ALIGN"],
  ["nf-NFCORE_RNA_BWA_MEM_(a_(b))", "NFCORE_RNA:BWA_MEM"],
  ["nf-RNA_INDEX", "RNA:INDEX"],
  ["nf-RNA_ALIGN_(samp+", "RNA:ALIGN"],
  [`nf-ALIGN_(${"s".repeat(246)}`, "ALIGN"],
])("the Slurm job %s gives a selector for its process", async (name, process) => {
  const { text, remarks } = await emit("nextflow", sacct(name));
  expect(directivesFor(process, text)).toEqual({ memory: 5120 });
  expect(directivesFor(`${process}_2`, text)).toEqual({});
  expect(remarks).toEqual([]);
});

test("a selector gives another process none of its figures", async () => {
  const records = trace("ALIGN,COMPLETED,1 GB,200%", "RNA:ALIGN,COMPLETED,4 GB,-");
  const { text } = await emit("nextflow", records);
  expect(directivesFor("ALIGN", text)).toEqual({ memory: 1280 });
  expect(directivesFor("RNA:ALIGN", text)).toEqual({ memory: 5120 });
});

test("a selector that cannot set the time leaves the CPUs alone", async () => {
  const rows = ["ALIGN,1 GB,200%,1h", "RNA:ALIGN,4 GB,200%,-"];
  const { text } = await emit("nextflow", lines("name,peak_rss,%cpu,realtime", ...rows));
  expect(directivesFor("ALIGN", text)).toEqual({ memory: 1280 });
});

test("a selector that would reach a process with no advice is left out", async () => {
  const records = trace("ALIGN,COMPLETED,1 GB,-", "RNA:ALIGN,FAILED,-,-");
  expect(await emit("nextflow", records)).toMatchObject({
    omitted: ["ALIGN"],
    remarks: [expect.stringContaining("a process that has no advice")],
  });
});

test("a process that is both in a trace and in sacct gets the larger figure", async () => {
  const files = [trace("RNA:ALIGN,COMPLETED,8 GB,-"), sacct("nf-RNA_ALIGN_(1)")].map(fileOf);
  const { text } = writeSettings("nextflow", await advise(files));
  expect(text.match(/\d+\.MB/g)).toEqual(["10240.MB", "10240.MB"]);
});

test.each([
  // The Slurm job, the languages that leave it out, and whether sbatch may set its name.
  ["nf-RNA_ALIGN_(s1)", "snakemake", false],
  ["nf-RNA_AL+", "nextflow snakemake toml", false],
  [`nf-${"A".repeat(253)}`, "nextflow snakemake toml", false],
  ["longname+", "nextflow snakemake toml", false],
  ["snakejob.align.12.sh", "nextflow", false],
  [`${UUID}|rule_align_wildcards_liver`, "nextflow", false],
  [UUID, "nextflow snakemake toml", false],
  ["fit_2026-03-04", "nextflow", false],
  ["nf-core-run.sh", "nextflow snakemake", true],
  [`${UUID}|rule_alig+`, "nextflow snakemake toml", false],
  ["g++", "nextflow snakemake", true],
  ["align", "nextflow", true],
])("the Slurm job %s is left out for: %s", async (name, languages, isNamed) => {
  const advice = await advise([sacct(name), lines("job,peak_memory_bytes", "own,1G")].map(fileOf));
  const leaving = (["nextflow", "snakemake", "sbatch", "toml"] as const).filter((language) => {
    return writeSettings(language, advice).omitted.length > 0;
  });
  expect(leaving.join(" ")).toBe(languages);
  expect((await emit("sbatch", sacct(name))).text.includes("--job-name")).toBe(isNamed);
});

test.each([
  ["snakemake", trace("ALIGN,COMPLETED,1 GB,-"), "ALIGN:mem_mb"],
  ["nextflow", lines("rule_name,s,max_rss", "align,1,9"), "withName: 'align'"],
])(
  "records of another tool alone are written for %s, and doubted",
  async (language, records, setting) => {
    const { text, remarks } = await emit(language, records);
    expect(text).toContain(setting);
    expect(remarks).toEqual([expect.stringContaining("may match nothing")]);
  },
);

test("a Slurm job is a rule for sure only where Snakemake named it", async () => {
  const { remarks } = await emit("snakemake", sacct("snakejob.sort.1.sh", "align"));
  expect(remarks).toEqual([expect.stringMatching(/may match nothing with align \(/)]);
});

async function profileFor(paths: string[], options: AdviceOptions = {}) {
  const files = paths.map((path) => [`benchmarks/${path}.txt`, lines("s\tmax_rss", "100\t900")]);
  return writeSettings("snakemake", await advise([folderOf(Object.fromEntries(files))], options));
}

test("a rule that is guessed from a path is doubted, or left out", async () => {
  const paths = ["align/a", "kit/coverage/a", "kit/segment/a"];
  const guessed = await profileFor(paths);
  expect(guessed.omitted).toEqual(["kit/coverage", "kit/segment"]);
  expect(guessed.text).toMatch(/# Warning: the name may match nothing.*\n {2}- "align:mem_mb/);
  const told = await profileFor(paths, { ruleFrom: "{rule}/{sample}.txt" });
  expect(told.text.match(/\w+(?=:mem_mb)/g)).toEqual(["align", "coverage", "segment"]);
  expect(told.remarks).toEqual([expect.stringContaining("compare it with snakemake --list")]);
  expect((await profileFor(paths, { ruleFrom: "align" })).remarks).toEqual([]);
});

test("a rule gets no figure from only some of its folder", async () => {
  const { omitted } = await profileFor(["align/a", "align/liver/a"]);
  expect(omitted).toEqual(["align", "align/liver"]);
});
