import { expect, test } from "vitest";
import { hasTerminal } from "./support.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";

/** What is typed before Tab, and the arguments that snug then gets. */
const CASES = [
  ["sched", "schedule"],
  ["server sto", "server stop"],
  ["server start --on-end-t", "server start --on-end-timeout"],
  ["run --memory 4G --memory-m", "run --memory 4G --memory-margin"],
  ["completions fi", "completions fish"],
  ["run --stdin not", "run --stdin notes.txt"],
  ["backup not", "backup notes.txt"],
  ["run -- sha256s", "run -- sha256sum"],
];

async function homeWith(shell: string) {
  const home = new Home();
  home.write("notes.txt", "");
  home.write("../script", await home.ok(["completions", shell]));
  return home;
}

/** Types each case at a real prompt, where `snug` only notes its arguments. */
async function typeCases(home: Home, shell: string, setUp: string) {
  const lines = [
    `${setUp}; snug() { echo "$*" >> ../typed; }`,
    ...CASES.map(([typed]) => `snug ${typed}\t`),
    "exit",
  ];
  const terminal = home.start("script", ["-qec", shell, "/dev/null"], {
    input: `${lines.join("\n")}\n`,
    env: { TERM: "xterm", SHELL: "/bin/sh" },
  });
  const screen = (await terminal.done).stdout;
  const { stdout } = await home.shell("cat ../typed");
  expect(stdout.trimEnd().split("\n"), screen).toEqual(CASES.map(([, completed]) => completed));
}

test.runIf(hasTerminal)("bash completes commands, options, files and programs", async () => {
  await typeCases(await homeWith("bash"), "bash --norc -i", "source ../script");
});

const hasZsh = hasTerminal && needProgram("zsh", "zsh");

test.runIf(hasZsh).each([
  ["sourced", "autoload compinit; compinit -u; source ../script"],
  ["on fpath", "cp ../script ~/bin/_snug; fpath+=~/bin; autoload compinit; compinit -u"],
])("zsh completes them, with the script %s", async (_, setUp) => {
  await typeCases(await homeWith("zsh"), "zsh -f -i", setUp);
});

test.runIf(needProgram("fish", "fish"))("fish completes them", async () => {
  const home = await homeWith("fish");
  const asks = CASES.map(([typed]) => `complete -C 'snug ${typed}' | head -n 1 | cut -f 1`);
  const script = ["source ../script", ...asks].join("\n");
  const { stdout, stderr } = await home.start("fish", ["--no-config", "-c", script]).done;
  expect(stderr).toBe("");
  expect(stdout.trimEnd().split("\n")).toEqual(CASES.map(([, line]) => line.split(" ").at(-1)));
});
