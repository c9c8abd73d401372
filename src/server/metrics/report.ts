/** The metrics. Every label has a fixed set of values, so the number of series never grows. */
import { Counter, Gauge, Registry } from "prom-client";
import type { WorkerView } from "../../api/views.js";
import type { State } from "../../core/scheduler/state.js";
import { kindOf } from "../../core/scheduler/worker-kind.js";
import { isPausedForRoom } from "../../core/scheduler/worker.js";
import { MIB } from "../../core/units.js";
import { VERSION } from "../../core/version.js";
import type { Context } from "../context.js";
import { workerView } from "../views.js";

/** One number, or one for each value of a label. */
type Values = number | { label: string; by: Record<string, number> };
type Metric = [name: string, help: string, values: Values];

const WORKER_STATES: WorkerView["state"][] = ["ready", "draining", "quarantined", "away"];

export async function metricsText(context: Context): Promise<string> {
  const registry = new Registry();
  const metrics = [
    ...(await queueMetrics(context)),
    ...fleetMetrics(context.engine.state),
    ...counters(context),
    ...processMetrics(),
  ];
  for (const metric of metrics) register(registry, metric);
  return registry.metrics();
}

/** By Prometheus's convention, a name that ends in `_total` is a counter's. */
function register(registry: Registry, [name, help, values]: Metric): void {
  const labelNames = typeof values === "number" ? [] : [values.label];
  const options = { name, help, labelNames, registers: [registry] };
  const metric = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
  if (typeof values === "number") return metric.inc(values);
  for (const [value, amount] of Object.entries(values.by)) metric.labels(value).inc(amount);
}

async function queueMetrics({ engine, store, schedules }: Context): Promise<Metric[]> {
  const waiting = await store.counts.inState("waiting");
  const [oldest] = await store.runs({ states: ["waiting"], limit: 1 });
  const oldestMs = oldest === undefined ? 0 : Math.max(0, Date.now() - oldest.submittedAt);
  const open = { waiting, running: engine.countRunning() };
  const paused = [...engine.state.running.values()].filter(isPausedForRoom);
  return [
    ["snug_runs", "Runs that have not ended.", { label: "state", by: open }],
    ["snug_oldest_waiting_seconds", "Age of the oldest waiting run.", oldestMs / 1000],
    ["snug_paused", "1 while the server is paused.", Number(engine.meta.paused)],
    ["snug_attempts_paused", "Attempts that are paused for room now.", paused.length],
    ["snug_schedules", "Jobs that have a schedule.", schedules.size],
  ];
}

/** A worker with its own queue is left out, as its room is not snug's to hand out. */
function fleetMetrics(state: State): Metric[] {
  const workers = [...state.workers.values()]
    .filter(({ room }) => !kindOf(room).ownQueue)
    .map(workerView);
  const counts = WORKER_STATES.map((name): [string, number] => [
    name,
    workers.filter((worker) => worker.state === name).length,
  ]);
  const connected = workers.filter((worker) => worker.state !== "away");
  const sum = (amountOf: (worker: WorkerView) => number): number =>
    connected.reduce((total, worker) => total + amountOf(worker), 0);
  return [
    ["snug_workers", "Known workers.", { label: "state", by: Object.fromEntries(counts) }],
    ["snug_cpus", "CPUs of connected workers.", sum((one) => one.cpus)],
    ["snug_free_cpus", "Those that are free.", sum((one) => one.free_cpus)],
    ["snug_gpus", "GPUs of connected workers.", sum((one) => one.gpus)],
    ["snug_free_gpus", "Those that are free.", sum((one) => one.free_gpus)],
    ["snug_memory_bytes", "Memory of connected workers.", sum((one) => one.memory_mib * MIB)],
    ["snug_free_memory_bytes", "That which is free.", sum((one) => one.free_memory_mib * MIB)],
    ["snug_used_memory_bytes", "That which runs use.", sum((one) => one.used_memory_mib * MIB)],
  ];
}

function counters({ tally, endHook }: Context): Metric[] {
  return [
    ["snug_runs_submitted_total", "Runs submitted.", tally.submitted],
    ["snug_runs_ended_total", "Runs ended.", { label: "state", by: tally.runsEnded }],
    ["snug_attempts_ended_total", "Attempts ended.", { label: "outcome", by: tally.attemptsEnded }],
    ["snug_attempt_seconds_total", "Time that ended attempts ran.", tally.attemptSeconds],
    ["snug_attempt_pauses_total", "Pauses of ended attempts.", tally.pauses],
    ["snug_attempt_paused_seconds_total", "Time that those pauses took.", tally.pausedSeconds],
    [
      "snug_granted_memory_byte_seconds_total",
      "Memory granted to ended attempts, times their duration.",
      tally.grantedByteSeconds,
    ],
    [
      "snug_peak_memory_byte_seconds_total",
      "Peak memory of ended attempts, times their duration.",
      tally.peakByteSeconds,
    ],
    ["snug_on_end_calls_total", "Calls of on_end.", { label: "result", by: endHook.results }],
  ];
}

function processMetrics(): Metric[] {
  const { user, system } = process.cpuUsage();
  return [
    ["snug_build_info", "The server's version.", { label: "version", by: { [VERSION]: 1 } }],
    ["process_cpu_seconds_total", "The server's own CPU time.", (user + system) / 1e6],
    ["process_resident_memory_bytes", "The server's own memory.", process.memoryUsage.rss()],
    ["process_start_time_seconds", "When the server started.", performance.timeOrigin / 1000],
  ];
}
