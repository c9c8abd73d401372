import type { JSX } from "preact";
import { INSIGHT_LIMITS } from "../../api/insight.js";
import type { JobView } from "../../api/views.js";
import { askedMemoryText } from "../../core/sizing/guess.js";
import {
  LAST_ASKED,
  learnedMemoryText,
  learnedState,
  learnedTimeText,
  topPeakText,
} from "../../wording/job.js";
import { numberText, UNKNOWN } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { Field, Form } from "../parts/form.js";
import { jobColumns } from "../parts/job-columns.js";
import { Empty, Loaded, Page } from "../parts/layout.js";
import { Badge, Sparkline } from "../parts/marks.js";
import { Table, type Column } from "../parts/table.js";
import { go, href, jobHref, type Route } from "../route.js";

const COLUMNS: Column<JobView>[] = [
  { title: "Recent peaks", cell: (job) => <Sparkline values={job.recent_peak_memory_bytes} /> },
  { title: "Top peak", kind: "number", cell: (job) => topPeakText(job) ?? UNKNOWN },
  { title: "Learned", kind: "number", cell: (job) => learnedMemoryText(job) ?? UNKNOWN },
  { title: "CPUs", kind: "number", cell: ({ learned }) => numberText(learned.unclamped_cpus) },
  { title: "Time", kind: "number", cell: (job) => learnedTimeText(job) ?? UNKNOWN },
  { title: LAST_ASKED, kind: "number", cell: askedMemoryText },
  { title: "Status", cell: (job) => <Badge state={learnedState(job)} /> },
];

export function JobsPage({ query }: Pick<Route, "query">): JSX.Element {
  const live = useLive("jobs", () => client.jobs());
  return (
    <Page title="Jobs" lead="What each kind of work has used, and what snug learned from it.">
      <div class="card">
        <Loaded live={live}>
          {(jobs) =>
            jobs.length === 0 ? (
              <Empty command="snug run -- python train.py">
                No jobs yet. snug learns from each run:
              </Empty>
            ) : (
              <JobList jobs={jobs} text={query.text ?? ""} />
            )
          }
        </Loaded>
      </div>
    </Page>
  );
}

function JobList({ jobs, text }: { jobs: JobView[]; text: string }): JSX.Element {
  const found = jobs.filter(({ job }) => job.toLowerCase().includes(text.toLowerCase()));
  const columns = [...jobColumns(jobs, (job) => job), ...COLUMNS];
  return (
    <>
      <Form label="Find jobs" values={{ text }} submit={(values) => go(href("jobs", values))}>
        <Field label="Name" grows>
          <input name="text" type="search" maxLength={INSIGHT_LIMITS.searchLength} />
        </Field>
        <button>Search</button>
      </Form>
      {found.length === 0 ? (
        <p class="empty">No job has such a name.</p>
      ) : (
        <Table label="Jobs" columns={columns} rows={found} keyOf={jobHref} />
      )}
    </>
  );
}
