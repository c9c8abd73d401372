/** What a job declares, what it was learned to need, and the runs behind that. */
import type { JSX } from "preact";
import type { RaiseView, ResourcesView } from "../../../api/insight.js";
import type { JobView } from "../../../api/views.js";
import { shellQuote } from "../../../core/command-text.js";
import { safeText } from "../../../core/safe-text.js";
import { askedMemoryText } from "../../../core/sizing/guess.js";
import { count, formatBytes, formatMib, MIB } from "../../../core/units.js";
import { Chart, type Plot } from "../../charts/chart.js";
import { bottomAxis, BYTES, colour, CORES, fromZero, leftAxis } from "../../charts/pieces.js";
import { ShapeChart } from "../../charts/shape-chart.js";
import { UseChart } from "../../charts/use-chart.js";
import { attemptsText, memoryTimeText, percentText, sentence, UNKNOWN } from "../../format.js";
import { Card, Empty, Stat } from "../../parts/layout.js";
import { Badge, RunLink } from "../../parts/marks.js";

export function ResourcesCard(resources: ResourcesView): JSX.Element {
  const { job, raise, recent } = resources;
  const { learned } = job;
  const unapplied = whyUnapplied(job);
  const subject = resources.by_input.length > 0 ? "without a known input, memory" : "memory";
  return (
    <Card title="Resources" aside={<Badge state={learnedState(job)} />}>
      <Requests {...resources} />
      <ul class="remarks">
        {learned.memory_mb !== null && <li>{sentence(`${subject} is ${learned.source}`)}</li>}
        {learned.clamped !== "" && <li>Clamped: {learned.clamped}.</li>}
        {unapplied !== null && <li>{unapplied}</li>}
        {raise !== null && <Raise {...raise} />}
        {learned.notes.map((note) => (
          <li class="warn">{sentence(note)}</li>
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

export function learnedState(job: JobView): string {
  const { learn, learned } = job;
  if (learn && learned.memory_mb === null) return "learning";
  if (!learned.applied) return "not applied";
  return getsLearnedMemory(job) ? "applied" : "CPUs applied";
}

function getsLearnedMemory({ learned, memory, memory_guess: guess }: JobView): boolean {
  const isHeldUp = guess !== null && guess.floor && guess.mib > (learned.memory_mb ?? 0);
  return memory.startsWith("auto") && !isHeldUp;
}

function whyUnapplied(job: JobView): string | null {
  const { learn, learned } = job;
  if (!learn) return "Learning is off, so runs do not start with what was learned.";
  if (learned.memory_mb === null || getsLearnedMemory(job)) return null;
  return "Runs get the memory that is declared. With --memory auto they get what was learned.";
}

function Requests({ job, runs_needed: needed, baseline, totals }: ResourcesView): JSX.Element {
  const { memory_mb: memoryMib, cpus, runs } = job.learned;
  const { granted_gib_hours: granted, unused_gib_hours: unused } = totals;
  const cpusText = cpus === null ? "" : `, ${count(cpus, "CPU")}`;
  return (
    <dl class="stats">
      <Stat label="Declared" value={`${askedMemoryText(job)} memory`}>
        {job.cpus} CPUs, {job.sizing} sizing
      </Stat>
      <Stat label="Learned" value={memoryMib === null ? UNKNOWN : formatMib(memoryMib) + cpusText}>
        {needed > 0
          ? `needs ${count(needed, "more successful run")}`
          : `from ${count(runs, "run")}`}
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

function Raise(raise: RaiseView): JSX.Element {
  return (
    <li class="warn">
      Raised to {formatMib(raise.memory_mib)} after run <RunLink id={raise.run} /> ran out of
      memory. The raise ends after {count(raise.successes_left, "more successful run")}
      {raise.ends_with_run && ", or when that run shows what it needs"}.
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
        learned={inBytes(learned.memory_mb)}
        marksKills
      />
      <UseChart
        title="Peak cores by run"
        unit={CORES}
        points={recent}
        peaks={recent.map((point) => point.peak_cpus)}
        grants={recent.map((point) => point.granted_cpus)}
        learned={learned.cpus}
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
