import type { ComponentChildren, JSX } from "preact";
import type { WorkerView } from "../../api/views.js";
import { SERVER_PAUSED } from "../../core/pause-text.js";
import { safeText } from "../../core/safe-text.js";
import { workerCpusText, workerFreeText, workerMemoryText } from "../../wording/worker.js";
import { sentence } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { Card, Empty, Said } from "./layout.js";
import { Badge, Legend, Meter } from "./marks.js";
import { Table, type Column } from "./table.js";

const COLUMNS: Column<WorkerView>[] = [
  { title: "Worker", cell: (worker) => <strong class="name">{safeText(worker.name)}</strong> },
  { title: "State", cell: (worker) => <Badge state={worker.state} /> },
  { title: "Running", kind: "number", cell: (worker) => worker.running },
  { title: "Memory", cell: memoryCell },
  { title: "CPUs", cell: cpusCell },
];

export function PausedNotice(): JSX.Element {
  return (
    <p class="notice warn">
      <Said text={sentence(SERVER_PAUSED)} />
    </p>
  );
}

/** For a page whose own data does not say whether the server is paused. */
export function NoticeIfPaused(): JSX.Element | null {
  return useLive("pause", () => client.overview()).data?.paused ? <PausedNotice /> : null;
}

export function NoWorkers(): JSX.Element {
  return (
    <Empty command="snug token create --role worker">
      No worker has joined. This prints the command that adds one:
    </Empty>
  );
}

/** Each worker's room, and how much of it is granted and really used. */
export function WorkersCard(props: {
  workers: WorkerView[];
  more?: Column<WorkerView>[];
  children?: ComponentChildren;
}): JSX.Element {
  const legend = (
    <Legend
      items={[
        ["used", "used"],
        ["granted", "granted"],
        ["outside", "taken outside snug"],
      ]}
    />
  );
  const columns = [...COLUMNS, ...(props.more ?? [])];
  return (
    <Card title="Workers" aside={legend}>
      {props.workers.length === 0 ? (
        <NoWorkers />
      ) : (
        <Table label="Workers" columns={columns} rows={props.workers} keyOf={({ name }) => name} />
      )}
      {props.children}
    </Card>
  );
}

function memoryCell(worker: WorkerView): JSX.Element {
  const { used_memory_mib: used, granted_memory_mib: granted, memory_mib: room } = worker;
  const { outside_memory_mib: outside } = worker;
  // Packed attempts may be granted more than there is, which must not push outside use off the bar.
  const shownGranted = Math.min(granted, room - outside);
  return (
    <span class="room">
      <Meter
        whole={room}
        parts={[
          ["used", used],
          ["granted", shownGranted - used],
          ["outside", outside],
        ]}
      />
      {workerMemoryText(worker)}
    </span>
  );
}

function cpusCell(worker: WorkerView): JSX.Element {
  return (
    <span class="room">
      <Meter
        whole={worker.cpus}
        parts={[
          ["granted", worker.granted_cpu_share],
          ["outside", worker.outside_cpus],
        ]}
      />
      {workerCpusText(worker)}
      {worker.gpus > 0 && `; GPUs free: ${workerFreeText(worker, "gpus")}`}
    </span>
  );
}
