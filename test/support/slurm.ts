import { execFile } from "node:child_process";
import { appendFileSync, chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { needProgram } from "./needs.js";
import { freePort } from "./ports.js";

const SANDBOX = resolve(import.meta.dirname, "slurm-sandbox");
const run = promisify(execFile);

export function needSlurm() {
  return [
    needProgram("slurmctld", "slurm-wlm"),
    needProgram("munged", "munge"),
    needProgram("ss", "iproute2"),
    needProgram("ps", "procps"),
  ].every(Boolean);
}

export function needAccounting() {
  return [
    needProgram("slurmdbd", "slurmdbd"),
    needProgram("mariadbd", "mariadb-server-core"),
  ].every(Boolean);
}

/** A real Slurm cluster on loopback. */
export class SlurmCluster {
  private readonly dir: string;
  /** Only these, so that settings meant for another cluster cannot steer a command. */
  readonly env: { PATH: string | undefined; SLURM_CONF: string };

  constructor(readonly root = mkdtempSync(join(tmpdir(), "snug-slurm-"))) {
    this.dir = join(root, "cluster");
    this.env = { PATH: process.env.PATH, SLURM_CONF: join(this.dir, "slurm.conf") };
  }

  /** One that ends with the test. */
  static async start() {
    const cluster = await SlurmCluster.open();
    onTestFinished(() => cluster.close());
    return cluster;
  }

  /** One for several tests to share. The caller must close it. */
  static async open({ accounting = false } = {}) {
    const cluster = new SlurmCluster();
    // munge insists that every user can enter the folders above its socket.
    chmodSync(cluster.root, 0o755);
    const env = { ...process.env, SANDBOX_PORT: String(await freePort()) };
    // A start that fails stops its own daemons, and leaves their logs.
    await run(SANDBOX, ["up", cluster.dir, ...(accounting ? ["--accounting"] : [])], { env });
    return cluster;
  }

  async close() {
    await run(SANDBOX, ["down", this.dir]);
    rmSync(this.root, { recursive: true, force: true });
  }

  async controller(action: "stop" | "start") {
    await run(SANDBOX, ["controller", this.dir, action]);
  }

  /** Adds a line to slurm.conf, and restarts the controller with it. */
  async configure(line: string) {
    await this.controller("stop");
    appendFileSync(this.env.SLURM_CONF, `${line}\n`);
    await this.controller("start");
  }

  /** Runs one of Slurm's commands, and returns its stdout. It throws if the command fails. */
  async command(program: string, ...args: string[]) {
    return (await run(program, args, { env: this.env, cwd: this.root })).stdout;
  }
}
