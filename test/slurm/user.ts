import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import type { TestContext } from "vitest";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { needSlurm, type SlurmCluster } from "../support/slurm.js";
import { needOrdinaryUser, UserHome } from "../support/users.js";

/** The home and the cluster go with the test, so a failure must show them first. */
const EVIDENCE = `cd "$SNUG_HOME"; tail server.log slurm/*.out; ls slurm; timeout 5 snug ls
  squeue -a -t all -o '%i %T %r %M %N %j'; tail -n 20 "\${SLURM_CONF%/*}"/log/slurmctld.out`;

export function needSlurmUser() {
  return needSlurm() && needOrdinaryUser();
}

/** The home of an ordinary user on a cluster's login node, whose runs go to Slurm. */
export class SlurmUser extends UserHome {
  constructor(
    readonly cluster: SlurmCluster,
    private readonly context: TestContext,
  ) {
    super("an ordinary user", context.onTestFinished);
    Object.assign(this.env, { SLURM_CONF: cluster.env.SLURM_CONF, SNUG_DEFAULT_EXECUTOR: "slurm" });
    context.onTestFinished(async ({ task }) => {
      if (task.result?.state === "fail") console.error((await this.shell(EVIDENCE)).stdout);
    });
  }

  /** Only a test's own `expect` can poll while other tests run. */
  override poll<Value>(read: () => Value) {
    return this.context.expect.poll(read);
  }

  /** Puts a script before one of Slurm's commands, which it can call as `real`. */
  wrap(program: string, script: string) {
    const real = execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();
    const start = `#!/bin/sh\ncd '${this.dir}'\nreal() { '${real}' "$@"; }\n`;
    this.write(`../bin/${program}`, `${start}${script}\n`, 0o755);
  }

  lines(name: string) {
    return existsSync(this.path(name))
      ? readFileSync(this.path(name), "utf8").trim().split("\n")
      : [];
  }

  async why(id: number) {
    return JSON.parse(await this.ok(["why", String(id), "--json"]));
  }

  /** Waits until Slurm has a waiting run's job, and returns its id. */
  async jobOf(id: number): Promise<string> {
    await this.poll(async () => (await this.why(id)).reason?.slurm_job).toBeTruthy();
    return (await this.why(id)).reason.slurm_job;
  }

  /** What `squeue -o` says of a job. */
  async slurmSays(job: string, format: string) {
    return (
      await this.cluster.command("squeue", "-ah", "-t", "all", "-j", job, "-o", format)
    ).trim();
  }

  async killServer() {
    const server = identify((await this.json("server", "status")).pid)!;
    process.kill(server.pid, "SIGKILL");
    await this.poll(() => isRunning(server)).toBe(false);
  }
}

/** Shell text that notes its start, and then waits until the file `go` exists. */
export const UNTIL_GO = "echo began >> starts; until [ -e go ]; do sleep 0.1; done";

export function outcomes(run) {
  return run.attempts.map((attempt) => attempt.outcome);
}
