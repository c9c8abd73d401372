// The cost of a run when each waiting run has a job of its own, as under make.
import type { Client } from "../src/client/client.js";
import type { Result } from "./result.js";
import { Bench, cpuMs, grouped, times } from "./support.js";

const WAITING = 20_000;
const TIMED_RUNS = 300;
const AT_ONCE = 50;

/** Three of these runs fill the memory, and leave CPUs free. */
async function cpuMsPerRun(bench: Bench, nameOf: (index: number) => string): Promise<number> {
  bench.snug(["server", "start", "--cpus", "8", "--memory", "1G"]);
  const client = bench.client();
  await client.setPaused(true);
  const submit = (index: number): Promise<unknown> =>
    client.submit({
      job: { project: "", name: nameOf(index) },
      commands: [{ argv: ["sleep", "0.05"] }],
      options: { memory: "300M" },
      cwd: "/",
      env: bench.env,
    });
  for (let first = 0; first < WAITING; first += AT_ONCE) {
    await Promise.all(Array.from({ length: AT_ONCE }, (_, offset) => submit(first + offset)));
  }
  const pid = bench.serverPid();
  await client.setPaused(false);
  await endOf(client, TIMED_RUNS);
  const before = cpuMs(pid);
  await endOf(client, 2 * TIMED_RUNS);
  const usedMs = cpuMs(pid) - before;
  await client.cancel({ all: true, grace_ms: 0 });
  client.close();
  return usedMs / TIMED_RUNS;
}

async function endOf(client: Client, id: number): Promise<void> {
  for await (const { event } of client.watch({ runs: [id] })) if (event === "done") return;
}

export async function measure(): Promise<Result[]> {
  const oneMs = await Bench.use((bench) => cpuMsPerRun(bench, () => "cc"));
  const manyMs = await Bench.use((bench) => cpuMsPerRun(bench, (index) => `cc ${index}.o`));
  return [
    {
      work: `dispatch with ${grouped(WAITING)} jobs waiting for memory`,
      snug: `${manyMs.toFixed(1)} ms of server CPU a run`,
      peer: `as many runs of one job ${oneMs.toFixed(1)} ms`,
      ratio: times(manyMs / oneMs),
      target: "at most 2×",
      met: manyMs / oneMs <= 2,
    },
  ];
}
