/** A server and its workers in words. */
import type { StatusView, WorkerView } from "../../api/views.js";
import { isMachine } from "../../core/scheduler/partition.js";
import { count, formatMib } from "../../core/units.js";
import { tallyText } from "../../wording/batch.js";
import { timeText } from "./time.js";

type Fact = [label: string, value: string | null];

/** With more workers than this, only their sums are shown. */
const DETAILED_WORKERS = 3;

export function statusFacts(status: StatusView): Fact[] {
  const { workers } = status;
  const leads = status.role === "leader";
  const role = leads ? "leads" : standbyText(status);
  return [
    ["server", `snug ${status.version}, pid ${status.pid}`],
    ["started", timeText(status.started_at)],
    ["home", status.home],
    ["listens", status.url],
    ["database", status.database],
    ["role", status.database === null ? null : role],
    ["runs", leads ? `${status.running} running, ${status.waiting} waiting` : null],
    ["paused", status.paused ? "yes, until snug resume" : null],
    ...(status.warnings ?? []).map((warning): Fact => ["warning", warning]),
    ...(workers.length > DETAILED_WORKERS ? fleetFacts(workers) : workers.flatMap(workerFacts)),
  ];
}

/** What `server start` says. `own` is the worker inside the server, if it has one. */
export function startedText(
  status: StatusView,
  own: WorkerView | undefined,
  started: boolean,
): string {
  const opening = started ? "started the server" : "the server is already running";
  const room = own === undefined ? "" : ` with ${amountsText(own.cpus, own.memory_mib)}`;
  const port = status.url === null ? "" : `, listening on ${status.url}`;
  const standby = status.role === "standby" ? `; it ${standbyText(status)}` : "";
  const warnings = (status.warnings ?? []).map((warning) => `. Warning: ${warning}`);
  return `${opening} (pid ${status.pid})${room}${port}${standby}${warnings.join("")}`;
}

function standbyText({ leader }: StatusView): string {
  return leader === null ? "stands by, and knows of no leader" : `stands by while ${leader} leads`;
}

function workerFacts(worker: WorkerView): Fact[] {
  if (worker.state === "away") return [["worker", `${worker.name}, away`]];
  if (!isMachine(worker)) {
    const most = amountsText(worker.cpus, worker.memory_mib);
    return [["worker", `${worker.name}, with up to ${most} for a job`]];
  }
  return [
    ["worker", `${worker.name}, limits by ${worker.measured_by}, ${worker.launcher} launcher`],
    ...roomFacts([worker]),
  ];
}

function fleetFacts(workers: WorkerView[]): Fact[] {
  const counts = { ready: 0, draining: 0, quarantined: 0, away: 0 };
  for (const { state } of workers) counts[state] += 1;
  return [
    ["workers", `${tallyText(counts)}; snug workers lists them`],
    ...roomFacts(workers.filter(({ state }) => state !== "away")),
  ];
}

function roomFacts(workers: WorkerView[]): Fact[] {
  const sum = (key: keyof WorkerView & `${string}${"cpus" | "_share" | "_mib"}`): number =>
    workers.reduce((total, worker) => total + worker[key], 0);
  const outsideCpus = Number(sum("outside_cpus").toFixed(1));
  return [
    ["room", amountsText(sum("cpus"), sum("memory_mib"))],
    ["free", amountsText(Number(sum("free_cpu_share").toFixed(3)), sum("free_memory_mib"))],
    ["outside", amountsText(outsideCpus, sum("outside_memory_mib"))],
  ];
}

export function amountsText(cpus: number, memoryMib: number): string {
  return `${count(cpus, "CPU")} and ${formatMib(memoryMib)}`;
}
