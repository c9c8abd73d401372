import { describe, test } from "vitest";
import { hogPath } from "../support/hog.js";
import { casesFor } from "./cases/index.js";
import { needCgroup1 } from "./modes.js";
import { runCase } from "./rig.js";

for (const limits of ["watchdog", "cgroup1"] as const) {
  const available = limits === "watchdog" || needCgroup1();
  for (const launcher of ["keeper", "node"] as const) {
    describe.runIf(available)(`${limits}, ${launcher}`, () => {
      const mode = { limits, launcher };
      for (const each of casesFor(mode)) test(each.name, () => runCase(each, mode, hogPath()));
    });
  }
}
