// `snug advise` on a million rows, against awk summing one column of the same file.
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROWS, SAMPLES, TRACES, type Sample } from "./advise-samples.js";
import { bestOf, costOf, peer, type Workload } from "./cost.js";
import type { Result } from "./result.js";
import { Bench, grouped } from "./support.js";

const ROWS_PER_WRITE = 10_000;
const ROUNDS = 3;
const MOST_TIMES_AWK = 10;
const MOST_MB = 300;
const FILE = "trace.txt";

export const ADVISE_WORKLOADS = TRACES.map(workloadOf);

export function measure(): Promise<Result[]> {
  return Bench.use((bench) => SAMPLES.flatMap((sample) => measureSample(sample, bench)));
}

function workloadOf(sample: Sample): Workload {
  return {
    title: (rows) => `advise on ${grouped(rows)} rows of a ${sample.title}`,
    usualSize: ROWS,
    prepare(bench, rows) {
      writeSample(sample, join(bench.folder, FILE), rows);
      return () => {
        const cost = costOf(bench, ["advise", "--json", FILE]);
        const { runs } = JSON.parse(cost.stdout).total;
        const expected = sample.runs(rows);
        if (runs !== expected) throw new Error(`advise counted ${runs} of ${expected} runs`);
        return cost;
      };
    },
  };
}

function measureSample(sample: Sample, bench: Bench): Result[] {
  const [{ seconds: awkSeconds }, { seconds: snugSeconds, peakMb }] = bestOf(ROUNDS, [
    peer(bench, "awk", [...sample.awk, FILE]),
    workloadOf(sample).prepare(bench, ROWS),
  ]);
  const work = `advise on a million-row ${sample.title}`;
  const ratio = snugSeconds / awkSeconds;
  return [
    {
      work,
      snug: `${snugSeconds.toFixed(2)} s`,
      peer: `${awkSeconds.toFixed(2)} s (awk, one column)`,
      ratio: `${ratio.toFixed(1)}×`,
      target: `at most ${MOST_TIMES_AWK}×`,
      met: ratio <= MOST_TIMES_AWK,
    },
    {
      work: `${work}: peak memory`,
      snug: `${peakMb.toFixed(0)} MB`,
      peer: "-",
      ratio: "-",
      target: `at most ${MOST_MB} MB`,
      met: peakMb <= MOST_MB,
    },
  ];
}

function writeSample(sample: Sample, file: string, rows: number): void {
  writeFileSync(file, `${sample.header}\n`);
  for (let first = 0; first < rows; first += ROWS_PER_WRITE) {
    const lines = Array.from({ length: ROWS_PER_WRITE }, (_, row) => sample.line(first + row));
    appendFileSync(file, `${lines.join("\n")}\n`);
  }
}
