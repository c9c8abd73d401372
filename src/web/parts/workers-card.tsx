import type { JSX } from "preact";
import type { WorkerView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { formatMib } from "../../core/units.js";
import { numberText } from "../format.js";
import { Card, Empty } from "./layout.js";
import { Badge, Legend, Meter } from "./marks.js";
import { Table, type Column } from "./table.js";

const COLUMNS: Column<WorkerView>[] = [
  { title: "Worker", cell: (worker) => <strong class="name">{safeText(worker.name)}</strong> },
  { title: "State", cell: (worker) => <Badge state={worker.state} /> },
  { title: "Running", kind: "number", cell: (worker) => worker.running },
  { title: "Memory", cell: memoryCell },
  { title: "CPUs", cell: cpusCell },
];

/** Each worker's room, and how much of it is granted and really used. */
export function WorkersCard(props: {
  workers: WorkerView[];
  more?: Column<WorkerView>[];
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
        <Empty command="snug token create --role worker">
          No worker has joined. This prints the command that adds one:
        </Empty>
      ) : (
        <Table label="Workers" columns={columns} rows={props.workers} keyOf={({ name }) => name} />
      )}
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
      {formatMib(used)} used, {formatMib(granted)} granted of {formatMib(room)}
    </span>
  );
}

function cpusCell(worker: WorkerView): JSX.Element {
  return (
    <span class="room">
      <Meter
        whole={worker.cpus}
        parts={[
          ["granted", worker.granted_cpus],
          ["outside", worker.outside_cpus],
        ]}
      />
      {numberText(worker.granted_cpus)} granted of {worker.cpus}
      {worker.gpus > 0 && `; ${worker.free_gpus} of ${worker.gpus} GPUs free`}
    </span>
  );
}
