/** The `sinfo` shim. */
import type { WorkerView } from "../../api/views.js";
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { printLines } from "../../shell/output/print.js";
import { OWN_NAME, type Call, type Shim } from "./call.js";
import { columnsOf, lineOf, orderBy, type Column, type Field, type Fields } from "./columns.js";
import {
  allocatedCpus,
  allocatedMib,
  gresOf,
  hostsOf,
  listNodes,
  NODE_STATES,
  nodeStateOf,
  type NodeState,
} from "./nodes.js";
import { dateLine } from "./notation.js";

/** The workers of a partition for which the shown fields are alike. */
interface Group {
  partition: string;
  workers: [WorkerView, ...WorkerView[]];
}

/** Slurm has these too, and a filter may name them, but no worker is ever in one. */
const OTHER_STATES = `comp completing fail future futr maint no_respond npc planned power_down
  power_up powered_down powering_down powering_up reboot_issued reboot_requested reserved resv unk
  unknown`.split(/\s+/);

const each = (title: string, valueOf: (worker: WorkerView) => string | number): Field<Group> => [
  title,
  ({ workers }) => valueOf(workers[0]),
];

/** These sum up a line's workers, so they part no lines. */
const TOTALS: Fields<Group> = {
  "N NodeList": ["NODELIST", ({ workers }) => workers.map(({ name }) => name).join(",")],
  "D Nodes": ["NODES", ({ workers }) => workers.length],
  "A NodeAI": ["NODES(A/I)", (group) => useOf(group, false).slice(0, 2).join("/")],
  "F NodeAIOT": ["NODES(A/I/O/T)", (group) => useOf(group, false).join("/")],
  "C CPUsState": ["CPUS(A/I/O/T)", (group) => useOf(group, true).join("/")],
};

const FIELDS: Fields<Group> = {
  ...TOTALS,
  "P Partition": ["PARTITION", ({ partition }) => partition + (partition === OWN_NAME ? "*" : "")],
  "R PartitionName": ["PARTITION", ({ partition }) => partition],
  "n NodeHost": each("HOSTNAMES", ({ name }) => name),
  "o NodeAddr": each("NODE_ADDR", ({ name }) => name),
  "t StateCompact": each("STATE", nodeStateOf),
  "T StateLong": each("STATE", (worker) => NODE_STATES[nodeStateOf(worker)]),
  "E Reason": each(
    "REASON",
    ({ state, quarantine }) => quarantine ?? (state === "ready" ? "none" : state),
  ),
  "c CPUs": each("CPUS", ({ cpus }) => cpus),
  "m Memory": each("MEMORY", ({ memory_mib }) => memory_mib),
  "e FreeMem": each("FREE_MEM", ({ free_memory_mib }) => Math.floor(free_memory_mib)),
  AllocMem: each("ALLOCMEM", allocatedMib),
  "G Gres": each("GRES", gresOf),
  GresUsed: each("GRES_USED", ({ gpus, free_gpus }) => `gpu:${gpus - free_gpus}`),
  // Each CPU counts as a socket, as it does in Slurm where only their number is known.
  "z SocketCoreThread": each("S:C:T", ({ cpus }) => `${cpus}:1:1`),
  "X Sockets": each("SOCKETS", ({ cpus }) => cpus),
  "Y Cores": ["CORES", () => 1],
  "Z Threads": ["THREADS", () => 1],
  "a Available": ["AVAIL", () => "up"],
  "l Time": ["TIMELIMIT", () => "infinite"],
  "L DefaultTime": ["DEFAULTTIME", () => "n/a"],
  "B MaxCPUsPerNode": ["MAX_CPUS_PER_NODE", () => "UNLIMITED"],
  "s Size": ["JOB_SIZE", () => 1],
  "f Features": ["AVAIL_FEATURES", () => "(null)"],
  "b features_act": ["ACTIVE_FEATURES", () => "(null)"],
  "d Disk": ["TMP_DISK", () => 0],
  "w Weight": ["WEIGHT", () => 1],
  "p PriorityTier": ["PRIO_TIER", () => 1],
  "r Root": ["ROOT", () => "no"],
  "h OverSubscribe": ["OVERSUBSCRIBE", () => "NO"],
  "g Groups": ["GROUPS", () => "all"],
  "V Cluster": ["CLUSTER", () => OWN_NAME],
};

export const sinfo: Shim = {
  name: "sinfo",
  summary: `List snug's workers, as the nodes of the partition ${OWN_NAME}.`,
  example: "sinfo -N -o '%n %c %m %T'",
  options: {
    "-h, --noheader": "print no header",
    "-o, --format <FORMAT>": "the fields by letter, like '%P %c %m'",
    "-O, --Format <LIST>": "the fields by name, like Partition,CPUs",
    "-l, --long": "more fields",
    "-N, --Node": "a line for each worker",
    "-s, --summarize": "one line for the partition",
    "-S, --sort <LIST>": "the order, like -m",
    "-p, --partition <LIST>": "under these names, which sbatch would take too",
    "-n, --nodes <LIST>": "only these workers",
    "-t, --states <LIST>": "only those in these states",
    "-r, --responding": "only those that are connected",
    "-d, --dead": "only those that are away",
    "-e, --exact": "accepted",
    "-a, --all": "accepted",
    "--hide": "accepted",
    "--local": "accepted",
    "--noconvert": "accepted",
  },
  refused: "federation future,F iterate,i= json? list-reasons,R reservation,T yaml?",
  variables: { SINFO_FORMAT: "format", SINFO_PARTITION: "partition", SINFO_SORT: "sort" },
  answer: async (call) => {
    printLines(sinfoLines(call, await listNodes()));
    return 0;
  },
};

export function sinfoLines(call: Call, all: WorkerView[]): string[] {
  const workers = all.filter(workerFilter(call));
  const partitions = call.list("partition") ?? [OWN_NAME];
  const columns = columnsOf(FIELDS, call, usualFormat(call, workers, partitions));
  const groups = partitions
    .flatMap((partition) => groupsOf(partition, workers, call.has("Node") ? null : columns))
    .sort(orderBy(FIELDS, call.list("sort") ?? []));
  const header = [
    ...(call.has("long") ? [dateLine(Date.now())] : []),
    ...(call.has("clusters") ? [`CLUSTER: ${OWN_NAME}`] : []),
    lineOf(columns, null),
  ];
  return [
    ...(call.has("noheader") ? [] : header),
    ...groups.map((group) => lineOf(columns, group)),
  ];
}

function usualFormat(call: Call, workers: WorkerView[], partitions: string[]): string {
  const N = Math.max(9, ...workers.map(({ name }) => name.length));
  const P = Math.max(9, ...partitions.map((name) => name.length));
  if (call.has("summarize")) return `%${P}P %.5a %.10l %.16F %N`;
  if (call.has("Node")) {
    const rest = call.has("long") ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%6t";
    return `%${N}N %.6D %.${P}P ${rest}`;
  }
  return `%${P}P %.5a %.10l ${call.has("long") ? "%.10s %.4r %.8h %.10g %.6D %.11T" : "%.6D %.6t"} %N`;
}

function workerFilter(call: Call): (worker: WorkerView) => boolean {
  const names = call.list("nodes")?.flatMap(hostsOf);
  const states = call.list("states")?.flatMap(parseNodeState);
  return (worker) =>
    (names?.includes(worker.name) ?? true) &&
    (states?.includes(nodeStateOf(worker)) ?? true) &&
    !call.has(worker.state === "away" ? "responding" : "dead");
}

function parseNodeState(typed: string): NodeState[] {
  const word = typed.toLowerCase();
  if (word === "drain") return ["drain", "drng"];
  const named = Object.entries(NODE_STATES).filter(
    (names) => word === "all" || names.includes(word),
  );
  if (named.length > 0 || OTHER_STATES.includes(word))
    return named.map(([state]) => state as NodeState);
  throw new InputError(`"${excerpt(typed)}" is no state; give some such as idle,mixed`);
}

/** Without `columns`, each worker is a group. */
function groupsOf(
  partition: string,
  workers: WorkerView[],
  columns: Column<Group>[] | null,
): Group[] {
  const totals = Object.values(TOTALS);
  const parting = columns?.filter(
    (column) => typeof column !== "string" && !totals.includes(column.field),
  );
  const groups = new Map<string, Group>();
  for (const worker of workers) {
    const alone: Group = { partition, workers: [worker] };
    const key = parting ? lineOf(parting, alone) : worker.name;
    if (groups.get(key)?.workers.push(worker) === undefined) groups.set(key, alone);
  }
  return [...groups.values()];
}

/** The nodes or CPUs that are allocated, idle, out of use, and there in all. */
function useOf({ workers }: Group, countsCpus: boolean): number[] {
  let [used, idle, total] = [0, 0, 0];
  for (const worker of workers) {
    const size = countsCpus ? worker.cpus : 1;
    const busy = countsCpus ? allocatedCpus(worker) : Math.min(1, worker.running);
    used += busy;
    idle += worker.state === "ready" ? size - busy : 0;
    total += size;
  }
  return [used, idle, total - used - idle, total];
}
