// `top` and `ls` with a million runs waiting, against the same with a hundred.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../src/client/client.js";
import { takeGlance } from "../src/cli/top/glance.js";
import type { Result } from "./result.js";
import { Bench, cpuMs, quantile, race, SNUG, times } from "./support.js";

const MANY = 1_000_000;
const FEW = 100;
const BATCHES = 10;
const SINGLE_RUNS = 20;
const PER_CALL = 10_000;
const ROUNDS = 15;
const KEY_ROUNDS = 41;
const OPEN_MS = 15_000;
const PING_GAP_MS = 5;
const MOST_RATIO = 2;
const MOST_STALL_MS = 100;
const MOST_SHARE = 0.1;
const CPUS = 2;

/** A server whose CPUs are taken by two long runs, and `top` on a terminal beside it. */
class Queue {
  readonly client: Client;
  private top: ChildProcessWithoutNullStreams | null = null;

  constructor(readonly bench: Bench) {
    bench.snug(["server", "start", "--cpus", String(CPUS), "--memory", "2G"]);
    this.client = bench.client();
  }

  /** Twenty single runs, and ten batches that share the rest. */
  async fill(waiting: number): Promise<void> {
    const options = { cpus: "1", memory: "64M" };
    for (let index = 0; index < CPUS + SINGLE_RUNS; index += 1) {
      const [job, commands] = [{ project: "", name: "single" }, [{ argv: ["sleep", "900"] }]];
      await this.client.submit({ job, commands, options, cwd: "/" });
    }
    for (let index = 0; index < BATCHES; index += 1) {
      const job = { project: "", name: `job-${index}` };
      const batch: { id?: number } = {};
      for (let left = (waiting - SINGLE_RUNS) / BATCHES; left > 0; left -= PER_CALL) {
        const length = Math.min(left, PER_CALL);
        const commands = Array.from({ length }, (_, n) => ({ argv: ["echo", `${left - n}`] }));
        const receipt = await this.client.submit({ job, commands, options, cwd: "/", batch });
        batch.id = receipt.batch_id ?? undefined;
      }
    }
    const counted = (await this.client.overview()).waiting;
    if (counted !== waiting) throw new Error(`${counted} runs wait, and not ${waiting}`);
  }

  async openTop(): Promise<void> {
    const line = `stty cols 120 rows 40; exec "${SNUG}" top`;
    const env = { ...this.bench.env, TERM: "xterm" };
    this.top = spawn("script", ["-qec", line, "/dev/null"], { env });
    await this.press("", "quit");
    await this.press("j", "run 1 ·");
  }

  /** Resolves once the terminal has been sent the text. */
  press(key: string, text: string): Promise<void> {
    const { top } = this;
    if (top === null) throw new Error("top is not open");
    return new Promise((resolve, reject) => {
      let seen = "";
      const timer = setTimeout(() => reject(new Error(`top did not show ${text}`)), 30_000);
      const read = (chunk: string): void => {
        seen += chunk;
        if (!seen.includes(text)) return;
        top.stdout.off("data", read);
        clearTimeout(timer);
        resolve();
      };
      top.stdout.setEncoding("utf8").on("data", read);
      top.stdin.write(key);
    });
  }

  /** The longest wait of another caller, while nothing but `top` asks. */
  async longestPingMs(): Promise<number> {
    let longestMs = 0;
    for (const until = Date.now() + OPEN_MS; Date.now() < until; await sleep(PING_GAP_MS)) {
      longestMs = Math.max(longestMs, await timeOf(() => this.client.call("GET /v1/ping")));
    }
    return longestMs;
  }

  async serverShare(): Promise<number> {
    const { pid } = await this.client.status();
    const before = cpuMs(pid);
    await sleep(OPEN_MS);
    return (cpuMs(pid) - before) / OPEN_MS;
  }

  /** A million runs take long to cancel, so they are only kept from starting. */
  async close(): Promise<void> {
    if (this.top?.exitCode === null) {
      this.top.stdin.write("q");
      await once(this.top, "exit");
    }
    await this.client.setPaused(true);
    await this.client.cancel({ states: ["running"], grace_ms: 0 });
    this.client.close();
  }
}

export function measure(): Promise<Result[]> {
  return Bench.use((one) =>
    Bench.use(async (other) => {
      const both = [new Queue(one), new Queue(other)];
      try {
        await both[0].fill(MANY);
        await both[1].fill(FEW);
        return [...commands(both), ...(await live(both))];
      } finally {
        for (const queue of both) await queue.close();
      }
    }),
  );
}

function commands([many, few]: Queue[]): Result[] {
  const env = { ...few.bench.env, TS_SOCKET: join(few.bench.folder, "tsp") };
  const tsp = (...args: string[]): string => few.bench.run("tsp", args, { env });
  const holder = tsp("sleep", "900").trim();
  try {
    for (let index = 0; index < FEW; index += 1) tsp("true");
    const ms = race(ROUNDS, {
      top: () => many.bench.snug(["top", "--once"]),
      shortTop: () => few.bench.snug(["top", "--once"]),
      ls: () => many.bench.snug(["ls"]),
      shortLs: () => few.bench.snug(["ls"]),
      tsp: () => tsp("-l"),
    });
    return [
      compared("top --once", [ms.top, ms.shortTop]),
      compared("ls", [ms.ls, ms.shortLs]),
      {
        ...compared("ls", [ms.ls, ms.tsp]),
        peer: `tsp -l with ${FEW} ${ms.tsp.toFixed(1)} ms`,
        target: "",
        met: true,
      },
    ];
  } finally {
    const pid = Number(tsp("-p", holder));
    tsp("-K");
    process.kill(pid);
  }
}

async function live(both: Queue[]): Promise<Result[]> {
  const refresh = await medians(both, ROUNDS, ({ client }) => takeGlance(client, () => 100));
  for (const queue of both) await queue.openTop();
  const key = await medians(both, KEY_ROUNDS, (queue, round) =>
    round % 2 === 0 ? queue.press("j", "run 2 ·") : queue.press("k", "run 1 ·"),
  );
  const [share, shortShare] = await Promise.all(both.map((queue) => queue.serverShare()));
  const stall = await Promise.all(both.map((queue) => queue.longestPingMs()));
  const percent = (value: number): string => `${(100 * value).toFixed(1)}%`;
  return [
    compared("a key in top, until it is drawn", key),
    compared("the calls of one refresh of top", refresh),
    {
      ...compared("the server's longest stall while top is open", stall),
      target: `under ${MOST_STALL_MS} ms`,
      met: stall[0] < MOST_STALL_MS,
    },
    {
      work: "the server's share of a core while top is open",
      snug: percent(share),
      peer: `with ${FEW} ${percent(shortShare)}`,
      ratio: times(share / shortShare),
      target: `under ${100 * MOST_SHARE}%`,
      met: share < MOST_SHARE,
    },
  ];
}

async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The two servers take turns, so that a busy spell slows them alike. */
async function medians(
  both: Queue[],
  rounds: number,
  work: (queue: Queue, round: number) => Promise<unknown>,
): Promise<number[]> {
  const timesMs = both.map((): number[] => []);
  for (let round = 0; round < rounds; round += 1) {
    for (const [index, queue] of both.entries()) {
      timesMs[index].push(await timeOf(() => work(queue, round)));
    }
  }
  return timesMs.map((all) => quantile(all, 0.5));
}

function compared(work: string, [manyMs, fewMs]: number[]): Result {
  return {
    work,
    snug: `${manyMs.toFixed(1)} ms`,
    peer: `with ${FEW} ${fewMs.toFixed(1)} ms`,
    ratio: times(manyMs / fewMs),
    target: `at most ${MOST_RATIO}×`,
    met: manyMs <= MOST_RATIO * fewMs,
  };
}
