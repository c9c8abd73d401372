import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { writeSettings, type SettingsLanguage } from "../../src/history/advice/settings.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { sharedCluster } from "../support/shared.js";
import { needSlurm } from "../support/slurm.js";
import { adviceFor, folderOf, lines, traceOf } from "./records.js";

const AWKWARD = [
  "plain",
  'it\'s "quoted" \\ $HOME #1',
  "!a.b|c*",
  "two\nlines\x1b[31m\u0085",
  "<script>alert(1)</script>",
  "=SUM(A1)",
  "__proto__",
  "größe",
];

async function settings(language: SettingsLanguage, names: string[]) {
  const advice = await adviceFor(traceOf(names));
  const warnings = ["odd\n#SBATCH --mem=1\u2028\x1b: [ \\u000a }"];
  const jobs = advice.jobs.map((job) => ({ ...job, timeSeconds: 25.5 * 3600, warnings }));
  return writeSettings(language, { ...advice, jobs });
}

test("Nextflow memory and time grow with each attempt", async () => {
  expect((await settings("nextflow", ["RNA:QC:FASTQC"])).text).toContain(
    lines(
      "    withName: 'RNA:QC:FASTQC' {",
      "        memory = { 1280.MB * task.attempt }",
      "        cpus = 2",
      "        time = { 1530.min * task.attempt }",
      "    }",
    ),
  );
});

test("each Nextflow selector matches its own name and no other", async () => {
  const { text } = await settings("nextflow", AWKWARD);
  const selectors = [...text.matchAll(/^ {4}withName: '((?:[^'\\\n]|\\['\\])*)' \{$/gm)];
  const matched = selectors.map(([, literal]) => {
    const pattern = literal.replace(/\\(.)/g, "$1");
    expect(pattern).not.toMatch(/^!/);
    const inJavaScript = pattern.replace(/\\x\{(\w+)\}/g, (_, hex) => `\\u${hex.padStart(4, "0")}`);
    return [...AWKWARD, "!aXb", "c"].filter((name) =>
      new RegExp(`^(?:${inJavaScript})$`).test(name),
    );
  });
  expect(matched.flat().sort()).toEqual(AWKWARD.toSorted());
});

test("a warning stays within its Groovy comment", async () => {
  const { text } = await settings("nextflow", ["A"]);
  expect(text).toContain("    // Warning: odd #SBATCH --mem=1  : [ \\ u000a }\n");
});

test("TOML keeps every name", async () => {
  const { text } = await settings("toml", AWKWARD);
  expect(text.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  const tables = new Map(Object.entries(parseToml(text).jobs));
  expect(tables).toEqual(new Map(AWKWARD.map((name) => [name, { memory: "1280M", cpus: 2 }])));
});

test.runIf(needProgram("snakemake", "snakemake"))("Snakemake applies the profile", async () => {
  const { text, omitted } = await settings("snakemake", [...AWKWARD, "A:B"]);
  expect(omitted.sort()).toEqual(["=SUM(A1)", "A:B"]);
  const home = new Home();
  home.write("sized/config.yaml", text);
  home.write(
    "Snakefile",
    lines(
      "rule plain:",
      "    output: 'grant.txt'",
      "    threads: 4",
      "    resources: mem_mb=8192, runtime=5",
      "    shell: 'echo {threads} {resources.mem_mb} {resources.runtime} > {output}'",
    ),
  );
  const result = await home.shell("snakemake --profile sized --cores 4");
  expect(result.status, result.stderr).toBe(0);
  expect(readFileSync(home.path("grant.txt"), "utf8")).toBe("2 1280 1530\n");
});

test.runIf(needSlurm())("Slurm takes each block of sbatch lines", async () => {
  const cluster = sharedCluster();
  const [, ...blocks] = (await settings("sbatch", AWKWARD)).text.split("\n\n");
  const ids = [];
  for (const block of blocks) {
    const folder = folderOf({ "job.sh": `#!/bin/sh\n${block}\ntrue\n` });
    ids.push(
      parseInt(await cluster.command("sbatch", "--parsable", "--hold", join(folder, "job.sh"))),
    );
  }
  const queued = await cluster.command("squeue", "-h", `--jobs=${ids}`, "--format=%c %m %l %j");
  await cluster.command("scancel", ids.join());
  const expected = AWKWARD.map(
    (name) => `2 1280M 1-01:30:00 ${/\p{Cc}/u.test(name) ? "job.sh" : name}`,
  );
  expect(queued.split("\n").filter(Boolean).sort()).toEqual(expected.sort());
});
