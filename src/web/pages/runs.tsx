import type { JSX } from "preact";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { BatchTable } from "../parts/batches.js";
import { Card, Page } from "../parts/layout.js";
import { RunList } from "../parts/run-list.js";
import { NoticeIfPaused } from "../parts/workers-card.js";
import type { Route } from "../route.js";

const LISTED_BATCHES = 20;

export function RunsPage({ query }: Pick<Route, "query">): JSX.Element {
  const { data } = useLive("batches", () =>
    client.callRepeatably("GET /v1/batches", { limit: LISTED_BATCHES + 1 }),
  );
  const batches = data ?? [];
  const more = batches.length > LISTED_BATCHES && `The oldest ${LISTED_BATCHES}`;
  return (
    <Page title="Runs">
      <NoticeIfPaused />
      {batches.length > 0 && (
        <Card title="Open batches" aside={more && <span class="muted">{more}</span>}>
          <BatchTable batches={batches.slice(0, LISTED_BATCHES)} />
        </Card>
      )}
      <div class="card">
        <RunList page="runs" query={query} />
      </div>
    </Page>
  );
}
