import { readdirSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { RunOptions, Submission } from "../../src/api/submission.js";
import { connectLocal } from "../../src/client/local.js";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { Home, type CallOptions } from "./home.js";
import { freePort } from "./ports.js";

type Process = ReturnType<Home["startSnug"]>;

/**
 * A server on a loopback port, and real workers. The server's own worker is in the pool `head`, so
 * that plain runs go to the others.
 */
export class Fleet {
  readonly home = new Home();
  readonly workersHome = join(this.home.root, "machines");
  readonly client = connectLocal({
    home: this.home.env.SNUG_HOME!,
    serverCommand: () => Promise.reject(new Error("the test's server is not running")),
  });
  url = "";
  token = "";
  private serverFlags: string[] = [];
  private readonly processes: Process[] = [];

  private constructor() {
    onTestFinished(async () => {
      for (const { child } of this.processes) child.kill("SIGCONT");
      await this.home.stopServer();
      for (const { child } of this.processes) child.kill("SIGTERM");
      await Promise.all(this.processes.map(({ done }) => done));
      this.client.close();
    });
  }

  static async start(...flags: string[]) {
    const fleet = new Fleet();
    const address = `127.0.0.1:${await freePort()}`;
    const room = ["--cpus", "2", "--memory", "2G", "--label", "pool=head"];
    fleet.url = `http://${address}`;
    fleet.serverFlags = ["--listen", address, ...room, ...flags];
    await fleet.startServer();
    fleet.token = await fleet.newToken();
    return fleet;
  }

  async startServer() {
    await this.home.ok(["server", "start", ...this.serverFlags]);
  }

  async killServer() {
    const server = identify((await this.client.status()).pid)!;
    process.kill(server.pid, "SIGKILL");
    await expect.poll(() => isRunning(server)).toBe(false);
  }

  async newToken() {
    return (await this.client.createToken({ role: "worker" })).token;
  }

  /** Starts a worker of 2 CPUs and 1 GB, unless the flags say otherwise. */
  spawn(name: string, flags: string[] = [], env: CallOptions["env"] = {}) {
    const args = ["worker", "--name", name, "--cpus", "2", "--memory", "1G", ...flags];
    const own = { SNUG_HOME: this.workersHome, SNUG_SERVER: this.url, SNUG_TOKEN: this.token };
    const worker = this.home.startSnug(args, { env: { ...own, ...env }, cwd: "/" });
    this.processes.push(worker);
    return worker;
  }

  /** Resolves once the worker is in. */
  async join(name: string, flags: string[] = [], env: CallOptions["env"] = {}) {
    const worker = this.spawn(name, flags, env);
    await expect.poll(() => worker.output.stderr).toContain(`joined as ${name}`);
    return worker;
  }

  async worker(name: string) {
    return (await this.client.workers()).find((worker) => worker.name === name)!;
  }

  /** Submits shell text, and returns the run's id. */
  async submit(text: string, options: RunOptions = {}, more: Partial<Submission> = {}) {
    const receipt = await this.client.submit({
      job: { project: "", name: "test" },
      commands: [{ argv: ["sh", "-c", text] }],
      cwd: this.home.dir,
      options: { cpus: "1", memory: "64M", ...options },
      ...more,
    });
    return receipt.first_id;
  }

  async ended(id: number) {
    await expect.poll(async () => (await this.client.run(id)).ended_at).not.toBeNull();
    return this.client.run(id);
  }

  async stdout(run: number, attempt = 1) {
    const chunks: Buffer[] = [];
    for await (const chunk of this.client.log({ run, attempt, stream: "stdout" }))
      chunks.push(chunk);
    return Buffer.concat(chunks).toString();
  }

  /** Shell text that waits until `open`, or until the test is over. */
  latch(name = "latch") {
    const path = this.home.write(name, "");
    return { wait: `while [ -e ${path} ]; do sleep 0.05; done`, open: () => rmSync(path) };
  }

  /** What a worker holds on disk for its attempts. */
  filesOf(name: string) {
    const folder = join(this.workersHome, "workers", name);
    return readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.name.startsWith("worker.db"))
      .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
  }
}

export async function kill({ child, done }: Process) {
  child.kill("SIGKILL");
  await done;
}

/** Each attempt of a run, as `worker:outcome`. */
export function history(run) {
  return run.attempts.map(({ worker, outcome }) => `${worker}:${outcome}`);
}
