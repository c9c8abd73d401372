// How long other callers wait during a large read or call, and for each shape of dependency graph.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Submission } from "../src/api/submission.js";
import type { Client } from "../src/client/client.js";
import type { Result } from "./result.js";
import { Bench, grouped, quantile, SNUG, statusMb, times } from "./support.js";

const RUNS = 200_000;
const CHAIN = 3000;
const SIDE = 1000;
const PING_GAP_MS = 5;
const MOST_PINGS = 20;
const MOST_MS = 250;

/** A paused server, and one caller that pings it while commands are given to it. */
class Scene {
  readonly results: Result[] = [];
  private readonly client: Client;
  private readonly server: { pid: number; socket: string };
  private idleMs = 0;

  private constructor(private readonly bench: Bench) {
    bench.snug(["server", "start", "--cpus", "2"]);
    bench.snug(["pause"]);
    this.server = JSON.parse(bench.snug(["server", "status", "--json"]));
    this.client = bench.client();
  }

  static play(act: (scene: Scene) => Promise<void>): Promise<Result[]> {
    return Bench.use(async (bench) => {
      const scene = new Scene(bench);
      scene.idleMs = quantile(await scene.pingsDuring(sleep(1000)), 0.5);
      await act(scene);
      scene.client.close();
      return scene.results;
    });
  }

  /** Times shell text, in which `snug` is the command. It must end with this status. */
  async measure(work: string, text: string, status = 0): Promise<void> {
    const { env, folder } = this.bench;
    // This starts the server's peak of memory anew.
    writeFileSync(`/proc/${this.server.pid}/clear_refs`, "5");
    const began = performance.now();
    const script = `snug() { "${SNUG}" "$@"; }; ${text}`;
    const exit = once(spawn("sh", ["-c", script], { cwd: folder, env, stdio: "ignore" }), "exit");
    const worstMs = quantile(await this.pingsDuring(exit), 1);
    const seconds = (performance.now() - began) / 1000;
    const [code] = await exit;
    if (code !== status) throw new Error(`${text} ended with ${code}`);
    const peakMb = statusMb(this.server.pid, "VmHWM");
    this.results.push({
      work,
      snug: `${worstMs.toFixed(0)} ms (takes ${seconds.toFixed(1)} s, ${peakMb.toFixed(0)} MB)`,
      peer: `an idle ping ${this.idleMs.toFixed(2)} ms`,
      ratio: times(worstMs / this.idleMs),
      target: `under ${MOST_PINGS}× or ${MOST_MS} ms`,
      met: worstMs < Math.max(MOST_MS, MOST_PINGS * this.idleMs),
    });
  }

  values(count: number): string {
    const lines = Array.from({ length: count }, (_, index) => `${index}\n`);
    writeFileSync(join(this.bench.folder, `${count}.txt`), lines.join(""));
    return `:::: ${count}.txt`;
  }

  /** Returns the last run's id. */
  async chain(length: number): Promise<number> {
    const job = { project: "", name: "link" };
    const link: Submission = { job, commands: [{ argv: ["true"] }], cwd: "/", env: {} };
    let last = (await this.client.submit(link)).first_id;
    for (let left = length - 1; left > 0; left -= 1) {
      last = (await this.client.submit({ ...link, after: [last] })).first_id;
    }
    return last;
  }

  private async pingsDuring(work: Promise<unknown>): Promise<number[]> {
    let isOver = false;
    void work.then(() => (isOver = true));
    const delays: number[] = [];
    while (!isOver) {
      const began = performance.now();
      const ping = request({ socketPath: this.server.socket, path: "/v1/ping" }).end();
      const [answer] = await once(ping, "response");
      await once(answer.resume(), "end");
      delays.push(performance.now() - began);
      await sleep(PING_GAP_MS);
    }
    return delays;
  }
}

async function largeCalls(scene: Scene): Promise<void> {
  const map = `--job wide -- true ${scene.values(RUNS)}`;
  await scene.measure(`map --detach of ${grouped(RUNS)} values`, `snug map --detach ${map}`);
  const steering = ["update b1 --priority 1", "pause b1", "resume b1", "cancel b1"];
  for (const call of ["show b1", "ls --json", "why b1", "queues", ...steering]) {
    await scene.measure(call, `snug ${call}`);
  }
  await scene.measure("wait b1", "snug wait b1", 1);
  await scene.measure("map --resume", `snug map --resume --dry-run ${map}`);
  await scene.measure("retry b1", "snug retry b1");
  await scene.measure("backup", "snug backup copy.db");
  await scene.measure("gc", "snug cancel b1 && snug gc --older-than 0s");
}

async function chains(scene: Scene): Promise<void> {
  const last = await scene.chain(CHAIN);
  const chain = `a chain of ${grouped(CHAIN)}`;
  await scene.measure(
    `${chain}: wait for its end, as its start is cancelled`,
    failUnder(last, 1),
    1,
  );
  const later = "snug cancel --all && snug resume && snug run -- true";
  await scene.measure(`${chain}: cancel it, then run another command`, later);
}

async function fans(scene: Scene): Promise<void> {
  const out = `${grouped(RUNS)} after one`;
  const values = scene.values(RUNS);
  const submit = `snug submit -- true && snug map --detach --after 1 -- sleep 60 ${values}`;
  await scene.measure(`${out}: submit`, submit);
  await scene.measure(`${out}: wait for them, as it is cancelled`, failUnder("b1", 1), 1);
  const into = `one after ${grouped(RUNS)}`;
  const explain = "id=$(snug submit --after b1 -- true) && snug why $id && snug wait $id";
  await scene.measure(`${into}: submit, why and wait`, explain, 1);
  const freed = `until snug why ${RUNS + 1} | head -1 | grep -qv 'comes after'; do sleep 1; done`;
  await scene.measure(
    `${out}: it succeeds`,
    `snug retry 1 && snug resume && snug wait 1 && ${freed}`,
  );
  await scene.measure(
    `${into}: cancel and gc`,
    "snug cancel --all --grace 0; snug wait --all; snug gc --older-than 0s",
  );
}

async function mesh(scene: Scene): Promise<void> {
  const each = `${grouped(SIDE)} after ${grouped(SIDE)}`;
  const map = `-- true ${scene.values(SIDE)}`;
  await scene.measure(
    `${each}: submit`,
    `snug map --detach ${map} && snug map --detach --after b1 ${map}`,
  );
  await scene.measure(`${each}: run them, and wait`, "snug resume && snug wait b2");
}

/** Cancels a run once a wait has had time to begin, and ends as the wait does. */
function failUnder(awaited: number | string, cancelled: number): string {
  return `snug wait ${awaited} & sleep 1; snug cancel ${cancelled}; wait $!`;
}

export async function measure(): Promise<Result[]> {
  const results: Result[] = [];
  for (const act of [largeCalls, chains, fans, mesh]) results.push(...(await Scene.play(act)));
  return results;
}
