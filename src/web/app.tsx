import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useCell } from "./live/cell.js";
import { connection, maySteer } from "./live/feed.js";
import { BatchPage } from "./pages/batch.js";
import { CapacityPage } from "./pages/capacity.js";
import { FleetPage } from "./pages/fleet.js";
import { JobPage } from "./pages/job/page.js";
import { JobsPage } from "./pages/jobs.js";
import { OverviewPage } from "./pages/overview.js";
import { PlansPage } from "./pages/plans.js";
import { RunPage } from "./pages/run/page.js";
import { RunsPage } from "./pages/runs.js";
import { Empty, Page } from "./parts/layout.js";
import { href, route, type Route } from "./route.js";
import { switchTheme, theme } from "./theme.js";

const SECTIONS = [
  { title: "Overview", page: "", holds: /^$/ },
  { title: "Jobs", page: "jobs", holds: /^jobs?$/ },
  { title: "Runs", page: "runs", holds: /^(runs|batches)/ },
  { title: "Fleet", page: "fleet", holds: /^fleet$/ },
  { title: "Capacity", page: "capacity", holds: /^capacity$/ },
  { title: "Plans", page: "plans", holds: /^plans$/ },
];

export function App(): JSX.Element {
  const current = useCell(route);
  const state = useCell(connection);
  const main = useRef<HTMLElement>(null);
  const shownPage = useRef(current.page);
  // As after a real navigation, the keyboard and a screen reader start again at the new content.
  useEffect(() => {
    if (shownPage.current === current.page) return;
    shownPage.current = current.page;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [current.page]);
  return (
    <>
      <Header page={current.page} skip={() => main.current?.focus()} />
      {state === "away" && (
        <p class="notice warn pinned" role="alert">
          <strong>The server is away, so this may be out of date.</strong> The page reconnects after{" "}
          <code>snug server start</code>, or once your tunnel is back. After{" "}
          <code>snug ui --close</code> it needs a new link.
        </p>
      )}
      <main ref={main} tabIndex={-1}>
        {state === "locked" || state === "closed" ? <LockedPage why={state} /> : pageOf(current)}
      </main>
    </>
  );
}

function Header({ page, skip }: { page: string; skip: () => void }): JSX.Element {
  const state = useCell(connection);
  const live = useCell(maySteer) ? "Live" : "Live, read-only";
  const words = {
    live,
    connecting: "Connecting",
    away: "Away",
    locked: "Locked",
    closed: "Closed",
  };
  const other = useCell(theme) === "dark" ? "light" : "dark";
  return (
    <header class="top">
      <button class="skip" onClick={skip}>
        Skip to content
      </button>
      <a class="brand" href={href("")}>
        <img src="/icon.svg" alt="" width={24} height={24} /> snug
      </a>
      <nav aria-label="Sections">
        {SECTIONS.map(({ title, holds, page: target }) => (
          <a href={href(target)} aria-current={holds.test(page) ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <span class={`connection ${state}`} role="status">
        {words[state]}
      </span>
      <button class="theme" onClick={switchTheme} aria-label={`Use the ${other} theme`} />
    </header>
  );
}

function pageOf({ page, query }: Route): JSX.Element {
  const runId = /^runs\/(\d{1,15})$/.exec(page)?.[1];
  if (runId !== undefined) return <RunPage key={runId} id={Number(runId)} query={query} />;
  const batchId = /^batches\/(\d{1,15})$/.exec(page)?.[1];
  if (batchId !== undefined) return <BatchPage key={batchId} id={Number(batchId)} query={query} />;
  switch (page) {
    case "":
      return <OverviewPage />;
    case "jobs":
      return <JobsPage query={query} />;
    case "job":
      return <JobPage name={query.name ?? ""} project={query.project ?? ""} />;
    case "runs":
      return <RunsPage query={query} />;
    case "fleet":
      return <FleetPage />;
    case "capacity":
      return <CapacityPage query={query} />;
    case "plans":
      return <PlansPage />;
    default:
      return (
        <Page title="No such page">
          <p>
            Go to the <a href={href("")}>overview</a>.
          </p>
        </Page>
      );
  }
}

function LockedPage({ why }: { why: "locked" | "closed" }): JSX.Element {
  return (
    <Page title={why === "closed" ? "This dashboard was closed" : "This dashboard is private"}>
      <div class="card">
        <Empty command="snug ui">
          This browser has no valid link. Open the one that this prints on the server's machine:
        </Empty>
      </div>
    </Page>
  );
}
