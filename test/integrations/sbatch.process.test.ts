import { describe, expect, test } from "vitest";
import { flagOf, givenByVariables } from "../../src/integrations/sbatch/arguments.js";
import { parseConstraint } from "../../src/integrations/sbatch/features.js";
import { Options, requestOf } from "../../src/integrations/sbatch/request.js";
import { parseScript } from "../../src/integrations/sbatch/script.js";
import { contentOf, refusal, untilFile } from "../cli/support.js";
import { hogPath } from "../support/hog.js";
import { Home } from "../support/home.js";
import { followPage, outcomes, succeed, toolHome } from "./support.js";

function request(directives: string) {
  const script = parseScript(`#!/bin/sh\n#SBATCH ${directives}\n`, "job.sh");
  return requestOf(new Options(script.directives), { KEPT: "k" });
}

describe("a directive", () => {
  test.each([
    ["--mem 512", { memoryMib: 512 }],
    ["--mem=4GB # a comment", { memoryMib: 4096 }],
    ["--mem=1G --mem-per-cpu=100 -c2 -n 3", { memoryMib: 600, cpus: 6 }],
    ["--time 10:30", { timeoutMs: 630_000 }],
    ["-t 90", { timeoutMs: 5_400_000 }],
    ["-t 1-12", { timeoutMs: 36 * 3_600_000 }],
    ["-t 48:00:01", { timeoutMs: 48 * 3_600_000 + 1000 }],
    ["-t UNLIMITED", { timeoutMs: undefined }],
    [`--job-n "a #b"'$c'`, { jobName: "a #b$c" }],
    // Slurm 22.05's sbatch reads these three so.
    ["-J a#b", { jobName: "a" }],
    [String.raw`-J 'a\'b'\#"\c"`, { jobName: "a'b#c" }],
    ["-J a\\", { jobName: "a" }],
    ["--gres=gpu:a100:2", { gpus: 2 }],
    ["-a 7,1-5:2%2", { array: { indexes: [1, 3, 5, 7], maxRunning: 2 } }],
    [`--export="KEPT,A='1,2'"`, { exports: { all: false, named: { KEPT: "k", A: "1,2" } } }],
    ["--signal=USR2", { warning: { signal: "SIGUSR2", to: "steps", beforeMs: 60_000 } }],
    ["--signal=RB:2@90", { warning: { signal: "SIGINT", to: "command", beforeMs: 90_000 } }],
    ["--signal=B:sigterm@0", { warning: undefined }],
    ["-d 0", { dependencies: { conditions: [] } }],
    ["-d 7_*,singleton", { dependencies: { conditions: [{ kind: "afterany" }], singleton: true } }],
    ["--gpus=2 --ntasks-per-gpu=3", { tasks: 6, cpus: 6, gpus: 2 }],
    ["-n 4 --ntasks-per-gpu=2", { tasks: 4, gpus: 2 }],
    ["--nice --no-requeue", { priority: -100, requeue: false }],
  ])("%s is read", (directives, expected) => {
    expect(request(directives)).toMatchObject(expected);
  });

  test.each([
    ["--mem=4X", "job.sh:2: --mem=4X: give a size"],
    ["--mem = 4G", 'job.sh:2: "4G" is not an option'],
    ["--partiton=a", "did you mean --partition?"],
    ["--time=1h", "give minutes"],
    ["-d afterburstbuffer:3", "KIND is one of after, afterany, afterok, afternotok, aftercorr"],
    ["-d afterok:3?afterok:4", "waits for every condition"],
    ["-d after:3+10", "no delay"],
    ["--signal=USR3", "a signal's name or number"],
    ["--signal=USR1@65536", "65535"],
    ["--uid=0", "cannot do this"],
    ["-a 0-99999", "at most 10000 tasks"],
    ["-J 'open", "never closed"],
    ["--memory=auto", "unknown option --memory"],
  ])("%s is refused", (directives, cause) => {
    expect(() => request(directives)).toThrow(cause);
  });

  test("counts only before the first command", () => {
    const script = parseScript("#!/bin/sh\n\n##SBATCH -c 9\n#SBATCH -c 2\nls\n#SBATCH -c 3\n", "s");
    expect(script.directives).toMatchObject([{ value: "2" }]);
    expect(script.notices).toEqual([
      expect.stringContaining("s:6: this #SBATCH follows a command"),
    ]);
  });
});

test("a switch's variable turns it on as in sbatch", () => {
  const env = { SBATCH_WAIT: "0", SBATCH_NO_REQUEUE: "", SBATCH_OVERCOMMIT: "yes", SBATCH_QOS: "" };
  const given = givenByVariables({ ...env, SBATCH_EXCLUSIVE: "", SBATCH_SIGNAL: "USR1" });
  expect(given.map(flagOf).join(" ")).toBe("--exclusive --no-requeue --overcommit --signal=USR1");
});

test("an empty value is passed on without taking the next flag", () => {
  const { forSlurm } = request("--comment '' --exclusive");
  expect(forSlurm.map(flagOf)).toEqual(["--comment=", "--exclusive"]);
});

test("a constraint is read as terms, unless its order matters", () => {
  expect(parseConstraint("a&(b|c),[d|e]")).toEqual([["a"], ["b", "c"], ["d", "e"]]);
  expect(parseConstraint("")).toEqual([]);
  expect(() => parseConstraint("a&b|c")).toThrow("give features like");
});

describe("snug sbatch", () => {
  test("takes a worker's feature for -C, and refuses one that none has", async () => {
    const home = await toolHome("--label", "feature=fast");
    const sbatch = (...words: string[]) => home.snug(["sbatch", ...words, "--wrap", "true"]);
    expect(refusal(await sbatch("-C", "fast&nosuch"))).toContain("label feature=nosuch");
    expect(refusal(await sbatch("--test-only", "--mem=9G"), 1)).toContain("never start");
    expect(await sbatch("--test-only")).toMatchObject({ status: 0, stdout: "" });
    expect(await sbatch("-WC", "fast|nosuch")).toMatchObject({
      stdout: "Submitted batch job 1\n",
      stderr: "",
    });
  });

  test("finds an --oom-pattern in what an attempt itself wrote to its files", async () => {
    const home = await toolHome();
    const text = '[ "$SNUG_ATTEMPT" != 1 ] || echo no heap >&2; exit 3';
    const outcomesOf = async (...flags: string[]) => {
      const words = ["--oom-pattern", "no heap", "--parsable", "-W", ...flags, "--wrap", text];
      return outcomes(await home.show(Number((await home.snug(["sbatch", ...words])).stdout)));
    };
    const twice = ["out_of_memory", "failed"];
    expect(await outcomesOf("-a", "7")).toEqual(twice);
    expect(await outcomesOf("-e", "%x.err", "--open-mode=append")).toEqual(twice);
    expect(await outcomesOf("-o", "wrap.err", "-i", "gone")).toEqual(["failed"]);
  });

  test("ends the stderr of a job that ran out of time as Slurm does", async () => {
    const home = await toolHome();
    await home.shell("snug sbatch -W -t 0:1 -e err --wrap 'sleep 99'");
    expect(contentOf(home, "err")).toMatch(/^slurmstepd: error: .* DUE TO TIME LIMIT \*{3}$/m);
  });

  test("gives a job an --export-file, and 1 for a death by a signal", async () => {
    const home = await toolHome();
    home.write("variables", "A=1\n2\0B==\0");
    const line = `C=3 snug sbatch -W --export-file=7 --wrap 'echo "$A|$B|$C"; kill $$' 7<variables`;
    expect(await home.shell(line)).toMatchObject({ status: 1 });
    expect(contentOf(home, "slurm-1.out")).toBe("1\n2|=|\n");
  });

  test("runs the script as it was, with the files, folder and variables that it expects", async () => {
    const home = await toolHome();
    const lines = [
      "#!/usr/bin/env bash",
      "#SBATCH -J 'a $name' -c 1 --mem=300 -o %x-%3j.out -e err.%j -p fast",
      'echo "$SLURM_JOB_ID|$SLURM_JOB_NAME|$SLURM_CPUS_PER_TASK|$SLURM_MEM_PER_NODE"',
      `printf '[%s]' "$@" "$PWD" "$SLURM_SUBMIT_DIR" "$SNUG_SBATCH_0"; echo oops >&2; exit 3`,
      `# ${"é'".repeat(100_000)}`,
    ];
    home.write("job.sh", lines.join("\r\n"));
    home.write("sub/.keep", "");
    await home.submit("-c", untilFile("go"));
    const flags = ["-c", "2", "-D", "sub", "-d", "afterok:1"];
    const result = await home.snug(["sbatch", ...flags, "job.sh", "--help", "--", "a b", ""]);
    expect(result.stdout).toBe("Submitted batch job 2\n");
    expect(result.stderr).toMatch(/not used.*--partition/);
    home.write("job.sh", "#!/bin/sh\necho changed\n");
    home.write("go", "");
    expect(await home.ended(2)).toMatchObject({ job: "a $name", exit_code: 3 });
    expect(contentOf(home, "sub/a $name-002.out")).toBe(
      `2|a $name|2|300\n[--help][--][a b][][${home.path("sub")}][${home.dir}][]`,
    );
    expect(contentOf(home, "sub/err.2")).toBe("oops\n");
  });

  test("lowers --mem only when asked to", async () => {
    const home = await toolHome();
    home.write("job.sh", `#!/bin/sh\n#SBATCH --mem=1500M\n${hogPath()} 50 200\n`);
    const granted = async (...flags: string[]) => {
      const id = Number(await home.ok(["sbatch", "--parsable", "-W", ...flags, "job.sh"]));
      return (await home.show(id)).attempts[0].granted_memory_mib;
    };
    expect(await granted("--memory", "auto")).toBe(1500);
    expect(await granted()).toBe(1500);
    expect(await home.ok(["why", "2"])).toContain("only --memory auto lowers");
    expect(await granted("--memory", "auto")).toBeLessThan(500);
    expect(await granted("--mem", "700")).toBe(700);
    home.write("snug.toml", '[defaults]\nmemory = "auto"\n');
    expect(await granted()).toBeLessThan(500);
    home.write("snug.toml", '[defaults]\nmemory = "100M"\n');
    expect(await granted()).toBe(1500);
    home.write("snug.toml", '[jobs."job.sh"]\nmemory = "100M"\n');
    const overruled = await home.snug(["sbatch", "-W", "job.sh"]);
    expect(overruled.stderr).toContain("snug.toml:2 sets this job's memory");
    expect(await home.show(7)).toMatchObject({ attempts: [{ granted_memory_mib: 100 }] });
    home.write("snug.toml", "");
    expect(refusal(await home.snug(["sbatch", "--mem=9G", "job.sh"]), 1)).toContain("never start");
  });

  test("raises --mem after a kill, and starts the output afresh", async () => {
    const home = await toolHome();
    const text = `echo try; [ $SNUG_ATTEMPT != 1 ] || ${hogPath()} 200 30000`;
    await home.ok(["sbatch", "--strict", "--mem=64", "--wait", "--wrap", text]);
    const run = await home.show(1);
    expect(outcomes(run)).toEqual(["out_of_memory", "succeeded"]);
    expect(run.attempts[1].granted_memory_mib).toBeGreaterThan(64);
    expect(contentOf(home, "slurm-1.out")).toBe("try\n");
  });

  test("waits inside a run without a deadlock, and exits with the job's status", async () => {
    const home = await toolHome("--cpus", "1");
    const result = await home.shell("snug run -- snug sbatch --wait --wrap 'exit 7'");
    expect(result.status).toBe(7);
  });

  test("answers --version without waiting for a script", async () => {
    expect(await new Home().ok(["sbatch", "--version"])).toBe("slurm 25.11.0\n");
  });

  test("points to the log only when the script could not begin", async () => {
    const home = await toolHome();
    const waited = (...words: string[]) => home.snug(["sbatch", "--wait", ...words]);
    expect((await waited("-o", "/dev/null/out", "--wrap", "true")).stderr).toContain(
      "see snug logs 1",
    );
    expect((await waited("--wrap", "echo no >&2; false")).stderr).not.toContain("snug logs");
  });

  test("reads the script from stdin, and exports only what it is told to", async () => {
    const home = await toolHome();
    const script = `printf '#!/bin/sh\\necho "$A|$B|$C"'`;
    await succeed(home, `${script} | A=1 B=2 SBATCH_OUTPUT=out snug sbatch -W --export=A,C=3`);
    expect(contentOf(home, "out")).toBe("1||3\n");
  });

  test.each([
    ["echo hi | snug sbatch", "must begin with a line such as #!/bin/sh"],
    ["snug sbatch gone.sh", "gone.sh: no such file"],
    ["snug sbatch --begin=now+1hour --wrap true", "add --executor slurm"],
    ["snug sbatch -N 2 --wrap true", "one machine; give 1, or add --executor slurm"],
    ["snug sbatch --memory 4 --wrap true", "give a unit"],
    ["yes | snug sbatch", "larger than the limit of 1 MB"],
  ])("refuses %s", async (line, cause) => {
    expect(refusal(await new Home().shell(line))).toContain(cause);
  });

  test("does what docs/sbatch.md shows", async () => {
    const home = await toolHome();
    await followPage(home, "sbatch.md");
    expect(contentOf(home, "count-1.out")).toBe("job 1, task none: 1000\n");
    expect(contentOf(home, "task-2_3.out")).toBe("job 4, task 3: 1000\n");
    expect(contentOf(home, "all.out").split("\n")).toHaveLength(4);
    const listing = await home.ok(["ls"]);
    expect(listing).toContain("(batch script count, task 2) 1000");
    expect(listing).not.toContain("SNUG_SBATCH");
  });
});
