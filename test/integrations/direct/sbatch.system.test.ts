import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { describe, test, type TestContext } from "vitest";
import { hogPath } from "../../support/hog.js";
import { Home } from "../../support/home.js";
import { sharedCluster } from "../../support/shared.js";
import { needAccounting, needSlurm } from "../../support/slurm.js";
import { followPage } from "../support.js";

/** A home on the cluster's login node. Slurm samples its jobs every second. */
class Login extends Home {
  readonly cluster = sharedCluster();

  constructor(private readonly context: TestContext) {
    super(context.onTestFinished);
    this.env.SLURM_CONF = this.cluster.env.SLURM_CONF;
    symlinkSync(hogPath(), this.path("../bin/hog"));
  }

  /** Submits a job, and returns Slurm's id and snug's notices. */
  async direct(...args: string[]) {
    const { stdout, stderr, status } = await this.snug(["sbatch", "--direct", ...args]);
    this.context.expect(status, stderr).toBe(0);
    return { id: /^Submitted batch job (\d+)\n$/.exec(stdout)?.[1], stderr };
  }

  async sacct(id: string, format: string, ...flags: string[]) {
    return (await this.cluster.command("sacct", "-nP", "-j", id, "-o", format, ...flags)).trim();
  }

  /** Waits until the accounting has a job's end, and that of each of its steps. */
  async settled(id: string) {
    await this.context.expect.poll(() => this.sacct(id, "End")).toMatch(/^(\d.*\n?)+$/);
  }

  /** Submits a held job until snug has heard of the earlier ones, and returns what it asked for. */
  async nextRequest(notice: RegExp, ...args: string[]) {
    let id: string;
    const submit = async () => {
      const answer = await this.direct("--hold", ...args);
      await this.cluster.command("scancel", (id = answer.id));
      return answer.stderr;
    };
    await this.context.expect.poll(submit, { interval: 1000 }).toMatch(notice);
    const job = await this.cluster.command("scontrol", "show", "job", id);
    return /TimeLimit=(?<time>\S+)[^]*MinMemory(?<per>\w+)=(?<mib>\d+)M/.exec(job).groups;
  }

  /** Puts a script before one of Slurm's commands, which it can call as `real`. */
  wrap(program: string, script: string) {
    this.write(
      `../bin/${program}`,
      `#!/bin/sh\nreal() { /usr/bin/${program} "$@"; }\n${script}\n`,
      0o755,
    );
  }
}

const AUTO = ["--memory", "auto"];

describe.skipIf(!needSlurm() || !needAccounting()).concurrent("snug sbatch --direct", () => {
  test("learns from every task of an array, and needs no server", async (context) => {
    const login = new Login(context);
    const work = "hog ${SLURM_ARRAY_TASK_ID}00 5000";
    login.write("job.sh", `#!/bin/sh\n#SBATCH --mem=2G -t 600 -a 1-2\n${work}\n`);
    const first = await login.direct(...AUTO, "job.sh");
    context.expect(first.stderr).toBe("");
    await login.settled(first.id);
    const notice = /"job.sh" asks for \d+ MB in place of 2 GB: 2 runs used up to 20\d MB/;
    const next = await login.nextRequest(notice, ...AUTO, "--timeout", "auto", "job.sh");
    context.expect(next).toEqual({
      per: "Node",
      mib: context.expect.stringMatching(/^(256|288|320)$/),
      time: context.expect.stringMatching(/^00:0\d:00$/),
    });
    context
      .expect((await login.direct("--hold", "--test-only", "job.sh")).stderr)
      .not.toMatch(/snug/);
    context.expect(readdirSync(login.env.SNUG_HOME).sort()).toEqual(["direct", "slurm-cache"]);
  });

  test("adds up steps that overlap, and keeps the script's form", async (context) => {
    const login = new Login(context);
    const steps = "for i in 1 2; do srun --exact -n1 hog 100 60000 --ready $i --until go & done";
    const work = `${steps}; until [ -e 1 -a -e 2 ]; do sleep 0.1; done; sleep 5; touch go; wait`;
    const args = [...AUTO, "-n2", "-N1", "--mem-per-cpu", "1G", "--wrap", work];
    await login.settled((await login.direct(...args)).id);
    const next = await login.nextRequest(/for each CPU in place of 1 GB/, ...args);
    context.expect(next.per).toBe("CPU");
    context.expect(Number(next.mib)).toBeGreaterThan(125);
    context.expect(Number(next.mib)).toBeLessThan(200);
  });

  test("gives more after a kill, under a name with a timestamp, though sbatch was quiet", async (context) => {
    const login = new Login(context);
    const name = () => `parsl.quiet.block-0.${Date.now() / 1000}`;
    const args = ["--mem=40", "--wrap", "srun hog 100 60000; true"];
    const firstName = name();
    await login.direct("-Q", "-J", firstName, ...args);
    const id = await login.cluster.command(
      "squeue",
      "-h",
      "-t",
      "all",
      "-n",
      firstName,
      "-o",
      "%i",
    );
    await login.settled(id.trim());
    const notice = /"parsl.quiet" asks for .* in place of 40 MB: a run ran out of memory/;
    const next = await login.nextRequest(notice, "-J", name(), ...args);
    context.expect(Number(next.mib)).toBeGreaterThanOrEqual(64);
  });

  test("submissions at one time share their questions to Slurm", async (context) => {
    const login = new Login(context);
    for (const program of ["sacct", "scontrol"]) {
      login.wrap(program, `echo ${program} >> '${login.path("calls")}'; real "$@"`);
    }
    // snug's clock stands still, so that this is a burst however slow the machine is.
    login.env.NODE_OPTIONS = `--require ${login.write("clock.cjs", `Date.now = () => ${Date.now()}`)}`;
    const ids = [];
    for (let count = 0; count < 5; count += 1) {
      ids.push((await login.direct("--hold", "--wrap", "true")).id);
    }
    await login.cluster.command("scancel", ...ids);
    const calls = readFileSync(login.path("calls"), "utf8").trim().split("\n");
    context.expect(calls.sort()).toEqual(["sacct", "scontrol", "scontrol", "scontrol"]);
  });

  test("passes on what snug cannot read or Node cannot hold", async (context) => {
    const login = new Login(context);
    login.write(
      "job.sh",
      '#!/bin/bash\nulimit -Sn; greet; printf "%s|" "$@" "$WORD" | od -An -c\n',
    );
    login.write("snug.toml", "[broken");
    const { stderr } = await login.shell(`greet() { echo hello; }; export -f greet; ulimit -Sn 777
      export WORD=$'\\xe8'
      snug sbatch --direct -W -o direct <(cat job.sh) $'\\xe9' '' 'a b' &
      sbatch -W -o plain job.sh $'\\xe9' '' 'a b' &
      snug sbatch --direct -W -o piped < job.sh; wait`);
    const output = (name: string) => readFileSync(login.path(name), "utf8");
    context.expect(output("direct")).toBe(output("plain"));
    context.expect(output("piped")).toMatch(/^777\nhello\n 350/);
    context.expect(stderr).toMatch(/submitted unchanged: \/dev\/fd\/\d+ is no file/);
    context.expect(stderr).toMatch(/submitted unchanged: .*snug.toml/);
  });

  test("leaves a refusal to Slurm, and its words and status too", async (context) => {
    const login = new Login(context);
    for (const args of [
      "-C nosuchfeature --wrap true",
      "nosuch.sh",
      "--mem=1 --mem-per-cpu=1 --wrap true",
    ]) {
      context
        .expect(await login.shell(`snug sbatch --direct ${args}`))
        .toEqual(await login.shell(`sbatch ${args}`));
    }
  });

  test("submits a job as it was if Slurm refuses the learned figure", async (context) => {
    const login = new Login(context);
    const args = ["--mem=20", "--wrap", "hog 60 60000"];
    await login.settled((await login.direct(...args)).id);
    // The site has a rule of its own, and an option that snug does not know.
    login.wrap(
      "sbatch",
      `[ "$2 $3" = "--site-option yes" ] && { first=$1; shift 3; set -- "$first" "$@"; }
      case "$*" in *--mem=20\\ --mem=*) echo "sbatch: error: Batch job submission failed: too much" >&2; exit 1 ;; esac
      real "$@"`,
    );
    const notice = /^snug: submitted unchanged, as Slurm refused --mem=\d+M: too much\n$/;
    const next = await login.nextRequest(notice, "--site-option", "yes", ...args);
    context.expect(next.mib).toBe("20");
  });

  test("outlasts a full stdout, and lets Ctrl-C stop a loop", async (context) => {
    const login = new Login(context);
    login.wrap("sbatch", 'case "$*" in *stop*) kill -INT 0 ;; esac; echo "Submitted batch job 1"');
    const submit = "snug sbatch --direct --wrap";
    const { stdout, stderr } = await login.shell(`${submit} go > /dev/full; echo $?
      setsid -w bash -c 'for round in 1 2; do ${submit} stop; echo went on; done' 2> /dev/null`);
    context.expect(stdout, stderr).toBe("0\n");
  });

  test("says that it cannot learn without accounting", async (context) => {
    const login = new Login(context);
    login.wrap(
      "scontrol",
      'real "$@" | sed s,accounting_storage/slurmdbd,accounting_storage/none,',
    );
    const { stderr } = await login.direct("--wrap", "true");
    context.expect(stderr).toContain("cannot learn sizes: this cluster has no accounting");
    context.expect(existsSync(`${login.env.SNUG_HOME}/direct`)).toBe(false);
  });

  test("its shim keeps the job's environment, and outlives snug's removal", async (context) => {
    const login = new Login(context);
    await login.ok(["shims", "--direct", "whole"]);
    const shim = readFileSync(login.path("whole/sbatch"), "utf8");
    login.write("broken/sbatch", shim.replaceAll("hook.cjs", "gone.cjs"), 0o755);
    // The three jobs may land on different nodes.
    const others = "grep -v -e ^SLURM -e ^HOSTNAME= -e ^PATH= -e ^_=";
    login.write("job.sh", `#!/bin/bash\ngreet; env | ${others} | sort\n`);
    const { stderr } = await login.shell(`greet() { echo hello; }; export -f greet
      for way in whole broken plain; do PATH=$PWD/$way:$PATH sbatch -W -o $way.out job.sh & done; wait`);
    const output = (way: string) => readFileSync(login.path(`${way}.out`), "utf8");
    context.expect(output("plain")).toMatch(/^hello\n/);
    context.expect(output("whole")).toBe(output("plain"));
    context.expect(output("broken")).toBe(output("plain"));
    context.expect(stderr).toMatch(/^snug: submitted unchanged: snug or Node has moved[^\n]*\n$/);
  });

  test("the page's example runs", async (context) => {
    const login = new Login(context);
    const { stdout } = await followPage(login, "direct.md");
    context.expect(stdout).toMatch(/^Submitted batch job \d+\nSubmitted batch job \d+\n$/);
  });
});
