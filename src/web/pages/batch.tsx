import type { JSX } from "preact";
import type { RunDetail } from "../../api/insight.js";
import type { BatchView } from "../../api/views.js";
import { count } from "../../core/units.js";
import {
  batchCountsText,
  batchEndedText,
  batchPriorityText,
  prunedNotice,
  timeLeftText,
} from "../../wording/batch.js";
import { sentence } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { BatchMeter } from "../parts/batches.js";
import { Card, Facts, Loaded, Page } from "../parts/layout.js";
import { JobLink, RunLink } from "../parts/marks.js";
import { RunList } from "../parts/run-list.js";
import { actionsOn, Steer } from "../parts/steer.js";
import { WhyText } from "../parts/why.js";
import type { Route } from "../route.js";

interface Progressed {
  batch: BatchView;
  /** Of its next run, while one waits. */
  why: RunDetail["why"] | null;
}

export function BatchPage({ id, query }: { id: number } & Pick<Route, "query">): JSX.Element {
  const live = useLive(`batch ${id}`, async (): Promise<Progressed> => {
    const batch = await client.batch(id);
    const next = batch.run?.state === "waiting" ? await client.runDetail(batch.run.id) : null;
    return { batch, why: next?.why.state === "waiting" ? next.why : null };
  });
  const batch = live.data?.batch;
  return (
    <Page
      title={`Batch b${id}`}
      lead={batch?.run && <JobLink of={batch.run} />}
      aside={batch && <Controls id={id} batch={batch} />}
    >
      <Loaded live={live}>
        {(progressed) => (
          <>
            <Progress {...progressed} />
            <Card title="Its runs">
              <RunList page={`batches/${id}`} query={query} batch={id} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Progress({ batch, why }: Progressed): JSX.Element {
  const pruned = prunedNotice(batch);
  const facts = {
    Runs: batchCountsText(batch),
    Time: timeLeftText(batch),
    "At once": batch.at_once !== null && `at most ${count(batch.at_once, "run")}`,
    Priority: why && batchPriorityText(batch),
    Next: why && (
      <span class="why">
        <RunLink id={why.id} />: <WhyText why={why} />
      </span>
    ),
    Pruned: pruned && sentence(pruned),
  };
  return (
    <Card title="Progress" aside={batchEndedText(batch)}>
      <BatchMeter batch={batch} />
      <Facts facts={facts} />
    </Card>
  );
}

/** Some of its runs may be paused and others not, so both ways are open. */
function Controls({ id, batch }: { id: number; batch: BatchView }): JSX.Element {
  const { running, waiting } = batch.counts;
  const of = { batches: [id] };
  const name = `the ${count(running + waiting, "unfinished run")} of batch b${id}`;
  const { pause, resume, cancel } = actionsOn(of, name);
  return (
    <Steer
      actions={running + waiting > 0 ? [pause, resume, cancel] : []}
      priority={waiting > 0 && { of, value: batch.run?.priority ?? 0 }}
    />
  );
}
