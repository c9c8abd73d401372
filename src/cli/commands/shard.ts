import { join, resolve } from "node:path";
import { Option, type Command } from "commander";
import { blaming } from "../../config/blame.js";
import { choice, inodeCount, wholeNumber } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { DIALECTS } from "../../core/plans/dot-graph.js";
import { DEFAULT_MARGIN_INODES, STORAGE_LIMITS } from "../../core/plans/limits.js";
import { PLAN_FILE, writePlanFolder } from "../../plans/format/folder.js";
import { timestampMs } from "../../plans/inputs/policy.js";
import { refuseIfRunning } from "../../plans/progress.js";
import { makePlan, type ShardRequest } from "../../plans/shard/make-plan.js";
import { summaryLines } from "../../plans/shard/summary.js";
import { readStepHistory } from "../../plans/step-history.js";
import { addExamples, everyValue, flagParser } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { currentProject } from "../../shell/project.js";
import { homeFolder } from "../../system/home.js";
import { systemCause } from "../../system/system-error.js";

interface Options extends Omit<ShardRequest, "generatedAtMs"> {
  outDir: string;
  generatedAt?: string;
  learn: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .description("Cut a dependency graph into phases that fit an inode budget, and write the plan.")
    .requiredOption("--build-list <FILE>", "the steps to build, one a line")
    .option("--graph <FILE>", "what each step needs, as JSON or Graphviz DOT")
    .addOption(
      new Option(
        "--easyconfigs <DIR>",
        "recipes to ask EasyBuild about, in place of --graph (repeatable)",
      )
        .argParser(everyValue)
        .conflicts(["graph", "dialect"]),
    )
    .requiredOption(
      "--shards <N>",
      "the most phases to run side by side",
      flagParser("--shards", wholeNumber(1, STORAGE_LIMITS.shards)),
    )
    .requiredOption("--out-dir <DIR>", "the plan's folder")
    .option(
      "--dialect <NAME>",
      `how to read DOT: ${DIALECTS.join(", ")} (detected)`,
      flagParser("--dialect", choice(...DIALECTS)),
    )
    .option(
      "--installed <FILE>",
      "the steps that need no build, one a line (repeatable)",
      everyValue,
    )
    .option(
      "--installed-modules-dir <DIR>",
      "the same, as a folder of module files (repeatable)",
      everyValue,
    )
    .option("--weights <FILE>", "a table of steps and their seconds")
    .option("--footprints <FILE>", "JSON of steps and their inodes")
    .option("--inode-footprints <FILE>", "eb-stack's name for --footprints")
    .on("option:inode-footprints", (path: string) => command.setOptionValue("footprints", path))
    .option("--no-learn", "ignore the times and inodes of earlier builds")
    .option("--lift-cpu-prerequisites", "build all that needs no accelerator first")
    .option("--materialize", "copy the steps' files into the plan's folder")
    .option("--files-dir <DIR>", "where else --materialize looks for them")
    .addOption(
      new Option("--storage-policy <FILE>", "place phases on shared or node-local disks").conflicts(
        "inodeQuota",
      ),
    )
    .option(
      "--inode-quota <N>",
      "limit the shards that run at once",
      flagParser("--inode-quota", inodeCount),
    )
    .option(
      "--inode-margin <N>",
      "inodes to leave unspent",
      flagParser("--inode-margin", inodeCount),
      DEFAULT_MARGIN_INODES,
    )
    .option("--generated-at <TIME>", "plan as of this RFC 3339 time, in place of now")
    .option("--json", "print the plan as JSON");
  addExamples(
    command,
    "snug shard --build-list wanted.list --graph deps.dot --shards 4 \\",
    "  --inode-quota 1M --out-dir plan",
    "snug shard --build-list wanted.list --easyconfigs /sw/easyconfigs \\",
    "  --installed-modules-dir /sw/modules/all --shards 4 --out-dir plan",
  );
  command.action(shard);
}

async function shard(options: Options): Promise<void> {
  const { generatedAt, outDir } = options;
  if (options.graph === undefined && options.easyconfigs === undefined) {
    throw new InputError("give --graph FILE, or --easyconfigs DIR; see snug shard --help");
  }
  const generatedAtMs =
    generatedAt === undefined
      ? Date.now()
      : blaming("--generated-at", () => timestampMs(generatedAt));
  const request = { ...options, generatedAtMs };
  const history = options.learn
    ? await readStepHistory(homeFolder(), currentProject().folder)
    : new Map();
  if (options.easyconfigs && process.stderr.isTTY) say("asking EasyBuild about the recipes");
  const plan = makePlan(request, history);
  await refuseIfRunning(outDir);
  try {
    await writePlanFolder(resolve(outDir), plan.files);
  } catch (error) {
    throw new Error(`cannot write the plan in ${outDir}: ${systemCause(error)}`);
  }
  for (const notice of plan.notices) say(notice);
  if (options.json) printJson({ plan_sha256: plan.sha256, ...plan.document });
  else printLines(summaryLines(plan, request, join(outDir, PLAN_FILE)));
}
