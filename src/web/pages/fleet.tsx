import type { JSX } from "preact";
import type { QueueView, WorkerView } from "../../api/views.js";
import { durationText, numberText } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { Card, Empty, Loaded, Page, Problem } from "../parts/layout.js";
import { Badge, Labels } from "../parts/marks.js";
import { Table, type Column } from "../parts/table.js";
import { WorkersCard } from "../parts/workers-card.js";

const WORKER_COLUMNS: Column<WorkerView>[] = [
  { title: "Labels", cell: ({ labels }) => <Labels labels={labels} without="id" /> },
];

const QUEUE_COLUMNS: Column<QueueView>[] = [
  { title: "Requires", cell: ({ labels }) => <Labels labels={labels} /> },
  { title: "Waiting", kind: "number", cell: (queue) => numberText(queue.waiting) },
  { title: "Running", kind: "number", cell: (queue) => numberText(queue.running) },
  { title: "Oldest wait", kind: "number", cell: (queue) => durationText(queue.oldest_wait_ms) },
  { title: "Served by", kind: "long", cell: workersCell },
];

export function FleetPage(): JSX.Element {
  const live = useLive("fleet", () => Promise.all([client.workers(), client.queues()]));
  return (
    <Page title="Queues and workers" lead="Runs that require the same labels share a queue.">
      <Loaded live={live}>
        {([workers, queues]) => (
          <>
            <Card title="Queues">
              {queues.length === 0 ? (
                <Empty command="snug submit -- make test">
                  Nobody defines a queue: the first run makes one.
                </Empty>
              ) : (
                <Table label="Queues" columns={QUEUE_COLUMNS} rows={queues} />
              )}
            </Card>
            {workers.map(
              ({ name, quarantine }) =>
                quarantine !== null && (
                  <Problem
                    message={`worker ${name} is quarantined: ${quarantine}; it tries again by itself, or at once after \`snug workers resume\``}
                  />
                ),
            )}
            <WorkersCard workers={workers} more={WORKER_COLUMNS} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function workersCell({ workers, worker_names: names }: QueueView): JSX.Element | string {
  if (workers === 0) return <Badge state="no worker" />;
  const unnamed = workers - names.length;
  return `${names.join(", ")}${unnamed > 0 ? ` and ${unnamed} more` : ""}`;
}
