/** What a job last asked for, what it was learned to need, and the runs behind that. */
import type { JSX } from "preact";
import type { ResourcesView } from "../../../api/insight.js";
import type { JobView } from "../../../api/views.js";
import { shellQuote } from "../../../core/command-text.js";
import { safeText } from "../../../core/safe-text.js";
import { askedMemoryText } from "../../../core/sizing/guess.js";
import { count, formatBytes, formatMib, MIB } from "../../../core/units.js";
import {
  askedRestText,
  clampedText,
  LAST_ASKED,
  learnedOriginText,
  learnedState,
  learnedText,
  raiseText,
  unappliedText,
} from "../../../wording/job.js";
import { Chart, type Plot } from "../../charts/chart.js";
import { bottomAxis, BYTES, colour, CORES, fromZero, leftAxis } from "../../charts/pieces.js";
import { ShapeChart } from "../../charts/shape-chart.js";
import { UseChart } from "../../charts/use-chart.js";
import { attemptsText, memoryTimeText, percentText, sentence, UNKNOWN } from "../../format.js";
import { Card, Empty, Said, Stat } from "../../parts/layout.js";
import { Badge, RunLink } from "../../parts/marks.js";

export function ResourcesCard(resources: ResourcesView): JSX.Element {
  const { job, recent } = resources;
  const { learned } = job;
  const subject = `${resources.by_input.length > 0 ? "without a known input, " : ""}the learned memory`;
  const how = learned.memory_mb === null ? null : `${subject} is ${learned.source}`;
  const clamped = clampedText(job);
  const remarks = [how, clamped && `clamped: ${clamped}`, unappliedText(job)].filter(
    (text) => text !== null,
  );
  return (
    <Card title="Resources" aside={<Badge state={learnedState(job)} />}>
      <Requests {...resources} />
      <ul class="remarks">
        {remarks.map((remark) => (
          <li>
            <Said text={sentence(remark)} />
          </li>
        ))}
        <Raise job={job} />
        {learned.notes.map((note) => (
          <li class="warn">
            <Said text={sentence(note)} />
          </li>
        ))}
      </ul>
      {recent.length === 0 ? (
        <Empty command={`snug run --job ${safeText(shellQuote(job.job))} -- COMMAND`}>
          No attempt of this job has ended yet. Each one is plotted here:
        </Empty>
      ) : (
        <Charts {...resources} />
      )}
    </Card>
  );
}

function Requests({ job, baseline, totals }: ResourcesView): JSX.Element {
  const { granted_gib_hours: granted, unused_gib_hours: unused } = totals;
  return (
    <dl class="stats">
      <Stat label={LAST_ASKED} value={`${askedMemoryText(job)} memory`}>
        {askedRestText(job)}
      </Stat>
      <Stat label="Learned" value={learnedText(job) ?? UNKNOWN}>
        {learnedOriginText(job)}
      </Stat>
      <Stat label="Granted memory used" value={percentText(granted - unused, granted)}>
        {attemptsText(totals)}
      </Stat>
      {totals.saved_gib_hours !== null && baseline !== null && (
        <Stat label="Saved" value={memoryTimeText(totals.saved_gib_hours)}>
          against the {formatMib(baseline.memory_mib)} last {baseline.source}
        </Stat>
      )}
    </dl>
  );
}

function Raise({ job }: { job: JobView }): JSX.Element | null {
  const [text, run] = [raiseText(job), job.learned.raise?.run];
  if (text === null || run === undefined) return null;
  return (
    <li class="warn">
      Run <RunLink id={run} />
      <Said text={text.slice(`run ${run}`.length)} />.
    </li>
  );
}

function Charts({ job: { learned }, recent, by_input }: ResourcesView): JSX.Element {
  const { need_memory_mib: needMib, shape_memory_mib: shapeMib } = learned;
  const inBytes = (mib: number | null): number | null => (mib === null ? null : mib * MIB);
  return (
    <div class="charts">
      <UseChart
        title="Peak memory by run"
        unit={BYTES}
        points={recent}
        peaks={recent.map((point) => point.peak_memory_bytes)}
        grants={recent.map((point) => inBytes(point.granted_memory_mib))}
        learned={inBytes(learned.unclamped_memory_mb)}
        marksKills
      />
      <UseChart
        title="Peak cores by run"
        unit={CORES}
        points={recent}
        peaks={recent.map((point) => point.peak_cpus)}
        grants={recent.map((point) => point.cpu_share)}
        learned={learned.unclamped_cpus}
      />
      {by_input.length > 0 && <InputChart points={by_input} />}
      {shapeMib !== null && needMib !== null && (
        <ShapeChart shapeMib={shapeMib} needMib={needMib} />
      )}
    </div>
  );
}

function InputChart({ points }: { points: ResourcesView["by_input"] }): JSX.Element {
  const inputs = points.map((point) => point.input_bytes);
  const peaks = points.map((point) => point.peak_memory_bytes);
  const describe = (index: number): string =>
    `${formatBytes(peaks[index] ?? 0)} for an input of ${formatBytes(inputs[index] ?? 0)}`;
  const span = `from ${describe(0)} to ${describe(points.length - 1)}`;
  return (
    <Chart
      title="Peak memory against input size"
      summary={`Peak memory of ${count(points.length, "run")}, ${span}`}
      legend={[["used", "a successful run"]]}
      data={[inputs, peaks]}
      plot={plot}
      describe={describe}
    />
  );
}

function plot(): Plot {
  const dots = { show: true, size: 8, width: 0, fill: colour("used") };
  return {
    series: [{}, { paths: () => null, points: dots }],
    axes: [bottomAxis(BYTES), leftAxis(BYTES)],
    scales: { x: fromZero(1), y: fromZero(1) },
  };
}
