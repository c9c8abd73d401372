import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { localStatus } from "../../src/client/local.js";
import { collect, remoteClient, submission } from "../api/support.js";
import { clientOf } from "../server/support.js";
import { Home } from "../support/home.js";
import { freePort } from "../support/ports.js";

/** A server with a home of its own. It keeps its port through a restart. */
export class Member {
  readonly home = new Home();
  address = "";
  pid = 0;
  private paused = false;

  constructor(private readonly flags: string[]) {
    onTestFinished(() => this.resume());
  }

  async start() {
    this.address ||= `http://127.0.0.1:${await freePort()}`;
    const listen = ["--listen", new URL(this.address).host];
    const status = await this.home.json(
      "server",
      "start",
      "--cpus",
      "2",
      "--memory",
      "2G",
      ...listen,
      ...this.flags,
    );
    this.pid = status.pid;
    return this;
  }

  async becomes(role: string) {
    await expect.poll(async () => (await localStatus(this.home.env.SNUG_HOME!))?.role).toBe(role);
  }

  async token(role: "worker" | "submit") {
    const owner = clientOf(this.home);
    return (await owner.createToken({ role }).finally(() => owner.close())).token;
  }

  read(file: string) {
    return readFileSync(join(this.home.env.SNUG_HOME!, file), "utf8");
  }

  kill() {
    process.kill(this.pid, "SIGKILL");
  }

  pause() {
    this.paused = process.kill(this.pid, "SIGSTOP");
  }

  resume() {
    if (this.paused) process.kill(this.pid, "SIGCONT");
    this.paused = false;
  }
}

/** A leader and a standby on one database, and a client of both. */
export async function pair(url: string, ...flags: string[]) {
  const first = await new Member(["--database", url, ...flags]).start();
  const second = await new Member(["--database", url, ...flags]).start();
  const servers = [first.address, second.address];
  const token = await first.token("submit");
  const env = { SNUG_SERVER: servers.join(), SNUG_TOKEN: token };
  return { first, second, servers, env, client: remoteClient(servers, token) };
}

export function startWorker(name: string, servers: string[], token: string) {
  const room = ["--cpus", "2", "--memory", "2G"];
  const worker = new Home().startSnug([
    "worker",
    "--server",
    servers.join(),
    "--token",
    token,
    "--name",
    name,
    ...room,
  ]);
  onTestFinished(async () => {
    worker.child.kill();
    await worker.done;
  });
}

/** Keeps submitting runs, each of which notes its id in one file. */
export class Load {
  readonly acknowledged: number[] = [];
  private stopped = false;
  private readonly submitters: Promise<unknown>;

  constructor(
    private readonly client,
    private readonly file: string,
  ) {
    this.submitters = Promise.all([1, 2, 3, 4, 5, 6].map(() => this.keepSubmitting()));
    onTestFinished(() => void (this.stopped = true));
  }

  /** Waits until more runs have been acknowledged. */
  async goesOn() {
    const enough = this.acknowledged.length + 20;
    const reached = expect.poll(() => this.acknowledged.length).toBeGreaterThan(enough);
    await Promise.race([reached, this.submitters]);
  }

  /** Every acknowledged run, and no other, ran once and has one result. */
  async endsExactlyOnce() {
    this.stopped = true;
    await this.submitters;
    const expected = this.acknowledged.toSorted((a, b) => a - b);
    const runs = await this.client.runs();
    expect(runs.map((run) => run.id)).toEqual(expected);
    for (const { id, attempts } of runs) {
      expect(
        attempts.map((attempt) => attempt.outcome),
        `run ${id}`,
      ).toEqual(["succeeded"]);
    }
    const ran = readFileSync(this.file, "utf8").trimEnd().split("\n").map(Number);
    expect(ran.toSorted((a, b) => a - b)).toEqual(expected);
  }

  private async keepSubmitting() {
    const argv = ["/bin/sh", "-c", `echo $SNUG_RUN >> ${this.file}; sleep 0.05`];
    const options = { cpus: "1", memory: "64M", wait_for_worker: true };
    while (!this.stopped) {
      const { first_id: id } = await this.client.submit(submission(argv, { options }));
      this.acknowledged.push(id);
      await collect(this.client.watch({ runs: [id] }));
    }
  }
}
