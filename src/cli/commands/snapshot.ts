import type { Command } from "commander";
import { readSavedFile, type SavedFile } from "../../capacity/files.js";
import { timeMs } from "../../capacity/flags.js";
import { currentSlurmSettings, observeSlurm } from "../../capacity/live-slurm.js";
import { blaming } from "../../config/blame.js";
import { CAPACITY_LIMITS, type Snapshot } from "../../core/capacity/index.js";
import type { TargetMap } from "../../core/capacity/targets.js";
import { InputError } from "../../core/errors.js";
import { formatMib, MIB } from "../../core/units.js";
import { STDIN } from "../../input/bytes.js";
import { addExamples, everyValue, parseFlag } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";
import { sha256Of, snapshotOf } from "../../slurm/convert.js";
import { readPendingJobs } from "../../slurm/read/jobs.js";
import { readNodes } from "../../slurm/read/nodes.js";
import { readPartitions } from "../../slurm/read/partitions.js";

/** Indentation would take a snapshot of the most nodes and jobs past the size that can be read. */
const MOST_INDENTED_ENTRIES = 50_000;

interface Options {
  nodes?: string[];
  partitions?: string[];
  jobs?: string[];
  complete?: boolean;
  observedAt?: string;
  fresh?: boolean;
}

export function define(command: Command): void {
  command
    .description(
      "Print a snapshot of the Slurm cluster, or make one of its saved output. " +
        "Each flag for a file may be repeated.",
    )
    .option("--fresh", "ask Slurm even if it has just answered")
    .option("--nodes <FILE>", "convert scontrol -a -d -o show nodes, or its JSON", everyValue)
    .option(
      "--partitions <FILE>",
      "with it, scontrol -a -o show partitions, or its JSON",
      everyValue,
    )
    .option("--jobs <FILE>", "with it, scontrol -a -o show jobs, or squeue -a --json", everyValue)
    .option("--complete", "vouch that the files leave nothing out")
    .option("--observed-at <TIME>", "when they were taken (the oldest file's time)")
    .option("--json", "print JSON, as it does anyway");
  addExamples(
    command,
    "snug snapshot > snapshot.json",
    "snug snapshot --nodes nodes.txt --jobs squeue.json --complete",
  );
  command.action(run);
}

async function run(options: Options): Promise<void> {
  const settings = await currentSlurmSettings();
  if (options.nodes !== undefined) {
    printSnapshot(await convert(options.nodes, options, settings.targets));
    if (!options.complete) say("capacity stays unknown unless you vouch for this with --complete");
    return;
  }
  const { partitions, jobs, complete, observedAt } = options;
  if ([partitions, jobs, complete, observedAt].some((given) => given !== undefined)) {
    throw new InputError("converting saved output needs --nodes FILE");
  }
  const { snapshot } = await observeSlurm(settings, options.fresh === true);
  printSnapshot(snapshot);
  if (!snapshot.partition_inventory_complete) process.exitCode = 1;
}

function printSnapshot(snapshot: Snapshot): void {
  const entries = snapshot.nodes.length + (snapshot.pending_jobs?.length ?? 0);
  printJson(snapshot, entries > MOST_INDENTED_ENTRIES ? 0 : undefined);
}

async function convert(
  nodesPaths: string[],
  options: Options,
  targets: TargetMap,
): Promise<Snapshot> {
  if (
    [nodesPaths, options.partitions, options.jobs].flat().filter((path) => path === STDIN).length >
    1
  ) {
    throw new InputError("only one file can be -, which is standard input");
  }
  const nodes = await readAll(nodesPaths);
  const partitions = await readAll(options.partitions);
  const jobs = await readAll(options.jobs);
  const files = [...nodes, ...partitions, ...jobs];
  const observation = {
    cluster: null,
    startedAtMs: observedAtMs(options.observedAt, files),
    endedAtMs: null,
    rawSha256: sha256Of(...files.map(({ bytes }) => bytes)),
    nodes: parsed(nodes, readNodes),
    partitions: parsed(partitions, readPartitions),
    inventoryComplete: options.complete === true,
    jobs: jobs.length === 0 ? null : parsed(jobs, readPendingJobs),
    jobsComplete: options.complete === true,
  };
  const paths = files.map(({ path }) => path).join(", ");
  return blaming(paths, () => snapshotOf(observation, targets));
}

async function readAll(paths: string[] = []): Promise<SavedFile[]> {
  const files: SavedFile[] = [];
  for (const path of new Set(paths)) {
    files.push(await readSavedFile(path));
    if (files.reduce((length, { text }) => length + text.length, 0) > CAPACITY_LIMITS.fileBytes) {
      const limit = formatMib(CAPACITY_LIMITS.fileBytes / MIB);
      throw new InputError(
        `${path}: the files of one flag hold over ${limit} together; give fewer`,
      );
    }
  }
  return files;
}

function parsed<Item>(files: SavedFile[], read: (text: string) => Item[]): Item[] {
  return files.flatMap(({ path, text }) => blaming(path, () => read(text)));
}

/** Converting old output must not make it look new. */
function observedAtMs(given: string | undefined, files: SavedFile[]): number {
  if (given !== undefined) return parseFlag("--observed-at", timeMs, given);
  return Math.min(Date.now(), ...files.flatMap(({ modifiedAtMs }) => modifiedAtMs ?? []));
}
