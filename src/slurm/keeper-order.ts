/** Everything that `snug-keeper job` is to do on a node. native/job-order.c reads it. */
import { constants } from "node:os";
import { slackBytes } from "../core/packing/shortage.js";
import { attemptKey } from "../core/scheduler/attempt.js";
import type { Adjustments } from "../core/surroundings.js";
import { MIB } from "../core/units.js";
import { jobPathsOf } from "../runner/job-files.js";
import { claimPathIn } from "../runner/keepers/claim.js";
import { encodeRequest } from "../runner/keepers/protocol.js";
import type { Launch } from "../runner/launch.js";
import { DAEMON_CLIENTS } from "../runner/measure/daemons.js";
import { GAP_MS, MOVED_BYTES, WINDOW_MS } from "../runner/measure/meter.js";
import { SELF_SIZING_PROGRAMS } from "../runner/measure/self-sizing.js";
import { LIBRARY_BYTES } from "../runner/measure/spikes.js";
import { NEGLIGIBLE_BYTES } from "../runner/measure/tree-memory.js";
import { requestOf, termsOf } from "../runner/prepare.js";
import { newAttempt } from "../runner/running-attempt.js";
import { needsFolder, StartFolders } from "../runner/start-folders.js";
import type { AttemptFiles, NodeOrder } from "./attempt-files.js";
import {
  GROWING,
  HEARTBEAT_MS,
  PASSED_SIGNALS,
  SHELL_VARIABLES,
  TERM_WAIT_MS,
} from "./job-terms.js";

/** In the path of an output file, this stands for a node that Slurm has yet to choose. */
export const HOST_MARK = "\x01";

const SAME_FOR_ALL = {
  memberships: "/proc/self/cgroup",
  mounts: "/proc/self/mountinfo",
  heartbeat_ms: HEARTBEAT_MS,
  term_wait_ms: TERM_WAIT_MS,
  /** The wait before a start that the disk had no room for is tried again. */
  full_disk_ms: 1000,
  /** A command without a limit of its own is stopped at this share of its node's memory. */
  host_share: 0.95,
  /** The rest between two samples after growth, and the same while there are steps. */
  least_rest_ms: 10,
  step_rest_ms: 20,
  /** Without growth, each rest is so many times the last, up to the steady one. */
  rest_growth: 1.25,
  steady_rest_ms: 100,
  /** Where a sample is costly, those two are so many times its cost, up to the longest. */
  busy_rest_factor: 4,
  steady_rest_factor: 100,
  longest_rest_ms: 1000,
  gap_ms: GAP_MS,
  window_ms: WINDOW_MS,
  moved_bytes: MOVED_BYTES,
  negligible_bytes: NEGLIGIBLE_BYTES,
  library_bytes: LIBRARY_BYTES,
  growing_bytes: GROWING.bytes,
  growing_share: GROWING.share,
  shell_variable: SHELL_VARIABLES,
  passed_signal: PASSED_SIGNALS.map((name) => constants.signals[name]),
  /** The keeper says which of these programs it saw. */
  noted_name: [...DAEMON_CLIENTS, ...SELF_SIZING_PROGRAMS],
};

export function keeperOrder(files: AttemptFiles, order: NodeOrder): string {
  const key = attemptKey(order.launch.id);
  const folders = new StartFolders(files.path("work"));
  const launch = folders.place(key, order.launch);
  const limitBytes = (launch.limitMib ?? 0) * MIB;
  const fields = {
    ...SAME_FOR_ALL,
    stop: files.path("stop"),
    figures: files.path("figures"),
    folder: needsFolder(launch) ? [folders.pathOf(key)] : [],
    output_file: jobPathsOf(launch, HOST_MARK),
    // The keeper raises the limit in step, where Slurm gives more than the grant.
    granted_bytes: launch.grant.memoryMib * MIB,
    limit_bytes: limitBytes,
    // A command that grows by this much after SIGTERM loses the rest of its grace.
    hasten_bytes: slackBytes(limitBytes || Infinity) / 2,
    sums_resident: Number(order.sumsResident ?? false),
  };
  const own = Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((value) => `${name}=${value}\0`),
  );
  const terms = termsOf(launch, { adjustments: wantedBy(launch) }, "watchdog", null);
  const attempt = newAttempt(launch.id, claimPathIn(files.path("work"), key), terms);
  const request = requestOf(launch, attempt, { home: files.home, logMaxBytes: order.logMaxBytes });
  return `${own.join("")}\0${encodeRequest(request, false)}`;
}

/** The keeper cuts these to what its job may give. */
function wantedBy({ surroundings }: Launch): Adjustments | undefined {
  return surroundings && { ...surroundings, cpus: null };
}
