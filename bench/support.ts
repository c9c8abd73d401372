import { spawnSync, type SpawnSyncOptions } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Client } from "../src/client/client.js";
import { connectLocal } from "../src/client/local.js";

export const SNUG = resolve(import.meta.dirname, "../dist/cli/snug.cjs");

/** A folder, a snug home and a clean environment: one stray variable can triple Node's start-up. */
export class Bench {
  readonly folder = mkdtempSync(join(tmpdir(), "snug-bench-"));
  readonly env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: this.folder,
    TMPDIR: this.folder,
    SNUG_HOME: join(this.folder, "state"),
  };

  private constructor(private readonly program: string) {}

  /** Gives the work a bench, and afterwards stops its server and removes it. */
  static async use<Value>(
    work: (bench: Bench) => Promise<Value> | Value,
    program = SNUG,
  ): Promise<Value> {
    const bench = new Bench(program);
    try {
      return await work(bench);
    } finally {
      bench.snug(["server", "stop"]);
      rmSync(bench.folder, { recursive: true, force: true });
    }
  }

  /** Returns the program's stdout, and throws if it fails. */
  run(program: string, args: string[], options: SpawnSyncOptions = {}): string {
    const stdin = options.input === undefined ? "ignore" : "pipe";
    const result = spawnSync(program, args, {
      cwd: this.folder,
      env: this.env,
      stdio: [stdin, "pipe", "pipe"],
      maxBuffer: 2 ** 30,
      ...options,
    });
    if (result.status === 0) return String(result.stdout);
    throw new Error(`${program} ${args.join(" ")}: ${result.error?.message ?? result.stderr}`);
  }

  snug(args: string[], options: SpawnSyncOptions = {}): string {
    return this.run(this.program, args, options);
  }

  /** A client of the server, which must be up. */
  client(): Client {
    const serverCommand = (): Promise<never> => Promise.reject(new Error("the server has gone"));
    return connectLocal({ home: this.env.SNUG_HOME, serverCommand });
  }

  serverPid(): number {
    return JSON.parse(this.snug(["server", "status", "--json"])).pid;
  }
}

export function millisecondsOf(work: () => unknown): number {
  const began = performance.now();
  work();
  return performance.now() - began;
}

export function quantile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))];
}

/** The median time of each contestant. They take turns, so that a busy spell slows them alike. */
export function race<Name extends string>(
  rounds: number,
  contestants: Record<Name, () => unknown>,
): Record<Name, number> {
  const entries = Object.entries<() => unknown>(contestants);
  const times = entries.map((): number[] => []);
  for (let round = 0; round < rounds; round += 1) {
    entries.forEach(([, work], index) => times[index].push(millisecondsOf(work)));
  }
  const medians = entries.map(([name], index) => [name, quantile(times[index], 0.5)]);
  return Object.fromEntries(medians);
}

/** A figure of `/proc/PID/status`, such as `VmRSS`, in MB. */
export function statusMb(pid: number, name: string): number {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(status)?.[1]) / 1024;
}

/** The CPU time that a process has used. */
export function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

export function times(ratio: number): string {
  return `${ratio.toFixed(2)}×`;
}

/** Like `100,000`. */
export function grouped(count: number): string {
  return count.toLocaleString("en-US");
}
