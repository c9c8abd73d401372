import type { Mode } from "../rig.js";
import { launching } from "./launching.js";
import { limiting } from "./limiting.js";
import { measuring } from "./measuring.js";
import { output } from "./output.js";
import { pausing } from "./pausing.js";
import { stopping } from "./stopping.js";
import { streaks } from "./streaks.js";
import { surviving } from "./surviving.js";

export function casesFor(mode: Mode) {
  return [launching, stopping, output, measuring, limiting, surviving, pausing, streaks]
    .flat()
    .filter((test) => test.when?.(mode) ?? true)
    .filter((test) => mode.limits !== "cgroup2" || test.guest?.includes(mode.launcher));
}
