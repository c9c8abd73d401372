import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import {
  BEGIN_SHELL,
  EXEC_WITH_KEPT,
  KEEP_VARIABLES,
} from "../../src/integrations/shell-environment.js";

const ODD = {
  "BASH_FUNC_f%%": "() {  echo 'a\n\"b\"' \\$c\n}",
  "a.b": "'; echo \\é=&",
  "-i": "",
  ...{ IFS: "a", OPTIND: "3", PS1: "$ ", PWD: "/gone", OLDPWD: "/gone", SHLVL: "4", _: "x" },
  ...{ SHELLOPTS: "errexit:nounset", PATH: "/gone" },
};

// Either may be /bin/sh.
test.each([
  ["/bin/dash", {}],
  ["/bin/dash", ODD],
  ["/bin/bash", {}],
  ["/bin/bash", ODD],
])("%s hands on the variables that it was given (%#)", (shell, env) => {
  const text = [BEGIN_SHELL, KEEP_VARIABLES, EXEC_WITH_KEPT].join("\n");
  const printed = execFileSync(shell, ["-c", text, "sh", "/usr/bin/env", "-0"], {
    env,
    argv0: "sh",
  });
  const given = Object.entries(env).map((entry) => entry.join("="));
  expect(String(printed).split("\0").slice(0, -1).sort()).toEqual(given.sort());
});
