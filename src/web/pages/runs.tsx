import type { JSX } from "preact";
import { INSIGHT_LIMITS, type RunPage, type RunSearch } from "../../api/insight.js";
import { safeText } from "../../core/safe-text.js";
import { RUN_STATES } from "../../core/states.js";
import { numberText } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { Field, Form } from "../parts/form.js";
import { Empty, Loaded, Page } from "../parts/layout.js";
import { RunTable } from "../parts/run-table.js";
import { go, href, runHref, type Route } from "../route.js";

type Query = Route["query"];

const PAGE_RUNS = 50;

export function RunsPage({ query }: { query: Query }): JSX.Element {
  const live = useLive<RunPage>(href("runs", query), (signal, preview) =>
    fillPage(searchOf(query), signal, preview),
  );
  return (
    <Page title="Runs">
      <div class="card">
        <Filters query={query} />
        <Loaded live={live}>{(page) => <Results page={page} query={query} />}</Loaded>
      </div>
    </Page>
  );
}

function searchOf({ state, job, project, batch, text, before }: Query): RunSearch {
  return {
    state: RUN_STATES.find((known) => known === state),
    job,
    project,
    text,
    batch: Number(batch) || undefined,
    before: Number(before) || undefined,
  };
}

/** The server looks through a bounded stretch of runs a call, so a rare match takes several. */
async function fillPage(
  search: RunSearch,
  signal: AbortSignal,
  preview: (part: RunPage) => void,
): Promise<RunPage> {
  const page = await client.searchRuns({ ...search, limit: PAGE_RUNS });
  while (page.runs.length < PAGE_RUNS && page.next_before !== null && !signal.aborted) {
    preview({ ...page });
    const more = await client.searchRuns({
      ...search,
      before: page.next_before,
      limit: PAGE_RUNS - page.runs.length,
      scan: INSIGHT_LIMITS.searchedRuns,
    });
    page.runs = [...page.runs, ...more.runs];
    page.next_before = more.next_before;
  }
  return page;
}

function Filters({ query }: { query: Query }): JSX.Element {
  const changed = (changes: Query): string =>
    href("runs", { ...query, before: undefined, ...changes });
  const search = ({ text = "" }: Query): void => {
    const [, kind, number] = /^([#b])(\d{1,15})$/.exec(text.trim()) ?? [];
    if (kind === "#") go(runHref(Number(number)));
    else go(changed(kind === "b" ? { batch: number, text: undefined } : { text: text.trim() }));
  };
  return (
    <>
      <Form label="Find runs" values={{ text: query.text ?? "" }} submit={search}>
        <Field label="Command or job" grows>
          <input
            name="text"
            type="search"
            placeholder="Any part of it, #57 for a run, or b7 for a batch"
            maxLength={INSIGHT_LIMITS.searchLength}
          />
        </Field>
        <button>Search</button>
      </Form>
      <nav class="choices" aria-label="Filters">
        {[undefined, ...RUN_STATES].map((state) => (
          <a href={changed({ state })} aria-current={query.state === state}>
            {state ?? "all"}
          </a>
        ))}
        {query.job && (
          <a class="removable name" href={changed({ job: undefined, project: undefined })}>
            job {safeText(query.job)}
          </a>
        )}
        {query.batch && (
          <a class="removable" href={changed({ batch: undefined })}>
            batch b{safeText(query.batch)}
          </a>
        )}
      </nav>
    </>
  );
}

function Results({ page, query }: { page: RunPage; query: Query }): JSX.Element {
  if (page.runs.length === 0 && Object.keys(query).length === 0) {
    return <Empty command="snug submit -- make test">No runs yet. Submit one:</Empty>;
  }
  const pageAt = (before: number | null): string => href("runs", { ...query, before });
  const searching = page.runs.length < PAGE_RUNS && page.next_before !== null;
  return (
    <>
      {page.runs.length > 0 && <RunTable runs={page.runs} />}
      {searching && <p class="muted">Searched back to run {numberText(page.next_before)}…</p>}
      {!searching && page.runs.length === 0 && <p class="empty">No run matches.</p>}
      <nav class="pager" aria-label="Pages">
        {query.before && <a href={pageAt(null)}>Newest</a>}
        {page.next_before !== null && !searching && (
          <a href={pageAt(page.next_before)} onClick={() => scrollTo(0, 0)}>
            Older
          </a>
        )}
      </nav>
    </>
  );
}
