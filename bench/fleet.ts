// Remote workers on real loopback connections: how many runs a server carries, and how soon.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../src/client/client.js";
import type { RemoteOptions } from "../src/client/remote.js";
import { Postgres } from "../test/support/postgres.js";
import type { Result } from "./result.js";
import { SimulatedWorker } from "./simulated-workers.js";
import { Bench, cpuMs, quantile, SNUG, times } from "./support.js";

const WORKERS = 1000;
const RUNS = 20_000;
const RUNS_PER_SUBMISSION = 1000;
const TARGET_PER_SECOND = 1000;
const START_ROUNDS = 60;
const GIVE_UP_MS = 120_000;
const ROOM = ["--cpus", "2", "--memory", "2G"];

export async function measure(): Promise<Result[]> {
  return [
    await withServer([], (served) => throughput("SQLite", served)),
    await throughputOnPostgres(),
    await withServer([], startDelay),
  ];
}

async function throughputOnPostgres(): Promise<Result> {
  const cluster = await Postgres.create();
  try {
    const flags = ["--database", await cluster.newDatabase()];
    return await withServer(flags, (served) => throughput("PostgreSQL", served));
  } finally {
    await cluster.remove();
  }
}

interface Served {
  bench: Bench;
  client: Client;
  remote: RemoteOptions;
}

/** Its own worker is in the pool `head`, so that other runs go to remote ones. */
function withServer(flags: string[], work: (served: Served) => Promise<Result>): Promise<Result> {
  return Bench.use(async (bench) => {
    const listen = ["--listen", "127.0.0.1:0", "--label", "pool=head"];
    bench.snug(["server", "start", ...listen, ...ROOM, ...flags]);
    const client = bench.client();
    const { token } = await client.createToken({ role: "worker" });
    const remote = { servers: (await client.status()).addresses, token };
    return work({ bench, client, remote }).finally(() => client.close());
  });
}

/** From the first submission until the last result is durable. */
async function throughput(database: string, { bench, client, remote }: Served): Promise<Result> {
  const stored = new Set<number>();
  const workers = Array.from(
    { length: WORKERS },
    (_, index) => new SimulatedWorker(`w${index}`, remote, ({ run }) => stored.add(run)),
  );
  try {
    let joined = 0;
    for (const worker of workers) worker.joined.then(() => (joined += 1), console.error);
    await until("every worker has joined", () => joined === WORKERS);
    const pid = bench.serverPid();
    const [began, cpuBeforeMs] = [performance.now(), cpuMs(pid)];
    for (let sent = 0; sent < RUNS; sent += RUNS_PER_SUBMISSION) {
      const commands = Array(RUNS_PER_SUBMISSION).fill({ argv: ["true"] });
      await client.submit({ job: { project: "", name: "load" }, commands, cwd: "/" });
    }
    await until("every run has ended", () => stored.size === RUNS);
    const perSecond = RUNS / ((performance.now() - began) / 1000);
    const cpuUsPerRun = ((cpuMs(pid) - cpuBeforeMs) * 1000) / RUNS;

    const breaks = workers.flatMap((worker) => worker.breaks);
    if (breaks.length > 0) console.error(`${breaks.length} sessions broke: ${breaks[0]}`);
    const succeeded = await client.runs({ states: ["succeeded"], limit: RUNS });
    if (succeeded.length !== RUNS) throw new Error(`${succeeded.length} of ${RUNS} runs succeeded`);
    return {
      work: `${RUNS} runs on ${WORKERS} simulated workers, ${database}`,
      snug: `${Math.round(perSecond)} runs/s, ${Math.round(cpuUsPerRun)} µs of server CPU each`,
      peer: "-",
      ratio: "-",
      target: `at least ${TARGET_PER_SECOND} runs/s`,
      met: perSecond >= TARGET_PER_SECOND,
    };
  } finally {
    for (const { connection } of workers) connection.close();
  }
}

async function startDelay({ bench, client, remote }: Served): Promise<Result> {
  const env = { ...bench.env, SNUG_SERVER: remote.servers[0], SNUG_TOKEN: remote.token };
  const args = [SNUG, "worker", "--name", "remote", ...ROOM];
  const worker = spawn(process.execPath, args, { env, stdio: "ignore" });
  const exited = once(worker, "exit");
  try {
    await until("the worker has joined", async () => (await client.workers()).length === 2);
    const delaysMs = { default: [] as number[], head: [] as number[] };
    for (let round = 0; round < START_ROUNDS; round += 1) {
      for (const [pool, all] of Object.entries(delaysMs)) all.push(await delayMs(client, pool));
    }
    const [remoteMs, embeddedMs] = Object.values(delaysMs).map((all) => quantile(all, 0.5));
    return {
      work: "Submit to start on an idle remote worker",
      snug: `${remoteMs.toFixed(1)} ms`,
      peer: `${embeddedMs.toFixed(1)} ms on the embedded one`,
      ratio: times(remoteMs / embeddedMs),
      target: "at most 2×",
      met: remoteMs <= 2 * embeddedMs,
    };
  } finally {
    worker.kill();
    await exited;
  }
}

/** The command itself says when it began. */
async function delayMs(client: Client, pool: string): Promise<number> {
  // The last round's commit must be over, or the server would not be idle.
  await sleep(60);
  const submittedAt = performance.timeOrigin + performance.now();
  const { first_id: run } = await client.submit({
    job: { project: "", name: pool },
    commands: [{ argv: ["date", "+%s%N"] }],
    options: { on: [`pool=${pool}`] },
    cwd: "/",
  });
  await sleep(20);
  await until("the run has ended", async () => (await client.run(run)).state === "succeeded");
  let printed = "";
  for await (const bytes of client.log({ run, attempt: 1, stream: "stdout" })) printed += bytes;
  return Number(printed) / 1e6 - submittedAt;
}

async function until(state: string, holds: () => Promise<boolean> | boolean): Promise<void> {
  const began = performance.now();
  while (!(await holds())) {
    if (performance.now() - began > GIVE_UP_MS) throw new Error(`gave up waiting until ${state}`);
    await sleep(10);
  }
}
