import { accessSync, constants } from "node:fs";
import { describe, test } from "vitest";
import { ownCgroups } from "../../src/runner/cgroups/locate.js";
import { orNull } from "../../src/system/system-error.js";
import { hogPath } from "../support/hog.js";
import { need } from "../support/needs.js";
import { casesFor } from "./cases/index.js";
import { runCase } from "./rig.js";

export function needCgroup1() {
  const path = ownCgroups().memoryV1?.path;
  const writable = path !== undefined && orNull(() => accessSync(path, constants.W_OK)) !== null;
  return need(writable, "run as root on a machine with the cgroup v1 memory controller");
}

/** Declares the tests of all the cases in `cases/`, under each keeper. */
export function testCases(limits: "watchdog" | "cgroup1") {
  describe.each(["keeper", "node"] as const)(`${limits}, %s`, (launcher) => {
    const mode = { limits, launcher };
    for (const each of casesFor(mode)) test(each.name, () => runCase(each, mode, hogPath()));
  });
}
