/**
 * All that programs and scripts can rely on, one fact a line, in `surface/`. After an addition, run
 * this with `-u`. A line that goes or changes may break them: see docs/compatibility.md.
 */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Argument, Option } from "commander";
import { expect, it } from "vitest";
import { definedCommands } from "../../scripts/reference/commands.js";
import { SBATCH_OPTIONS } from "../../src/integrations/sbatch/options.js";
import { RUN_SETTINGS } from "../../src/config/run-settings.js";
import { SCHEDULE_SETTINGS } from "../../src/config/schedule-settings.js";
import { SERVER_SETTINGS } from "../../src/config/server-settings.js";
import { keysOf } from "../../src/config/setting.js";
import { SLURM_SETTINGS } from "../../src/config/slurm-settings.js";
import { DOMAIN_SETTINGS, EXECUTION_SETTINGS } from "../../src/config/storage-settings.js";
import { httpBlocks } from "./http-surface.js";
import { PACKAGE } from "./stored-home.js";
import { exportBlocks, jsonBlocks, reasonLines } from "./typed-surface.js";

const SECTIONS = {
  "[defaults] and [jobs.NAME]": RUN_SETTINGS,
  "[jobs.NAME]": SCHEDULE_SETTINGS,
  "[server]": SERVER_SETTINGS,
  "[slurm]": SLURM_SETTINGS,
  "[domains.NAME]": DOMAIN_SETTINGS,
  "[execution]": EXECUTION_SETTINGS,
};
const HOOKS = {
  "snug-sh": "sh",
  squeue: "shim squeue",
  scancel: "shim scancel",
  sacct: "shim sacct",
  scontrol: "shim scontrol",
  sinfo: "shim sinfo",
  sstat: "shim sstat",
};

function expectSurface(name: string, blocks: string[][]) {
  const text = blocks.map((lines) => `${lines.join("\n")}\n`).join("\n");
  return expect(text).toMatchFileSnapshot(`surface/${name}.txt`);
}

function withChoices(text: string, { argChoices }: Argument | Option) {
  return argChoices === undefined ? text : `${text} (${argChoices.join(", ")})`;
}

function argumentText(argument: Argument) {
  const name = argument.name() + (argument.variadic ? "..." : "");
  return withChoices(argument.required ? `<${name}>` : `[${name}]`, argument);
}

function optionText(option: Option) {
  return withChoices(option.flags, option) + (option.mandatory ? " (required)" : "");
}

async function commandBlocks() {
  return (await definedCommands()).map(({ path, command }) => [
    [path, ...command.registeredArguments.map(argumentText)].join(" "),
    ...command.options.map((option) => `${path} ${optionText(option)}`).sort(),
  ]);
}

function sbatchLines() {
  return SBATCH_OPTIONS.filter(({ treatment }) => treatment !== "refused")
    .map(
      ({ name, short, value }) => `sbatch --${name}${short ? `, -${short}` : ""} (value: ${value})`,
    )
    .sort();
}

/** These define their flags only as they run, so their help is read. */
function hookLines([name, hook]: [string, string]) {
  const help = execFileSync(process.execPath, [
    join(PACKAGE, "dist/cli/hook.cjs"),
    ...hook.split(" "),
    "--help",
  ]);
  const flags = String(help).match(/(?<=^ {2})-\S+( \S+)*/gm)!;
  return flags.map((flag) => `${name} ${flag}`).sort();
}

it("keeps the package's entry points", async () => {
  const { name, bin, exports } = JSON.parse(readFileSync(join(PACKAGE, "package.json"), "utf8"));
  expect([name, Object.keys(bin), Object.keys(exports)]).toEqual([
    "snug-scheduler",
    ["snug", "snug-sh"],
    [".", "./client", "./package.json"],
  ]);
});

it.each(["main", "client"] as const)("keeps the exports of the %s entry", async (entry) => {
  await expectSurface(`exports-${entry}`, exportBlocks(entry));
});

it("keeps the commands and their flags", async () => {
  const shims = [sbatchLines(), ...Object.entries(HOOKS).map(hookLines)];
  await expectSurface("commands", [...(await commandBlocks()), ...shims]);
});

it("keeps the keys that the commands print as JSON", async () => {
  await expectSurface("json", [...jsonBlocks(), reasonLines()]);
});

it("keeps the keys of snug.toml", async () => {
  const blocks = Object.entries(SECTIONS).map(([section, table]) =>
    [...keysOf(table).keys()].map((key) => `${section} ${key}`).sort(),
  );
  await expectSurface("settings", blocks);
});

it("keeps the API's routes, keys and refusals", async () => {
  await expectSurface("http", httpBlocks());
});
