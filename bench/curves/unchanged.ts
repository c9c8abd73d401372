// Work that pauses cannot speed up, and must not slow down.
import { hogPath } from "../../test/support/hog.js";
import type { Result } from "../result.js";
import { Bench, millisecondsOf, quantile, times } from "../support.js";
import { type Build, OWN, PEER } from "./peer.js";

const ROUNDS = 3;
const LEAST_RATIO = 0.97;

interface Case {
  /** One for each time that the batch is run in the same home. */
  names: string[];
  cpus: number;
  runs: number;
  command: string[];
  value: string;
}

export function cases(): Case[] {
  const count = ["awk", "BEGIN { for (i = 0; i < {}; i++) sum += i }"];
  const flat = "15 one-second runs of a flat 400 MB in 2 GB";
  return [
    { names: ["20 busy loops on 2 CPUs"], cpus: 2, runs: 20, command: count, value: "5000000" },
    {
      names: [`${flat}, with no history`, `${flat}, learned`],
      cpus: 32,
      runs: 15,
      command: [hogPath(), "400"],
      value: "1000",
    },
    {
      names: ["5000 /bin/true on 2 CPUs"],
      cpus: 2,
      runs: 5000,
      command: ["/bin/true"],
      value: "x",
    },
    {
      names: ["32 of sleep 1 on 32 CPUs, with no history"],
      cpus: 32,
      runs: 32,
      command: ["sleep"],
      value: "1",
    },
  ];
}

export async function measure(): Promise<Result[]> {
  const results: Result[] = [];
  for (const each of cases()) results.push(...(await compare(each)));
  return results;
}

/** The builds take turns, so that a busy spell slows them alike. */
export async function compare(work: Case): Promise<Result[]> {
  const own: number[][] = [];
  const peer: number[][] = [];
  for (let round = 0; round < ROUNDS; round += 1) {
    own.push(await batchesMs(OWN, work));
    peer.push(await batchesMs(PEER, work));
  }
  return work.names.map((name, index) => {
    const [ownMs, peerMs] = [own, peer].map((rounds) =>
      quantile(
        rounds.map((batches) => batches[index]),
        0.5,
      ),
    );
    return {
      work: name,
      snug: `${(ownMs / 1000).toFixed(2)} s`,
      peer: `${PEER.name} ${(peerMs / 1000).toFixed(2)} s`,
      ratio: times(peerMs / ownMs),
      target: `at least ${LEAST_RATIO}×`,
      met: peerMs / ownMs >= LEAST_RATIO,
    };
  });
}

function batchesMs(build: Build, work: Case): Promise<number[]> {
  const input = `${work.value}\n`.repeat(work.runs);
  const map = ["map", ...build.flags, "--", ...work.command];
  return Bench.use((bench) => {
    bench.snug(["server", "start", "--cpus", String(work.cpus), "--memory", "2G"]);
    return work.names.map(() => millisecondsOf(() => bench.snug(map, { input })));
  }, build.program);
}
