import { describe, expect, test } from "vitest";
import { users } from "../support/users.js";
import { served, stdoutOf } from "./support.js";

const GREET = 'greet() { echo "hello $1"; }; export -f greet;';
const VALUES = `'a b' "it's" '$(touch x)' '\\' '!!'`;

describe.each(users())("as %s", (user) => {
  test("--use-shell bash gives exported functions, with values quoted", async () => {
    const home = await served(user);
    const plain = await stdoutOf(home, `${GREET} for v in ${VALUES}; do greet "$v"; done`);
    for (const text of ["'greet {}'", `'greet "{}"'`, `"greet \\$'{}'"`]) {
      const call = `${GREET} snug map -k --use-shell bash -c ${text} ::: ${VALUES}`;
      expect(await stdoutOf(home, call), text).toBe(plain);
    }
  });

  test("snug.toml and make have it too, and the default stays /bin/sh", async () => {
    const home = await served(user);
    expect(await stdoutOf(home, "snug run -c 'echo $0'")).toBe("/bin/sh\n");
    home.write("Makefile", "X := $(shell echo {a,b})\nall:\n\t@echo $(X) {c,d}\n");
    expect(await stdoutOf(home, "TMPDIR=$HOME make SHELL='snug-sh --use-shell=bash'")).toBe(
      "a b c d\n",
    );
    home.write(
      "snug.toml",
      '[jobs.p]\ncommand = "set -o pipefail; exit 7 | cat"\nuse_shell = "bash"',
    );
    expect((await home.shell("snug run p")).status).toBe(7);
  });

  test("a failure that bash would have avoided names the option, and no other does", async () => {
    const home = await served(user);
    for (const call of [
      "map -c 'greet {}' ::: a",
      "map -- greet ::: a",
      "run -c 'cat <(echo a)'",
      "run -c '[[ a == a ]]'",
      "run -c 'source /dev/null'",
    ]) {
      const { status, stderr } = await home.shell(`${GREET} snug ${call}`);
      if (status !== 0) expect(stderr, call).toContain("--use-shell bash");
    }
    const isBash = (await home.shell("/bin/sh -c 'test -n \"$BASH\"'")).status === 0;
    expect((await home.show(1)).state).toBe(isBash ? "succeeded" : "failed");
    for (const call of ["-c 'exit 3'", "--use-shell bash -c '[[ a == b ]]'", `-c 'false "[[ x"'`]) {
      expect((await home.shell(`snug run ${call}`)).stderr, call).not.toContain("--use-shell");
    }
    const fish = await home.shell("snug run --use-shell fish -c true");
    expect(fish.status).toBe(125);
    expect(fish.stderr).toContain("give sh, bash, dash, ksh or zsh");
  });
});
