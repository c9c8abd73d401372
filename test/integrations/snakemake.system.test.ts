import { describe, expect, test } from "vitest";
import { parseJobScript, ruleJobName } from "../../src/integrations/snakemake/job-script.js";
import { contentOf, fileAppears, refusal } from "../cli/support.js";
import { hogPath } from "../support/hog.js";
import { needProgram } from "../support/needs.js";
import { followPage, outcomes, runsOf, succeed, toolHome } from "./support.js";

const jobScript = (properties: string, command = "true") =>
  `#!/bin/sh\n# properties = ${properties}\n${command}\n`;

describe.skipIf(!needProgram("snakemake", "snakemake"))("Snakemake under its profile", () => {
  test("does what docs/snakemake.md shows, and has learned by the second time", async () => {
    const home = await toolHome();
    await followPage(home, "snakemake.md");
    expect(contentOf(home, "top.txt")).toBe("99999\n");
    const [first, second] = await runsOf(home, "order");
    expect(first).toMatchObject({ request_source: "declared", input_bytes: 588_895 });
    expect(second).toMatchObject({ request_source: "learned", state: "succeeded" });
    expect(first.attempts[0].granted_memory_mib).toBe(1500);
    expect(second.attempts[0].granted_memory_mib).toBeLessThan(1000);
  });

  test("inside a run with one CPU, makes a killed rule's partial output again", async () => {
    const home = await toolHome("--cpus", "1");
    const killedOnce = `[ $SNUG_ATTEMPT != 1 ] || ${hogPath()} 400 30000`;
    const shell = `"echo partial > {output}; ${killedOnce}; echo whole >> {output}"`;
    home.write(
      "Snakefile",
      `rule copy:
    input: "grouped"
    output: "copied"
    group: "pair"
    resources: mem_mb=200
    shell: "cp {input} {output}"
rule grouped:
    input: "alone"
    output: "grouped"
    group: "pair"
    resources: mem_mb=200
    shell: ${shell}
rule alone:
    output: "alone"
    resources: mem_mb=200
    shell: ${shell}
`,
    );
    await home.ok(["snakemake-profile", "--strict", "it's a profile"]);
    await home.ok(["run", "--", "snakemake", "--profile", "it's a profile"]);
    for (const [job, output] of Object.entries({ alone: "alone", "group pair": "copied" })) {
      expect(contentOf(home, output)).toBe("partial\nwhole\n");
      expect((await runsOf(home, job)).map(outcomes)).toEqual([["out_of_memory", "succeeded"]]);
    }
  });

  test("cancels its runs on Ctrl-C", async () => {
    const home = await toolHome();
    home.write(
      "Snakefile",
      'rule nap:\n    output: "out"\n    shell: "touch started; sleep 999"\n',
    );
    await home.ok(["snakemake-profile", "a b"]);
    const workflow = home.start("snakemake", ["--profile", "a b"]);
    await fileAppears(home, "started");
    workflow.child.kill("SIGINT");
    await workflow.done;
    await home.until(1, "cancelled");
  });
});

describe("a profile's commands", () => {
  test("answer in Snakemake's three words, and cancel past an unknown id", async () => {
    const home = await toolHome();
    await home.ok(["snakemake-profile", "p"]);
    const properties = '{"rule": "r", "params": {"x": NaN}, "input": ["not there"]}';
    for (const [index, command] of ["true", "false", "sleep 999"].entries()) {
      const script = home.write(`job${index}.sh`, jobScript(properties, command), 0o755);
      expect((await succeed(home, `p/snug-submit "${script}"`)).stdout).toBe(`${index + 1}\n`);
    }
    await home.ended(1);
    await home.ended(2);
    const statuses = await succeed(home, "for id in 1 2 3 99; do p/snug-status $id; done");
    expect(statuses.stdout).toBe("success\nfailed\nrunning\nfailed\n");
    expect(statuses.stderr).toContain("see snug logs 2");
    await succeed(home, "p/snug-cancel 99 1 3");
    await home.until(3, "cancelled");
    expect(contentOf(home, "p/config.v8+.yaml")).toContain(
      `cluster-generic-cancel-cmd: "${home.path("p/snug-cancel")}"`,
    );
  });

  test("are written again, but never over another's file or with a bad option", async () => {
    const home = await toolHome();
    await succeed(home, "snug snakemake-profile p; snug snakemake-profile p");
    home.write("mine/config.yaml", "jobs: 3\n");
    expect(refusal(await home.snug(["snakemake-profile", "mine"]))).toContain("did not write");
    expect(contentOf(home, "mine/snug-submit")).toBe("");
    expect(refusal(await home.snug(["snakemake-profile", "--memory", "4", "q"]))).toContain("unit");
  });
});

describe("a job script", () => {
  test("has a default mem_mb, which is no guess", () => {
    const memoryOf = (resources: string) =>
      parseJobScript(jobScript(`{"rule": "r", "resources": ${resources}}`)).memoryMb;
    expect(memoryOf('{"mem_mb": 1000, "disk_mb": 1000}')).toBeNull();
    expect(memoryOf('{"mem_mb": 4000, "disk_mb": 1000}')).toBe(4000);
    expect(memoryOf('{"mem_mb": "<TBD>"}')).toBeNull();
  });

  test.each([
    [[], 1000, 50_000, null],
    [[], 8000, 50_000, 8000],
    [["big"], 8000, 19_074, null],
    [["big"], 1000, 19_074, 1000],
    [["small"], 8000, 1000, 8000],
  ])("with the input %j, mem_mb=%i and disk_mb=%i guess %s", (input, mem_mb, disk_mb, guess) => {
    const properties = JSON.stringify({ rule: "r", input, resources: { mem_mb, disk_mb } });
    expect(parseJobScript(jobScript(properties)).memoryMb).toBe(guess);
  });

  test.each([
    ["/p/Snakefile", "/p", "align"],
    ["/p/workflow/Snakefile", "/p", "align"],
    ["/p/rna/Snakefile", "/p", "rna: align"],
    ["/p/qc.smk", "/p", "qc.smk: align"],
    ["/home/rna/workflow/Snakefile", "", "rna: align"],
  ])("of %s in the project '%s' learns as %s", (snakefile, project, name) => {
    const script = jobScript('{"rule": "align"}', `python -m snakemake --snakefile '${snakefile}'`);
    expect(ruleJobName(parseJobScript(script), project)).toBe(name);
  });
});
