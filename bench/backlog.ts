// The cost of a long queue: dispatch, memory and restart with a million runs waiting.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../src/client/client.js";
import type { Result } from "./result.js";
import { Bench, millisecondsOf, quantile, statusMb, times } from "./support.js";

const MILLION = 1_000_000;
const PER_CALL = 10_000;
const TIMED_RUNS = 1000;
const ROUNDS = 5;
const START = ["server", "start", "--cpus", "2", "--keep-runs", "10000000"];

class Backlog {
  private readonly client: Client;
  private submitted = 0;

  constructor(readonly bench: Bench) {
    bench.snug(START);
    this.client = bench.client();
  }

  async steer(action: "drain" | "resume"): Promise<void> {
    const [worker] = await this.client.workers();
    await this.client.steerWorker(action, worker.name);
  }

  async add(runs: number): Promise<void> {
    for (let left = runs; left > 0; left -= PER_CALL) {
      const commands = Array(Math.min(left, PER_CALL)).fill({ argv: ["/bin/true"] });
      await this.client.submit({ job: { project: "", name: "true" }, commands, cwd: "/", env: {} });
    }
    this.submitted += runs;
  }

  /** Lets the worker go until about a thousand more runs have ended. Returns runs a second. */
  async rate(): Promise<number> {
    const [latest] = await this.client.runs({ states: ["succeeded"], limit: 1 });
    const last = Math.min(this.submitted, (latest?.id ?? 0) + TIMED_RUNS);
    const began = performance.now();
    await this.steer("resume");
    for await (const { event } of this.client.watch({ runs: [last] })) if (event === "done") break;
    const seconds = (performance.now() - began) / 1000;
    await this.steer("drain");
    await sleep(100);
    return TIMED_RUNS / seconds;
  }

  async cancelAll(): Promise<void> {
    await this.client.cancel({ all: true });
  }

  restartMs(): number {
    this.client.close();
    this.bench.snug(["server", "stop"]);
    return millisecondsOf(() => this.bench.snug(START));
  }
}

export function measure(): Promise<Result[]> {
  return Bench.use((one) => Bench.use((other) => compare(new Backlog(one), new Backlog(other))));
}

async function compare(short: Backlog, long: Backlog): Promise<Result[]> {
  const median = (values: number[]): number => quantile(values, 0.5);
  const emptyMs = median([1, 2, 3].map(() => short.restartMs()));
  for (const backlog of [short, long]) await backlog.steer("drain");
  await long.add(MILLION);
  const rates = { short: [] as number[], long: [] as number[] };
  for (let round = 0; round < ROUNDS; round += 1) {
    await short.add(TIMED_RUNS);
    rates.short.push(await short.rate());
    rates.long.push(await long.rate());
  }
  const [shortRate, longRate] = [median(rates.short), median(rates.long)];
  const peakMb = statusMb(long.bench.serverPid(), "VmHWM");

  await long.cancelAll();
  await long.add(MILLION);
  const fullMs = median([1, 2, 3].map(() => long.restartMs()));
  return [
    {
      work: "dispatch with 1,000,000 waiting",
      snug: `${longRate.toFixed(0)}/s, ${peakMb.toFixed(0)} MB at most`,
      peer: `1,000 waiting ${shortRate.toFixed(0)}/s`,
      ratio: times(longRate / shortRate),
      target: "at least 0.8×, under 400 MB",
      met: longRate / shortRate >= 0.8 && peakMb < 400,
    },
    {
      work: "restart with 1,000,000 waiting and as many ended",
      snug: `${fullMs.toFixed(0)} ms`,
      peer: `an empty home ${emptyMs.toFixed(0)} ms`,
      ratio: times(fullMs / emptyMs),
      target: "at most 5×",
      met: fullMs / emptyMs <= 5,
    },
  ];
}
