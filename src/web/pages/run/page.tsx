import type { JSX } from "preact";
import type { RunDetail } from "../../../api/insight.js";
import type { RunView } from "../../../api/views.js";
import { safeText } from "../../../core/safe-text.js";
import { fellShort } from "../../../core/states.js";
import * as words from "../../../wording/run.js";
import { MemoryChart } from "../../charts/memory-chart.js";
import { bytesText, timeText } from "../../format.js";
import { client } from "../../live/feed.js";
import { useLive } from "../../live/use-live.js";
import { BatchLink } from "../../parts/batches.js";
import { Card, Facts, Loaded, Page } from "../../parts/layout.js";
import { Badge, JobLink, Labels, RunLink, toneOf } from "../../parts/marks.js";
import { actionsOn, Steer } from "../../parts/steer.js";
import { WhyText } from "../../parts/why.js";
import type { Route } from "../../route.js";
import { LogCard } from "./log-card.js";
import { ReceiptCard } from "./receipt-card.js";
import { Timeline } from "./timeline.js";

const LISTED_DEPENDENCIES = 50;

export function RunPage({ id, query }: { id: number } & Pick<Route, "query">): JSX.Element {
  const live = useLive(`run ${id}`, () => client.runDetail(id));
  const run = live.data?.run;
  return (
    <Page
      title={`Run ${id}`}
      lead={run && <JobLink of={run} />}
      aside={run && <Controls run={run} />}
    >
      <Loaded live={live}>{(detail) => <Body detail={detail} query={query} />}</Loaded>
    </Page>
  );
}

function Body({ detail, query }: { detail: RunDetail } & Pick<Route, "query">): JSX.Element {
  const { run, why, attempts, receipt } = detail;
  const chosen = attempts.find(({ number }) => number === Number(query.attempt)) ?? attempts.at(-1);
  const attempt = run.attempts.find(({ number }) => number === chosen?.number);
  // The stdout of a phase is its receipt, which has a card of its own.
  const logQuery = receipt === null ? query : { stream: "stderr", ...query };
  return (
    <>
      <p class={`notice verdict ${toneOf(words.shownState(run))}`}>
        <Badge state={words.shownState(run)} />
        <WhyText why={why} />
      </p>
      {chosen && attempt && (
        <>
          <Card title="Attempts">
            <Timeline run={run} listed={attempts.length} chosen={chosen.number} />
            {chosen.memory === null ? (
              <p class="muted">Memory is charted for attempts that run for over a second.</p>
            ) : (
              <MemoryChart trace={chosen.memory} attempt={attempt} />
            )}
          </Card>
          <LogCard
            key={attempt.number}
            run={run}
            attempt={attempt}
            detail={chosen}
            query={logQuery}
          />
        </>
      )}
      {receipt && <ReceiptCard {...receipt} />}
      <Card title="Submission">
        <Facts facts={factsOf(run, run.state === "waiting" ? why.sizing : null)} />
      </Card>
    </>
  );
}

function factsOf(run: RunView, sizing: string | null): Parameters<typeof Facts>[0]["facts"] {
  const after = run.after.slice(0, LISTED_DEPENDENCIES).map((id) => <RunLink id={id} />);
  const onEnd = words.onEndText(run);
  return {
    Command: <code class="bare">{safeText(words.commandOf(run))}</code>,
    Project: run.project,
    Folder: run.cwd,
    Stdout: run.stdout_file,
    Stderr: run.stderr_file,
    Creates: run.creates.length > 0 && run.creates.join(", "),
    Request: words.askedText(run),
    Sizing: sizing ?? words.requestSourceText(run),
    Input: run.input_bytes !== null && bytesText(run.input_bytes),
    Files: words.foundFilesText(run),
    Labels: <Labels labels={run.labels} />,
    Priority: run.priority !== 0 && run.priority,
    Batch: run.batch && <BatchLink batch={run.batch} />,
    After: after.length > 0 && <span class="chips">{after}</span>,
    Parent: run.parent !== null && <RunLink id={run.parent} />,
    "On end": onEnd !== null && <code class="bare">{safeText(onEnd)}</code>,
    Submitted: timeText(run.submitted_at),
    Ended: run.ended_at && timeText(run.ended_at),
    Pid: run.attempts.at(-1)?.pid,
    "Exit status": words.exitStatusText(run),
  };
}

function Controls({ run }: { run: RunView }): JSX.Element {
  const of = { runs: [run.id] };
  const { pause, resume, cancel, retry } = actionsOn(of, `run ${run.id}`);
  const ofOpen = [run.paused_by_hand ? resume : pause, cancel];
  return (
    <Steer
      actions={run.ended_at === null ? ofOpen : fellShort(run.state) ? [retry] : []}
      priority={run.state === "waiting" && { of, value: run.priority }}
      state={`${words.shownState(run)} ${run.attempts.length}`}
    />
  );
}
