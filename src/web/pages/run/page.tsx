import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RunDetail } from "../../../api/insight.js";
import type { RunView } from "../../../api/views.js";
import { safeText } from "../../../core/safe-text.js";
import { askedMemoryText } from "../../../core/sizing/guess.js";
import { typedCommand } from "../../../core/tool-commands.js";
import { count } from "../../../core/units.js";
import { MemoryChart } from "../../charts/memory-chart.js";
import { bytesText, sentence, timeText } from "../../format.js";
import { useCell } from "../../live/cell.js";
import { client, connection, maySteer, refresh } from "../../live/feed.js";
import { useLive } from "../../live/use-live.js";
import { Card, Facts, Loaded, Page, Problem } from "../../parts/layout.js";
import { Badge, JobLink, Labels, RunLink, toneOf } from "../../parts/marks.js";
import { href, type Route } from "../../route.js";
import { LogCard } from "./log-card.js";
import { ReceiptCard } from "./receipt-card.js";
import { Timeline } from "./timeline.js";

const LISTED_DEPENDENCIES = 50;

export function RunPage({ id, query }: { id: number } & Pick<Route, "query">): JSX.Element {
  const live = useLive(`run ${id}`, () => client.runDetail(id));
  const run = live.data?.run;
  return (
    <Page title={`Run ${id}`} lead={run && <JobLink of={run} />} aside={run && <Steer run={run} />}>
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
      <p class={`notice verdict ${toneOf(run.state)}`}>
        <Badge state={why.state} />
        <span>{safeText(why.text.replace(/^\w+: /, ""))}</span>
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
            runId={run.id}
            attempt={chosen}
            ended={attempt.outcome !== null}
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
  const learned = run.request_runs ? ` from ${count(run.request_runs, "run")}` : "";
  const after = run.after.slice(0, LISTED_DEPENDENCIES).map((id) => <RunLink id={id} />);
  return {
    Command: <code class="bare">{safeText(typedCommand(run.command))}</code>,
    Directory: run.cwd,
    Stdout: run.stdout_file,
    Stderr: run.stderr_file,
    Creates: run.creates.length > 0 && run.creates.join(", "),
    "Asks for": `${askedMemoryText(run)} memory, ${run.cpus} CPUs${run.gpus > 0 ? `, ${run.gpus} GPUs` : ""}`,
    Request:
      sizing === null ? run.request_source && run.request_source + learned : sentence(sizing),
    Input: run.input_bytes !== null && bytesText(run.input_bytes),
    Requires: <Labels labels={run.labels} />,
    Priority: run.priority !== 0 && run.priority,
    Batch: run.batch && <a href={href("runs", { batch: run.batch.slice(1) })}>{run.batch}</a>,
    After: after.length > 0 && <span class="chips">{after}</span>,
    Parent: run.parent !== null && <RunLink id={run.parent} />,
    Submitted: timeText(run.submitted_at),
    Ended: run.ended_at && timeText(run.ended_at),
    "Exit status": run.exit_code,
  };
}

/** Cancelling throws work away, so it asks first. A retry does not. */
function Steer({ run }: { run: RunView }): JSX.Element | null {
  const [problem, setProblem] = useState<string | null>(null);
  const allowed = useCell(maySteer);
  const away = useCell(connection) !== "live";
  if (!allowed || run.state === "succeeded") return null;

  const open = run.state === "waiting" || run.state === "running";
  const steer = async (): Promise<void> => {
    if (open && !confirm(`Cancel run ${run.id}?`)) return;
    const selection = { runs: [run.id] };
    try {
      const { skipped } = await (open ? client.cancel(selection) : client.retry(selection));
      setProblem(skipped[0]?.why ?? null);
    } catch (error) {
      setProblem((error as Error).message);
    }
    refresh();
  };
  return (
    <div class="steer">
      {problem !== null && <Problem message={problem} />}
      <button class={open ? "danger" : "primary"} disabled={away} onClick={() => void steer()}>
        {open ? "Cancel" : "Retry"}
      </button>
    </div>
  );
}
