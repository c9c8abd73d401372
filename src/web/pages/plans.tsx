import type { JSX } from "preact";
import type { InodeBudgetView, PhaseView, PlanView } from "../../api/plans.js";
import type { Decision } from "../../core/plans/placement.js";
import { safeText } from "../../core/safe-text.js";
import { count } from "../../core/units.js";
import { phaseStateText, PLAN_UNFINISHED, stepsText } from "../../wording/plan.js";
import { numberText, sentence, timeText, UNKNOWN } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { Card, Empty, Loaded, Page, Problem } from "../parts/layout.js";
import { Badge, Legend, Meter, RunLink } from "../parts/marks.js";
import { Table, type Column } from "../parts/table.js";
import { NoticeIfPaused } from "../parts/workers-card.js";

const DECISIONS: Record<Decision, string> = {
  fits_observed_shared_budget: "it fits the shared budget",
  shared_budget_exhausted_queue_eligible: "the shared budget is spent, and a node can take it",
  awaiting_shared_admission: "it waits for inodes there",
};

const COLUMNS: Column<PhaseView>[] = [
  { title: "Stage", cell: (phase) => phase.stage },
  { title: "Phase", cell: (phase) => phase.name },
  { title: "State", cell: (phase) => <Badge state={phaseStateText(phase)} /> },
  { title: "Run", cell: ({ run }) => (run ? <RunLink id={run.id} /> : UNKNOWN) },
  { title: "Steps done", cell: stepsCell },
  { title: "At step", cell: ({ step }) => <span class="name">{safeText(step ?? UNKNOWN)}</span> },
  { title: "Placement", kind: "long", cell: placementText },
  { title: "Inodes", kind: "number", cell: (phase) => numberText(phase.inode_footprint) },
];

export function PlansPage(): JSX.Element {
  const live = useLive("plans", () => client.plans());
  return (
    <Page title="Plans" lead="Builds cut into phases, each admitted against an inode budget.">
      <NoticeIfPaused />
      <Loaded live={live}>
        {(plans) =>
          plans.length === 0 ? (
            <div class="card">
              <Empty command="snug plan run PLAN_FOLDER">
                No plan has run here. Make one with snug shard, and start it:
              </Empty>
            </div>
          ) : (
            plans.map((plan) => <PlanCard key={plan.path} {...plan} />)
          )
        }
      </Loaded>
    </Page>
  );
}

function PlanCard(plan: PlanView): JSX.Element {
  const { path, problem, budget, phases, max_concurrent_shards: atOnce } = plan;
  const folder = path.split("/").slice(-3, -1).join("/");
  const submitted = <span class="muted">Submitted {timeText(plan.submitted_at)}</span>;
  return (
    <Card title={folder || path} aside={submitted}>
      <p class="muted">
        {safeText(path)}
        {atOnce !== null && `; at most ${count(atOnce, "shard")} at once`}
      </p>
      {problem !== null && <Problem message={problem} />}
      {plan.resume_command !== null && (
        <p class="notice warn">
          {sentence(PLAN_UNFINISHED).replace(/\.$/, ":")}
          <code class="command">{safeText(plan.resume_command)}</code>
        </p>
      )}
      {budget !== null && <Budget {...budget} />}
      {phases.length > 0 && <Table label="Phases" columns={COLUMNS} rows={phases} />}
    </Card>
  );
}

function stepsCell(phase: PhaseView): JSX.Element {
  return (
    <span class="metered">
      <Meter whole={phase.steps} parts={[["used", phase.finished_steps ?? 0]]} />
      {stepsText(phase)}
    </span>
  );
}

function Budget(budget: InodeBudgetView): JSX.Element {
  const { planned_inodes: planned, reserved_inodes: reserved, margin_inodes: margin } = budget;
  return (
    <figure class="chart">
      <figcaption>
        <h3>A budget of {numberText(budget.available_inodes)} inodes</h3>
        <Legend
          items={[
            ["used", `${numberText(planned)} for this plan`],
            ["granted", `${numberText(margin)} margin`],
            ["outside", `${numberText(reserved)} reserved by others`],
          ]}
        />
      </figcaption>
      <Meter
        whole={budget.available_inodes}
        parts={[
          ["used", planned],
          ["granted", margin],
          ["outside", reserved],
        ]}
      />
    </figure>
  );
}

function placementText({ placement, decision }: PhaseView): string {
  if (placement === null) return "anywhere: the plan has no storage policy";
  return decision === null ? placement : `${placement}: ${DECISIONS[decision]}`;
}
