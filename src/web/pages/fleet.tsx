import type { JSX } from "preact";
import type { QueueView, WorkerView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { oldestWaitText, servedByText } from "../../wording/queue.js";
import { workerNote } from "../../wording/worker.js";
import { numberText, sentence, UNKNOWN } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { Card, Empty, Loaded, Page, Said } from "../parts/layout.js";
import { Labels } from "../parts/marks.js";
import { Table, type Column } from "../parts/table.js";
import { PausedNotice, WorkersCard } from "../parts/workers-card.js";

const QUEUE_COLUMNS: Column<QueueView>[] = [
  { title: "Requires all of", cell: ({ labels }) => <Labels labels={labels} /> },
  { title: "Waiting", kind: "number", cell: (queue) => numberText(queue.waiting) },
  { title: "Running", kind: "number", cell: (queue) => numberText(queue.running) },
  { title: "Oldest wait", kind: "number", cell: (queue) => oldestWaitText(queue) ?? UNKNOWN },
  { title: "Served by", kind: "long", cell: servedByCell },
];

const WORKER_COLUMNS: Column<WorkerView>[] = [
  { title: "Labels", cell: ({ labels }) => <Labels labels={labels} without="id" /> },
];

export function FleetPage(): JSX.Element {
  const live = useLive("fleet", () => Promise.all([client.overview(), client.queues()]));
  return (
    <Page title="Queues and workers" lead="Runs that require the same labels share a queue.">
      <Loaded live={live}>
        {([{ workers, paused }, queues]) => (
          <>
            {paused && <PausedNotice />}
            <QueuesCard queues={queues} />
            <WorkersCard workers={workers} more={WORKER_COLUMNS}>
              <WorkerNotes workers={workers} />
            </WorkersCard>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function QueuesCard({ queues }: { queues: QueueView[] }): JSX.Element {
  return (
    <Card title="Queues">
      {queues.length === 0 ? (
        <Empty command="snug submit -- make test">
          Nobody defines a queue: the first run makes one.
        </Empty>
      ) : (
        <Table label="Queues" columns={QUEUE_COLUMNS} rows={queues} />
      )}
    </Card>
  );
}

function servedByCell(queue: QueueView): JSX.Element {
  const tone = queue.serving_workers === 0 ? "toned bad" : undefined;
  return <span class={tone}>{safeText(servedByText(queue))}</span>;
}

function WorkerNotes({ workers }: { workers: WorkerView[] }): JSX.Element {
  return (
    <ul class="remarks">
      {workers
        .flatMap((worker) => workerNote(worker) ?? [])
        .map((note) => (
          <li class="warn">
            <Said text={sentence(note)} />
          </li>
        ))}
    </ul>
  );
}
