import type { JSX } from "preact";
import type { OverviewView } from "../../api/insight.js";
import { askedMemoryText } from "../../core/sizing/guess.js";
import { count } from "../../core/units.js";
import { LAST_ASKED, topPeakText } from "../../wording/job.js";
import { attemptsText, memoryTimeText, numberText, percentText, UNKNOWN } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { jobColumns } from "../parts/job-columns.js";
import { Card, Empty, Loaded, Page, Stat } from "../parts/layout.js";
import { Meter } from "../parts/marks.js";
import { Table, type Column } from "../parts/table.js";
import { PausedNotice, WorkersCard } from "../parts/workers-card.js";
import { href, jobHref } from "../route.js";

type Wasteful = OverviewView["wasteful"][number];

const COLUMNS: Column<Wasteful>[] = [
  { title: LAST_ASKED, kind: "number", cell: ({ job }) => askedMemoryText(job) },
  { title: "Top peak", kind: "number", cell: ({ job }) => topPeakText(job) ?? UNKNOWN },
  { title: "Attempts", kind: "number", cell: ({ totals }) => numberText(totals.attempts) },
  { title: "Share used", kind: "number", cell: shareCell },
  {
    title: "Unused",
    kind: "number",
    cell: ({ totals }) => memoryTimeText(totals.unused_gib_hours),
  },
];

export function OverviewPage(): JSX.Element {
  const live = useLive("overview", () => client.overview());
  return (
    <Page title="Overview">
      <Loaded live={live}>
        {(overview) => (
          <>
            {overview.paused && <PausedNotice />}
            <Figures {...overview} />
            <WorkersCard workers={overview.workers} />
            <Card
              title="Jobs that waste most"
              aside={<span class="muted">Memory granted above the peak, times run time</span>}
            >
              {overview.wasteful.length === 0 ? (
                <Empty command="snug run -- python train.py">
                  No run has been measured yet. Start one:
                </Empty>
              ) : (
                <Table
                  label="Jobs"
                  columns={[...jobColumns(overview.wasteful, ({ job }) => job), ...COLUMNS]}
                  rows={overview.wasteful}
                  keyOf={({ job }) => jobHref(job)}
                />
              )}
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Figures({ running, waiting, totals, workers }: OverviewView): JSX.Element {
  const { granted_gib_hours: granted, unused_gib_hours: unused, saved_gib_hours: saved } = totals;
  const busy = workers.filter((worker) => worker.running > 0).length;
  const runsLink = (state: string, runs: number): JSX.Element => (
    <a href={href("runs", { state })} aria-label={`${runs} ${state}`}>
      {numberText(runs)}
    </a>
  );
  return (
    <dl class="stats tiles">
      <Stat label="Running" value={runsLink("running", running)}>
        on {busy} of {count(workers.length, "worker")}
      </Stat>
      <Stat label="Waiting" value={runsLink("waiting", waiting)}>
        {waiting === 0 ? "nothing is queued" : "each run's page says why"}
      </Stat>
      <Stat label="Memory saved" value={memoryTimeText(saved)}>
        {saved === null
          ? "counts once a declared or imported job runs with auto"
          : "against declared or imported requests"}
      </Stat>
      <Stat label="Granted memory used" value={percentText(granted - unused, granted)}>
        {totals.attempts === 0 ? "nothing has been measured yet" : attemptsText(totals)}
      </Stat>
    </dl>
  );
}

function shareCell({ totals }: Wasteful): JSX.Element {
  const granted = totals.granted_gib_hours;
  const used = granted - totals.unused_gib_hours;
  return (
    <span class="metered">
      {percentText(used, granted)}
      <Meter whole={granted} parts={[["used", used]]} />
    </span>
  );
}
