/** Short runs on a real Slurm: through pilots, and through one `sbatch` each. */
import { execFileSync } from "node:child_process";
import { appendFileSync, chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Result } from "./result.js";
import { Bench, millisecondsOf, times } from "./support.js";

const SANDBOX = resolve(import.meta.dirname, "../test/support/slurm-sandbox");
const RUNS = 1000;
const PILOTS = 3;
/** One `sbatch` each is timed on this many, and scaled, to keep the benchmark short. */
const SBATCH_RUNS = 200;
const MINUTE_MS = 60_000;

export function measure(): Promise<Result[]> {
  return onCluster(async (bench) => {
    const queries = countQueries(bench);
    bench.snug(["server", "start", "--listen=127.0.0.1:0"]);
    const [few, many] = [await queryRate(bench, queries, 2), await queryRate(bench, queries, 200)];
    return [shortRuns(bench), queryResult(few, many), directCost(bench)];
  });
}

/** Gives the work a bench whose commands reach a cluster of its own. */
export function onCluster(work: (bench: Bench) => Promise<Result[]>): Promise<Result[]> {
  return Bench.use(async (bench) => {
    const cluster = join(bench.folder, "cluster");
    // munge insists that every user can enter the folders above its socket.
    chmodSync(bench.folder, 0o755);
    execFileSync(SANDBOX, ["up", cluster, "--accounting"]);
    try {
      Object.assign(bench.env, { SLURM_CONF: join(cluster, "slurm.conf") });
      return await work(bench);
    } finally {
      bench.snug(["server", "stop", "--cancel"]);
      execFileSync(SANDBOX, ["down", cluster]);
    }
  });
}

/** The jobs are held, so that only their submission is timed. */
function directCost(bench: Bench): Result {
  const shims = join(bench.folder, "shims");
  bench.snug(["shims", "--direct", "--memory=auto", shims]);
  const eachMs = (sbatch: string): number =>
    millisecondsOf(() => {
      for (let job = 0; job < SBATCH_RUNS; job += 1) bench.run(sbatch, ["--hold", "--wrap=true"]);
    }) / SBATCH_RUNS;
  const [plainMs, directMs] = [eachMs("sbatch"), eachMs(join(shims, "sbatch"))];
  bench.run("scancel", ["--name=wrap"]);
  return {
    work: `One of ${SBATCH_RUNS} submissions in a row, under --direct`,
    snug: `${directMs.toFixed(0)} ms`,
    peer: `sbatch: ${plainMs.toFixed(0)} ms`,
    ratio: times(directMs / plainMs),
    target: "at most 200 ms more",
    met: directMs - plainMs <= 200,
  };
}

function map(bench: Bench, runs: number, flags: string[]): void {
  const input = Array.from({ length: runs }, (_, index) => `${index}\n`).join("");
  bench.snug(["map", "--executor=slurm", ...flags, "--", "true"], { input, timeout: 150_000 });
}

function shortRuns(bench: Bench): Result {
  const sbatchMs = millisecondsOf(() => map(bench, SBATCH_RUNS, ["--job=alone"]));
  const scaledMs = (sbatchMs * RUNS) / SBATCH_RUNS;
  const pilotsMs = millisecondsOf(() => map(bench, RUNS, ["--job=shared", `--pilots=${PILOTS}`]));
  return {
    work: `${RUNS} short runs on Slurm, through ${PILOTS} pilots`,
    snug: `${(pilotsMs / 1000).toFixed(1)} s`,
    peer: `one sbatch each, by snug: ${(scaledMs / 1000).toFixed(0)} s (scaled from ${SBATCH_RUNS})`,
    ratio: `${times(scaledMs / pilotsMs)} sooner`,
    target: "≥ 10×",
    met: scaledMs / pilotsMs >= 10,
  };
}

/** Puts counting scripts before Slurm's query commands, and returns the reader of the count. */
function countQueries(bench: Bench): () => number {
  const folder = join(bench.folder, "bin");
  const tally = join(bench.folder, "queries");
  mkdirSync(folder);
  appendFileSync(tally, "");
  for (const program of ["squeue", "sacct", "scontrol", "sinfo"]) {
    const real = bench.run("sh", ["-c", `command -v ${program}`]).trim();
    const script = `#!/bin/sh\necho >> '${tally}'\nexec '${real}' "$@"\n`;
    writeFileSync(join(folder, program), script, { mode: 0o755 });
  }
  bench.env.PATH = `${folder}:${bench.env.PATH}`;
  return () => readFileSync(tally).length;
}

/** Queries a minute while this many runs are pending, from when the last of them is in Slurm. */
async function queryRate(bench: Bench, queries: () => number, runs: number): Promise<number> {
  map(bench, runs, ["--detach", "--sbatch-flag=--hold"]);
  const env = { ...bench.env, PATH: process.env.PATH };
  const inSlurm = (): number => bench.run("squeue", ["-h"], { env }).split("\n").length - 1;
  for (let tries = 0; inSlurm() < runs; tries += 1) {
    if (tries > 300) throw new Error(`Slurm got only ${inSlurm()} of ${runs} jobs`);
    await sleep(200);
  }
  const before = queries();
  await sleep(MINUTE_MS);
  const perMinute = queries() - before;
  bench.snug(["server", "stop", "--cancel"]);
  bench.snug(["server", "start", "--listen=127.0.0.1:0"]);
  return perMinute;
}

function queryResult(few: number, many: number): Result {
  return {
    work: "Slurm queries a minute, with 200 runs just submitted",
    snug: String(many),
    peer: `with 2 runs: ${few}`,
    ratio: times(many / few),
    // One query more or less falls into the minute by chance.
    target: "no growth",
    met: many <= few + 1,
  };
}
