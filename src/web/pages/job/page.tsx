import type { JSX } from "preact";
import { safeText } from "../../../core/safe-text.js";
import { client } from "../../live/feed.js";
import { useLive } from "../../live/use-live.js";
import { Card, Loaded, Page } from "../../parts/layout.js";
import { RunTable } from "../../parts/run-table.js";
import { href } from "../../route.js";
import { ResourcesCard } from "./resources-card.js";

const LISTED_RUNS = 20;

export function JobPage({ name, project }: { name: string; project: string }): JSX.Element {
  const filter = { job: name, project };
  const live = useLive(href("job", filter), () =>
    Promise.all([
      client.resources({ name, project }),
      client.searchRuns({ ...filter, limit: LISTED_RUNS }),
    ]),
  );
  return (
    <Page title={name || "Job"} lead={project && `A job of ${safeText(project)}`}>
      <Loaded live={live}>
        {([resources, { runs }]) => (
          <>
            <ResourcesCard {...resources} />
            {runs.length > 0 && (
              <Card title="Latest runs" aside={<a href={href("runs", filter)}>All its runs</a>}>
                <RunTable runs={runs} about="job" />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
