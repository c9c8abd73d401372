import type { JSX } from "preact";
import type { BatchView } from "../../api/views.js";
import { batchCountsText, batchProgress, timeLeftText } from "../../wording/batch.js";
import { projectNamesIfMixed } from "../../wording/job.js";
import { UNKNOWN } from "../format.js";
import { batchHref } from "../route.js";
import { JobLink, Meter } from "./marks.js";
import { Table, type Column } from "./table.js";

export function BatchTable({ batches }: { batches: BatchView[] }): JSX.Element {
  const projects = projectNamesIfMixed(batches.flatMap(({ run }) => run ?? []));
  const columns: Column<BatchView>[] = [
    { title: "Batch", cell: ({ id }) => <BatchLink batch={id} /> },
    {
      title: "Job",
      kind: "long",
      cell: ({ run }) => (run ? <JobLink of={run} projects={projects} /> : UNKNOWN),
    },
    { title: "Progress", cell: progressCell },
    { title: "Runs", cell: (batch) => <span class="tally">{batchCountsText(batch)}</span> },
    { title: "Time", kind: "number", cell: (batch) => timeLeftText(batch) ?? UNKNOWN },
  ];
  return <Table label="Batches" columns={columns} rows={batches} keyOf={({ id }) => id} />;
}

function progressCell(batch: BatchView): JSX.Element {
  return (
    <span class="metered broad">
      <BatchMeter batch={batch} />
    </span>
  );
}

export function BatchLink({ batch }: { batch: string }): JSX.Element {
  return <a href={batchHref(batch)}>{batch}</a>;
}

export function BatchMeter({ batch }: { batch: BatchView }): JSX.Element {
  const { succeeded, failed, cancelled, running } = batch.counts;
  return (
    <Meter
      whole={batchProgress(batch).total}
      parts={[
        ["used", succeeded],
        ["killed", failed],
        ["outside", cancelled],
        ["granted", running],
      ]}
    />
  );
}
