/** The sentences for reasons, written once so that every client says the same. */
import { describeRefusals } from "../inodes/scratch.js";
import { runsText } from "../pause-text.js";
import { isEnd } from "../states.js";
import { count, formatBytes, formatDuration, formatEstimate, formatMib } from "../units.js";
import type { Ahead } from "./ahead.js";
import type { Places, Resources } from "./attempt.js";
import type { NextToEnd, NoWorker, Reason } from "./explain.js";
import type { Obstacle } from "./fit.js";
import type { Overlap } from "./overlap.js";
import { NONE } from "./resources.js";

const KINDS = ["cpus", "memoryMib", "gpus"] as const;

const PLACE_LIMITS: Record<Places["by"], [things: string, remedy: string]> = {
  nofile: ["open files", "restart snug there under a higher `ulimit -Hn`"],
  nproc: ["processes and threads", "end others, or restart snug there under a higher `ulimit -u`"],
  "pids.max": ["processes and threads", "raise its cgroup's pids.max, which is systemd's TasksMax"],
  "file-max": ["open files in the whole system", "raise the sysctl fs.file-max"],
};

const AWAITED = {
  start: "the start of ",
  end: "the end of ",
  failure: "a failure of ",
  batch_failure: "a failure in the batch of ",
};

export function describeReason(reason: Reason): string {
  switch (reason.kind) {
    case "dependencies":
      return describeDependencies(reason);
    case "no_worker":
      return describeNoWorker(reason);
    case "turn":
      return `it fits on ${reason.worker}, where other runs are starting first`;
    case "no_room":
    case "reserved": {
      const held = reason.held ? " and is held for it" : "";
      const outside = reason.kind === "no_room" ? describeOutside(reason) : "";
      const next = describeNextToEnd(reason.nextToEnd);
      const overlap = reason.kind === "no_room" ? describeOverlap(reason.overlap) : "";
      return `${describeObstacle(reason, reason.worker)}${held}${outside}${overlap}${next}`;
    }
    default:
      return describeObstacle(reason, reason.worker);
  }
}

export function describeObstacle(obstacle: Obstacle, worker: string): string {
  switch (obstacle.kind) {
    case "too_large": {
      const [need, has] = shortfall(obstacle.need, obstacle.capacity);
      return `needs ${need}; the largest worker, ${worker}, has ${has} in all`;
    }
    case "ancestors":
      return (
        `needs ${formatMib(obstacle.needMib)}, which cannot fit beside the runs that wait for it: ` +
        `they hold ${formatMib(obstacle.ancestorsMib)} of ${formatMib(obstacle.ceilingMib)} on ${worker}`
      );
    case "unavailable":
      return `${worker} ${describeAbsence(obstacle)}, with ${obstacle.running} running${describeReturn(obstacle, worker)}`;
    case "crowded":
      return `${worker} has ${obstacle.running} running, and ${describePlaces(obstacle)}`;
    case "job_cap":
      return `its ${obstacle.of} has ${obstacle.running} running, and --max-running or -j allows ${obstacle.limit}`;
    case "first_runs":
      return (
        `nothing is known of its job, so its runs start a few at a time, with room to grow: ${worker} has ` +
        `${obstacle.running}, using up to ${formatMib(obstacle.mostMib)} so far, and ${obstacle.unsettled} still growing`
      );
    case "in_flight":
      return `${worker} has ${count(obstacle.limit, "job")} of snug's, the most that max_in_flight allows`;
    case "leaving":
      return `it may take ${formatDuration(obstacle.needMs)}, and ${worker} leaves in ${formatDuration(obstacle.leftMs)}`;
    case "scratch_asked":
      return `${worker} is looking for ${obstacle.footprintInodes} inodes for its scratch`;
    case "no_inodes":
      return `needs ${obstacle.footprintInodes} inodes of scratch on ${worker}; ${describeRefusals(obstacle.domains)}`;
    case "inodes_held":
      return (
        `needs ${obstacle.footprintInodes} inodes of scratch; domain ${obstacle.domain} is held for ` +
        `run ${obstacle.forRun}, which is ahead of it and needs ${obstacle.itsFootprintInodes}`
      );
    case "too_many_inodes":
      return obstacle.message;
    case "paused":
      return `${worker} starts nothing while ${describePause(obstacle.pause)}`;
    case "outside_use": {
      const [need, left] = shortfall(obstacle.need, obstacle.usable);
      const outside = amounts(obstacle.outside, lacks(obstacle.need, obstacle.usable));
      return `needs ${need}; work outside snug uses ${outside} on ${worker}, which leaves ${left}`;
    }
    case "frozen_use": {
      const [need, left] = shortfall(obstacle.need, obstacle.usable);
      return `needs ${need}; ${worker} has ${left} beside ${runsText(obstacle.runs)}, paused by hand`;
    }
    case "no_room": {
      const [need, free] = shortfall(obstacle.need, obstacle.free);
      return `needs ${need}; ${worker} has ${free} free`;
    }
    case "reserved":
      return (
        `needs ${amounts(obstacle.need)}; ${worker} is held for run ` +
        `${obstacle.forRun}, which is ahead of it and needs ${amounts(obstacle.itsNeed)}`
      );
  }
}

export function describeNoWorker({ workers, ruledOut, nearest }: NoWorker): string {
  if (nearest === null) return "0 workers have joined; `snug worker` adds one";
  const causes = ruledOut.map(({ label, workers: ruled }) => `${label} rules out ${ruled}`);
  const closest = `the nearest, ${nearest.worker}, lacks ${nearest.lacks.join(" and ")}`;
  return `of ${count(workers, "worker")}, none has its labels: ${causes.join(", ")}; ${closest}`;
}

function describeAbsence({ away, quarantine }: Obstacle & { kind: "unavailable" }): string {
  if (away) return "is not connected";
  return quarantine === null ? "is draining" : `is quarantined (${quarantine})`;
}

function describeReturn(obstacle: Obstacle & { kind: "unavailable" }, worker: string): string {
  if (obstacle.away) return "";
  if (obstacle.quarantine !== null) return `; ${describeTrial(obstacle.trialInMs, worker)}`;
  return `; \`snug workers resume ${worker}\` lets it take work again`;
}

/** `inMs` is null while the trial runs. */
export function describeTrial(inMs: number | null, worker: string): string {
  if (inMs === null) return "it is trying a run now";
  if (inMs === 0) return "it tries again with the next run";
  const left = formatDuration(Math.ceil(inMs / 1000) * 1000);
  return `it tries again in ${left}, or at once after \`snug workers resume ${worker}\``;
}

function describePlaces({ most, by, limit }: Places): string {
  const [things, remedy] = PLACE_LIMITS[by];
  const bound = limit === null ? `limit on ${things}` : `limit of ${limit} ${things}`;
  return `its ${bound} leaves room for ${most}; ${remedy}`;
}

function describeDependencies({ runs, total }: Reason & { kind: "dependencies" }): string {
  const stuck = runs.find((run) => isEnd(run.state));
  if (stuck?.until)
    return `comes after ${AWAITED[stuck.until]}run ${stuck.id}, which succeeded, so it can never start`;
  if (stuck) {
    const what = stuck.state === "failed" ? "failed" : "was cancelled";
    return `comes after run ${stuck.id}, which ${what}; \`snug retry ${stuck.id}\` lets it go on`;
  }
  const listed = runs
    .map(({ id, state, until }) => `${until ? AWAITED[until] : ""}run ${id} (${state})`)
    .join(", ");
  const more = total > runs.length ? ` and ${total - runs.length} more` : "";
  return `comes after ${listed}${more}`;
}

export function describePause(pause: (Obstacle & { kind: "paused" })["pause"]): string {
  if (pause.kind === "disk_full")
    return `its state disk is full (${formatBytes(pause.freeBytes)} free)`;
  return `it is under memory pressure (stalled ${Math.round(pause.stalledPercent)}% of the time)`;
}

function describeOutside({ need, free, outside }: Obstacle & { kind: "no_room" }): string {
  const taken = lacks(need, free).filter((kind) => (outside[kind] ?? 0) > 0);
  return taken.length > 0 ? `; work outside snug uses ${amounts(outside, taken)}` : "";
}

function describeOverlap(overlap: Overlap | undefined): string {
  if (overlap === undefined) return "";
  if (overlap.kind === "attempt_paused")
    return `; it cannot overlap the runs there while run ${overlap.run} is paused`;
  return (
    `; at its usual ${formatMib(overlap.usualMib)} it cannot overlap the runs there, ` +
    `since they would lack ${formatMib(overlap.shortMib)} to reach their peaks in turn`
  );
}

function describeNextToEnd(next: NextToEnd | null): string {
  if (next === null) return "";
  if (next.inMs === null) return `; run ${next.run} is running there, with no estimate of its end`;
  const when = `in ${formatEstimate(next.inMs)}${next.isTimeout ? " at the latest" : ""}`;
  return `; next to end there: run ${next.run}, ${when}`;
}

/** What is needed and what there is, of only the resources that fall short. */
function shortfall(need: Resources, have: Resources): [string, string] {
  const kinds = lacks(need, have);
  return [amounts(need, kinds), amounts(have, kinds)];
}

function lacks(need: Resources, have: Resources): (keyof Resources)[] {
  return KINDS.filter((kind) => (need[kind] ?? 0) > (have[kind] ?? 0));
}

/** By default, of each resource that there is some of. */
export function amounts(resources: Resources, kinds = lacks(resources, NONE)): string {
  const texts = {
    cpus: count(Number(resources.cpus.toFixed(resources.cpus < 1 ? 3 : 1)), "CPU"),
    memoryMib: formatMib(resources.memoryMib),
    gpus: count(resources.gpus ?? 0, "GPU"),
  };
  return kinds.map((kind) => texts[kind]).join(" and ");
}

/** What is ahead of a run and when it should start, as clauses for `why`. */
export function describeOutlook({ count: runs, isExact }: Ahead, inMs: number | null): string[] {
  const many = `${isExact || runs === 1 ? "" : "about "}${count(runs, "run")}`;
  return [
    ...(runs === 0 ? [] : [`${many} will start first`]),
    ...(inMs === null ? [] : [`it should start in ${formatEstimate(inMs)}`]),
  ];
}
