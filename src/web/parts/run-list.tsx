/** The runs that an address asks for: their filters, their count, and a page of them. */
import type { JSX } from "preact";
import { INSIGHT_LIMITS } from "../../api/insight.js";
import { safeText } from "../../core/safe-text.js";
import { RUN_STATES } from "../../core/states.js";
import { tallyText } from "../../wording/batch.js";
import { numberText } from "../format.js";
import { client } from "../live/feed.js";
import { findRuns, type Found } from "../live/find-runs.js";
import { useLive } from "../live/use-live.js";
import { batchHref, go, href, runHref, type Route } from "../route.js";
import { Field, Form } from "./form.js";
import { Empty, Loaded } from "./layout.js";
import { Name } from "./marks.js";
import { RunTable } from "./run-table.js";
import { Steer, type Action } from "./steer.js";

type Query = Route["query"];

/** `batch` is for a page that is about one. */
export function RunList(props: Route & { batch?: number }): JSX.Element {
  const { page, query } = props;
  const filter = {
    state: RUN_STATES.find((known) => known === query.state),
    job: query.job,
    project: query.project,
    text: query.text,
    batch: props.batch ?? (Number(query.batch) || undefined),
  };
  const isFiltered = Object.values(filter).some((given) => given !== undefined);
  const live = useLive<Found>(href(page, query), (signal, preview) =>
    findRuns(filter, Number(query.before) || undefined, signal, preview),
  );
  const retry = (): ReturnType<Action["call"]> => client.call("POST /v1/search/retry", filter);
  return (
    <>
      <Filters page={page} query={query} />
      <Loaded live={live}>
        {(found) =>
          found.runs.length === 0 && !isFiltered && !query.before ? (
            <Empty command="snug submit -- make test">No runs yet. Submit one:</Empty>
          ) : (
            <>
              <Summary key={href(page, query)} found={found} retry={retry} />
              <Results page={page} query={query} found={found} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function Filters({ page, query }: Route): JSX.Element {
  const changed = (changes: Query): string =>
    href(page, { ...query, before: undefined, ...changes });
  const search = ({ text = "" }: Query): void => {
    const [name = "", kind, number] = /^([#b])(\d{1,15})$/.exec(text.trim()) ?? [];
    if (kind === "#") go(runHref(Number(number)));
    else go(kind === "b" ? batchHref(name) : changed({ text: text.trim() }));
  };
  return (
    <>
      <Form label="Find runs" values={{ text: query.text ?? "" }} submit={search}>
        <Field label="Command, job or id" grows>
          <input
            name="text"
            type="search"
            placeholder="Any part, #57 or b7"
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
          <a class="removable" href={changed({ job: undefined, project: undefined })}>
            job <Name text={query.job} />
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

function Summary({ found, retry }: { found: Found; retry: Action["call"] }): JSX.Element {
  const { total, counts, isExact } = found;
  const runs = `${numberText(total)} ${total === 1 ? "run" : "runs"}`;
  const tally = tallyText({ failed: counts.failed, cancelled: counts.cancelled });
  const which = isExact ? tally : `at least ${tally}`;
  const action = {
    label: `Retry ${which}`,
    done: "retried",
    question: `Retry all that this list has on any page and that did not succeed (${which})?`,
    call: retry,
  };
  return (
    <div class="card-head">
      <p class="muted">{total > 0 && (isExact ? runs : `At least ${runs}`)}</p>
      <Steer actions={tally === "" ? [] : [action]} />
    </div>
  );
}

function Results({ page, query, found }: Route & { found: Found }): JSX.Element {
  const { runs, nextBefore, isSearching } = found;
  const pageAt = (before: number | null): string => href(page, { ...query, before });
  return (
    <>
      {runs.length > 0 && <RunTable runs={runs} about={page === "runs" ? undefined : "batch"} />}
      {isSearching && <p class="muted">Searched back to run {numberText(nextBefore)}…</p>}
      {!isSearching && runs.length === 0 && <p class="empty">No run matches.</p>}
      <nav class="pager" aria-label="Pages">
        {query.before && <a href={pageAt(null)}>Newest</a>}
        {nextBefore !== null && !isSearching && (
          <a href={pageAt(nextBefore)} onClick={() => scrollTo(0, 0)}>
            Older
          </a>
        )}
      </nav>
    </>
  );
}
