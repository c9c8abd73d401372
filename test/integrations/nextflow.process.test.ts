import { userInfo } from "node:os";
import { describe, expect, test } from "vitest";
import { runSlurm } from "../../src/slurm/command.js";
import { contentOf, refusal, untilFile } from "../cli/support.js";
import { hogPath } from "../support/hog.js";
import type { Home } from "../support/home.js";
import { followPage, outcomes, toolHome } from "./support.js";

/** Makes the calls of Nextflow's SlurmExecutor, and reads their answers by its rules. */
class Executor {
  private tasks = 0;

  constructor(readonly home: Home) {}

  static async behindShims(shimFlags: string[] = [], serverFlags: string[] = []) {
    const home = await toolHome(...serverFlags);
    await home.ok(["shims", ...shimFlags, "shims"]);
    home.env.PATH = `${home.path("shims")}:${home.env.PATH}`;
    return new Executor(home);
  }

  /** Writes a task's script, and returns its folder. */
  prepare(name: string, directives: string[], body: string) {
    const folder = this.home.path(`work/a b/${++this.tasks}`);
    const header = [
      `-J nf-${name.replace(/[ /:]/g, "_")}`,
      `-o "${folder.replace(" ", "\\ ")}/.command.log"`,
      "--no-requeue",
      "--signal B:USR2@30",
      ...directives,
    ];
    const lines = [
      "#!/bin/bash",
      ...header.map((directive) => `#SBATCH ${directive}`),
      `NXF_CHDIR='${folder}'`,
      `### name: '${name}'`,
      `nxf_stage() {\n    ln -s ${this.home.dir}/reads\\ 1.fq reads.fq\n}`,
      `nxf_main() { trap 'printf $? > .exitcode' EXIT; nxf_stage; ${body}; }`,
      "nxf_main",
    ];
    this.home.write(`${folder}/.command.run`, lines.join("\n"));
    return folder;
  }

  async submit(name: string, directives: string[], body: string) {
    const folder = this.prepare(name, directives, body);
    const answer = await this.call(["sbatch", ".command.run"], folder);
    return { id: /Submitted batch job (\d+)/.exec(answer)![1], folder };
  }

  async states(...flags: string[]) {
    const filter = flags.includes("--only-job-state") ? [] : ["-u", userInfo().username];
    const text = await this.call([
      "squeue",
      "--noheader",
      "-o",
      "%i %t",
      "-t",
      "all",
      ...flags,
      ...filter,
    ]);
    const rows = text.split("\n").map((line) => line.split(/\s+/));
    return Object.fromEntries(rows.filter((columns) => columns.length === 2));
  }

  async call([program, ...args]: string[], cwd?: string) {
    const { status, stdout, stderr } = await this.home.start(program, args, { cwd }).done;
    expect(status, stderr).toBe(0);
    return stdout + stderr;
  }
}

describe("the shims, called as Nextflow calls them", () => {
  test("submit, list and cancel tasks, which learn by process and input", async () => {
    const nextflow = await Executor.behindShims();
    const { home } = nextflow;
    home.write("reads 1.fq", "ACGT\n");
    const asks = ["-c 2", "-t 01:00:00", "--mem 1024M", "-p long", "-A lab"];
    const done = await nextflow.submit("RNA:ALIGN (s 1)", asks, "cat reads.fq");
    await home.ended(1);
    await nextflow.submit("RNA:ALIGN (s 2)", asks, "sleep 999");
    await nextflow.submit("RNA:COUNT (1)", ["--mem-per-cpu 100M"], "true");
    await home.submit("true");
    await expect.poll(() => nextflow.states()).toEqual({ 1: "CD", 2: "R", 3: "PD" });
    expect(await nextflow.states("-p", "long")).toEqual({ 1: "CD", 2: "R" });
    expect(contentOf(home, `${done.folder}/.command.log`)).toBe("ACGT\n");
    expect(await home.show(2)).toMatchObject({
      job: "RNA:ALIGN",
      input_bytes: 5,
      attempts: [{ granted_cpus: 2, granted_memory_mib: 1024 }],
    });
    await nextflow.call(["scancel", "1", "2", "3"]);
    await expect
      .poll(() => nextflow.states("--only-job-state"))
      .toEqual({ 1: "CD", 2: "CA", 3: "CA" });
    expect(await home.ended(4)).toMatchObject({ state: "succeeded" });
  });

  test("leave a killed task to Nextflow, whose resubmission gets the raise", async () => {
    const nextflow = await Executor.behindShims(["--strict"]);
    const { home } = nextflow;
    const killed = await nextflow.submit(
      "BIG",
      ["--mem 64M"],
      `trap - EXIT; ${hogPath()} 200 30000`,
    );
    expect(outcomes(await home.ended(1))).toEqual(["out_of_memory"]);
    expect(await nextflow.states()).toEqual({ 1: "OOM" });
    expect(contentOf(home, `${killed.folder}/.exitcode`)).toBe("137");
    await nextflow.submit("BIG", ["--mem 64M"], "true");
    expect((await home.ended(2)).attempts[0].granted_memory_mib).toBeGreaterThanOrEqual(96);
  });

  test("size a task by what the step before it used on its sample", async () => {
    const nextflow = await Executor.behindShims(["--memory", "auto"]);
    const { home } = nextflow;
    const run = async (name: string, mib: number) => {
      const { id } = await nextflow.submit(name, ["--mem 512M"], `${hogPath()} ${mib} 300`);
      return (await home.ended(Number(id))).attempts[0].granted_memory_mib;
    };
    for (const mib of [60, 120, 90]) {
      await run(`TRIM (s${mib})`, mib);
      await run(`SORT (s${mib})`, 2 * mib);
    }
    await run("TRIM (small)", 10);
    expect(await run("SORT (small)", 20)).toBeLessThan(150);
    expect(await run("SORT (untrimmed)", 20)).toBeGreaterThan(240);
  });

  test("name the tasks of an array as Nextflow expects", async () => {
    const nextflow = await Executor.behindShims();
    const { id } = await nextflow.submit("MANY (1)", ["--array 0-2"], "sleep 999");
    await expect.poll(() => nextflow.states()).toEqual({ "1_0": "R", "1_1": "R", "1_2": "PD" });
    await nextflow.call(["scancel", `${id}_0`]);
    await expect.poll(() => nextflow.states()).toEqual({ "1_0": "CA", "1_1": "R", "1_2": "R" });
    await nextflow.call(["scancel", id]);
    await expect.poll(() => nextflow.call(["squeue", "-h"])).toBe("");
  });

  test("do not deadlock when Nextflow itself is a run, with one CPU", async () => {
    const nextflow = await Executor.behindShims([], ["--cpus", "1"]);
    const folder = nextflow.prepare("ONE", [], "true");
    const text = `sbatch .command.run; ${untilFile(".exitcode")}`;
    await nextflow.home.ok(["run", "--cwd", folder, "-c", text]);
    expect(await nextflow.home.show(2)).toMatchObject({ job: "ONE", parent: 1 });
  });
});

describe("the shims", () => {
  test("refuse what they cannot do, and snug's own calls to Slurm pass them by", async () => {
    const { home } = await Executor.behindShims();
    for (const line of [
      "squeue -O Nosuch",
      "squeue -t asleep",
      "scancel",
      "scancel -u nobody-else",
      "scancel -s USR9 1",
    ]) {
      refusal(await home.shell(line), 1);
    }
    home.write("slurm/sbatch", "#!/bin/sh\necho real\n", 0o755);
    const env = { PATH: `${home.path("shims")}:${home.path("slurm")}` };
    const answer = await runSlurm({ program: "sbatch", args: [], timeLimitMs: 30_000, env });
    expect(answer).toMatchObject({ stdout: "real\n" });
    expect(refusal(await home.snug(["shims", "slurm"]))).toContain("did not write");
  });

  test("do what docs/shims.md shows, and start a server if need be", async () => {
    const home = await toolHome();
    await home.ok(["server", "stop"]);
    const { stdout } = await followPage(home, "shims.md");
    expect(stdout).toMatch(/^Submitted batch job 1\n1 (PD|R)\n/);
    await home.until(1, "cancelled");
  });
});
