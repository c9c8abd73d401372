import { Command } from "commander";
import { expect, test } from "vitest";
import { definedCommands } from "../../scripts/reference/commands.js";
import { CAPACITY_FLAGS } from "../../src/capacity/flags.js";
import { RUN_SETTINGS } from "../../src/config/run-settings.js";
import { SERVER_SETTINGS } from "../../src/config/server-settings.js";
import { valuesOf } from "../../src/config/setting.js";
import { addFlags } from "../../src/shell/flags.js";

const commands = await definedCommands();
const TABLES = { run: RUN_SETTINGS, "server start": SERVER_SETTINGS, capacity: CAPACITY_FLAGS };
const fallback = (after_ms: number, label: string) => ({ after_ms, on: [label] });

/** A command, its flag, two values, and what the command gets. */
const LISTS = [
  ["run", "--after", "1,2", "b3", ["1", "2", "b3"]],
  ["run", "--creates", "a", "b", ["a", "b"]],
  ["run", "--env", "A=1", "B=2", { A: "1", B: "2" }],
  ["run", "--fallback", "1s:a=1", "2s:b=2", [fallback(1000, "a=1"), fallback(2000, "b=2")]],
  ["run", "--input", "/a", "/b", ["/a", "/b"]],
  ["run", "--on", "a=1", "b=2", ["a=1", "b=2"]],
  ["run", "--oom-exit-code", "3", "4", [3, 4]],
  ["run", "--oom-pattern", "a", "b", ["a", "b"]],
  ["run", "--sbatch-flag", "--a", "--b", ["--a", "--b"]],
  ["server start", "--label", "a=1", "a=2", ["a=1", "a=2"]],
  ["server start", "--on-end-state", "failed", "cancelled", ["failed", "cancelled"]],
  ["capacity", "--feature", "a", "b", ["a", "b"]],
  ["ls", "--state", "waiting,running", "failed", ["waiting", "running", "failed"]],
  ["worker", "--server", "http://a", "http://b", ["http://a", "http://b"]],
  ["snapshot", "--nodes", "a", "b", ["a", "b"]],
  ["snapshot", "--partitions", "a", "b", ["a", "b"]],
  ["snapshot", "--jobs", "a", "b", ["a", "b"]],
  ["shard", "--easyconfigs", "a", "b", ["a", "b"]],
  ["shard", "--installed", "a", "b", ["a", "b"]],
  ["shard", "--installed-modules-dir", "a", "b", ["a", "b"]],
  ["plan proof", "--backed-by", "/a=/b", "/c=/d", ["/a=/b", "/c=/d"]],
] as const;
const SINGLE_VALUES = [
  ["run", "--priority", "1", "2", 2],
  ["run", "--partition", "a,b", "c", "c"],
  ["capacity", "--partition", "a", "b", "b"],
  ["shard", "--weights", "a", "b", "b"],
  ["ls", "--job", "a", "b", "b"],
] as const;

function valueOf(name: string, flag: string, texts: string[]) {
  const args = texts.map((text) => `${flag}=${text}`);
  if (name in TABLES) {
    const command = new Command();
    const flags = addFlags(command, TABLES[name]);
    command.parseOptions(args);
    return Object.values(valuesOf(flags.read()))[0];
  }
  const { command } = commands.find(({ path }) => path === `snug ${name}`)!;
  command.parseOptions(args);
  return command.getOptionValue(command.options.find(({ long }) => long === flag)!.attributeName());
}

test.each([...LISTS, ...SINGLE_VALUES])(
  "snug %s with %s %s and then %s gets %j",
  (name, flag, first, second, value) => expect(valueOf(name, flag, [first, second])).toEqual(value),
);

test("every flag that help calls a list is among those", () => {
  const lists = commands
    .flatMap(({ command }) => command.options)
    .filter(({ description }) => /repeatable|commas/.test(description))
    .map(({ long }) => long);
  expect(LISTS.map(([, flag]) => flag)).toEqual(expect.arrayContaining(lists));
});
