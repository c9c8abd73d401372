import { accessSync, constants } from "node:fs";
import { orNull } from "../../src/system/system-error.js";
import { ownCgroups } from "../../src/runner/cgroups/locate.js";
import { need } from "../support/needs.js";

export function needCgroup1() {
  const path = ownCgroups().memoryV1?.path;
  const writable = path !== undefined && orNull(() => accessSync(path, constants.W_OK)) !== null;
  return need(writable, "run as root on a machine with the cgroup v1 memory controller");
}
