import { writeFileSync } from "node:fs";
import { parseScript } from "../../src/integrations/sbatch/script.js";
import * as sbatch from "../../src/integrations/sbatch/values.js";
import { readBuildList } from "../../src/plans/inputs/build-list.js";
import { readFootprints } from "../../src/plans/inputs/footprints.js";
import { readGraph } from "../../src/plans/inputs/graph-file.js";
import { readWeights } from "../../src/plans/inputs/weights.js";
import { parseDurationMs } from "../../src/config/duration.js";
import { readConfigFile } from "../../src/config/file.js";
import { requiredLabels, workerLabels } from "../../src/core/queues/labels.js";
import { parseCpuShares, parseMemory, parseSizeBytes } from "../../src/core/sizing/request.js";
import { StepNames } from "../../src/core/plans/names.js";
import { HistoryReader } from "../../src/history/reader.js";
import { readRows } from "../../src/slurm/job-states.js";
import { readClusterSettings } from "../../src/slurm/read/output.js";
import { readPendingJobs } from "../../src/slurm/read/jobs.js";
import { readNodes } from "../../src/slurm/read/nodes.js";
import { readPartitions } from "../../src/slurm/read/partitions.js";
import { DOT, fixtures, HISTORY, SBATCH, SLURM_JSON, TOML } from "./samples.js";

/** `path` is free, for a parser that reads only files. */
export type Parse = (text: string, path: string) => unknown;

const file = (text: string) => ({ path: "input", bytes: Buffer.from(text), sha256: "" });
const { graph } = readGraph(file(fixtures("planning/graph.json")[0]), null);
const names = new StepNames(graph);

export const PARSERS: [name: string, samples: string[], parse: Parse][] = [
  ["sizes", ["512M", "1.5GB", "2GiB"], parseSizeBytes],
  ["memory requests", ["512M", "1G-4G", "auto"], parseMemory],
  ["CPU requests", ["2", "0.5..8", "auto"], parseCpuShares],
  ["durations", ["90s", "1h30m", "1.5d", "250ms"], parseDurationMs],
  ["required labels", ["os=linux|mac gpu=a100"], (text) => requiredLabels(text.split(" "))],
  ["worker labels", ["os=linux os=debian pool=a"], (text) => workerLabels("w", text.split(" "))],
  ["DOT graphs", DOT, (text) => readGraph(file(text), null)],
  ["JSON graphs", fixtures("planning/graph.json"), (text) => readGraph(file(text), null)],
  [
    "build lists",
    fixtures("planning/wanted.list"),
    (text) => readBuildList(file(text), graph, names, () => false),
  ],
  ["weights", fixtures("planning/weights.tsv"), (text) => readWeights(file(text), names)],
  ["footprints", fixtures("planning/footprints.json"), (text) => readFootprints(file(text))],
  ["Slurm's nodes", [...fixtures("slurm/nodes.txt"), ...SLURM_JSON], readNodes],
  ["Slurm's partitions", [...fixtures("slurm/partitions.txt"), ...SLURM_JSON], readPartitions],
  ["Slurm's queue", [...fixtures("slurm/squeue.txt"), ...SLURM_JSON], readPendingJobs],
  ["Slurm's settings", fixtures("slurm/config.txt"), readClusterSettings],
  ["Slurm's job states", ["12|PENDING|1-02:00:00|N/A|snug|Priority\n"], readRows],
  ["batch scripts", SBATCH, (text) => parseScript(text, "job.sh")],
  ["sbatch's arrays", ["1-9:2,20%2", "4"], sbatch.parseArray],
  ["sbatch's times", ["1-12:30:05", "10:30"], sbatch.parseTimeMs],
  ["sbatch's memory", ["4G", "900"], sbatch.parseMemoryMib],
  ["sbatch's dependencies", ["afterok:1:2,afterok:3"], sbatch.parseDependencies],
  ["snug.toml", TOML, (text, path) => readConfigFile(saved(text, path), "user")],
  ["a project's snug.toml", TOML, (text, path) => readConfigFile(saved(text, path), "project")],
  ["history tables", HISTORY, readHistory],
];

function saved(text: string, path: string) {
  writeFileSync(path, text);
  return path;
}

async function readHistory(text: string, path: string) {
  const runs: unknown[] = [];
  await new HistoryReader({ times: true }, (run) => runs.push(run)).read([saved(text, path)]);
  return runs;
}
