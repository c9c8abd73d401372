import type { Command } from "commander";
import { DEFAULT_PLAN_WAIT_MS } from "../../api/defaults.js";
import { LIMITS } from "../../api/limits.js";
import { duration } from "../../config/kinds.js";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { Breach } from "../../plans/exec/breach.js";
import { executePhase, type ExecOptions } from "../../plans/exec/execute.js";
import { showRoots, writeProof } from "../../plans/proof.js";
import { runPlan, type PlanRunOptions } from "../../plans/run/run-plan.js";
import { REFUSED } from "../../shell/exit-status.js";
import { addExamples, everyValue, flagParser } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";

const COMMAND_HELP = "shell text to run for every step, where {} is its line, file or id";
const PROOF_HELP = "in a guest: the host's proof of its disks";

const readWait = flagParser("--wait", duration(0, LIMITS.timeoutMs));

export function define(command: Command): void {
  command.description("Run a plan that snug shard wrote, or one phase of it.");
  addExamples(command, "snug plan run plan --command 'eb {}'");
  defineRun(command.command("run"));
  defineExec(command.command("exec"));
  defineRoots(command.command("roots"));
  defineProof(command.command("proof"));
}

function defineRun(command: Command): void {
  command
    .description("Submit a plan's unfinished phases in order, and follow them.")
    .argument("<DIR>", "the plan's folder")
    .option("--command <TEXT>", COMMAND_HELP)
    .option(
      "--executor <WHERE>",
      RUN_SETTINGS.executor.help,
      flagParser("--executor", RUN_SETTINGS.executor.kind),
    )
    .option("--host-proof <FILE>", PROOF_HELP)
    .option("--wait <DURATION>", "how long a phase waits for others' inodes (24h)", readWait)
    .option("--restart", "forget which steps are finished")
    .option("--detach", "submit the phases and return")
    .option("--json", "print JSON");
  addExamples(command, "snug plan run plan --command 'eb {}'    # again, to resume");
  command.action((folder: string, options: Partial<PlanRunOptions>) =>
    exitWith(() => runPlan(folder, { wait: DEFAULT_PLAN_WAIT_MS, ...options }), options.json),
  );
}

function defineExec(command: Command): void {
  command
    .description("Verify one phase's contract, then run its steps here. Exit 78 if it is broken.")
    .requiredOption("--plan <FILE>", "the plan.json")
    .requiredOption("--plan-sha256 <HEX>", "the digest of that file as it was planned")
    .requiredOption("--phase <ID>", "such as prelude or shard-01")
    .option("--command <TEXT>", COMMAND_HELP)
    .option("--list <FILE>", "the list that you use, which must be the phase's own")
    .option("--host-proof <FILE>", PROOF_HELP)
    .option("--wait <DURATION>", "how long to wait for others' inodes (0s)", readWait)
    .option("--receipt <FILE>", "where to write the receipt (the plan's receipts folder)")
    .option("--json", "print the receipt, and send the steps' output to stderr");
  addExamples(
    command,
    'snug plan exec --plan plan/plan.json --plan-sha256 "$sha" \\',
    "  --phase shard-01 --command 'eb {}'",
  );
  command.action((options: ExecOptions) => exitWith(() => executePhase(options), options.json));
}

function defineRoots(command: Command): void {
  command
    .description("Show the mount, backing and domains of each mutable root.")
    .option("--json", "print JSON, which snug plan proof reads");
  addExamples(command, "snug plan roots --json > guest.json");
  command.action(showRoots);
}

function defineProof(command: Command): void {
  command
    .description("On a host, write the proof of what holds a guest's mounts.")
    .requiredOption("--guest <FILE>", "what snug plan roots --json printed in the guest")
    .requiredOption(
      "--backed-by <MOUNT=PATH>",
      "a mount of the guest, and the folder or image behind it (repeatable)",
      everyValue,
    )
    .requiredOption("--out <FILE>", "where to write the proof")
    .option("--json", "print the proof");
  addExamples(
    command,
    "snug plan proof --guest guest.json --backed-by /work=/nvme/vm.img --out proof.json",
  );
  command.action(writeProof);
}

async function exitWith(work: () => Promise<number>, json: boolean | undefined): Promise<void> {
  try {
    process.exitCode = await work();
  } catch (error) {
    if (!(error instanceof Breach)) throw error;
    say(error.message);
    if (json) printJson({ refused: error.clause, detail: error.detail });
    process.exitCode = REFUSED;
  }
}
