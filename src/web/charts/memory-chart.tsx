import type { JSX } from "preact";
import type uPlot from "uplot";
import type { MemoryTraceView } from "../../api/insight.js";
import type { AttemptPausesView, AttemptView } from "../../api/views.js";
import { pastCause, pausesText, presentCause } from "../../core/pause-text.js";
import { formatBytes, formatDuration, MIB } from "../../core/units.js";
import { bytesText } from "../format.js";
import type { Ink } from "../parts/marks.js";
import { Chart, type Plot } from "./chart.js";
import {
  bottomAxis,
  BYTES,
  colour,
  drawBand,
  drawLevel,
  fromZero,
  leftAxis,
  type Unit,
} from "./pieces.js";

const SECONDS = [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800];
const HOURS = [1, 2, 6, 12, 24, 48, 168, 720, 8760];
const MILLISECONDS: Unit = {
  text: (ms) => (ms === 0 ? "0" : formatDuration(ms)),
  steps: [...SECONDS, ...HOURS.map((hours) => hours * 3600)].map((seconds) => seconds * 1000),
};

type Pause = AttemptPausesView["latest"][number];

export function MemoryChart(props: { trace: MemoryTraceView; attempt: AttemptView }): JSX.Element {
  const { step_ms: stepMs, memory_mib: readings } = props.trace;
  const { granted_memory_mib: grantedMib, pauses } = props.attempt;
  const grantedBytes = grantedMib * MIB;
  const timesMs = readings.map((_, step) => (step + 0.5) * stepMs);
  const bytes = readings.map((mib) => (mib === null ? null : mib * MIB));
  const most = formatBytes(Math.max(...bytes.map((amount) => amount ?? 0)));
  const granted = `${formatBytes(grantedBytes)} granted`;
  const legend: [Ink, string][] = [
    ["used", "used"],
    ["learned", granted],
  ];
  if (pauses) legend.push(["paused", "paused"]);
  return (
    <Chart
      title="Memory over time"
      summary={`Memory over time: at most ${most}, with ${granted}${pauses ? `; ${pausesText(pauses)}` : ""}`}
      legend={legend}
      data={[timesMs, bytes]}
      plot={() => plot(grantedBytes, pauses?.latest ?? [])}
      describe={(step) => describe(bytes[step] ?? null, timesMs[step] ?? 0, stepMs, pauses)}
    />
  );
}

function describe(
  bytes: number | null,
  atMs: number,
  stepMs: number,
  pauses: AttemptPausesView | null,
): string {
  const used = `${bytesText(bytes)} at ${formatDuration(atMs)}`;
  const pause = pauses?.latest.findLast(
    (one) => one.since_start_ms < atMs + stepMs / 2 && endOf(one) > atMs - stepMs / 2,
  );
  if (!pauses || !pause) return used;
  const isNow = pauses.is_paused && pause === pauses.latest.at(-1);
  const cause = isNow ? presentCause(pause) : pastCause([pause]);
  return `${used}; paused for ${formatDuration(pause.duration_ms)}, ${cause}`;
}

function plot(grantedBytes: number, pauses: Pause[]): Plot {
  const line = { stroke: colour("used"), fill: `${colour("used")}30`, width: 2 };
  const drawMarks = (chart: uPlot): void => {
    for (const pause of pauses) drawBand(chart, "paused", pause.since_start_ms, endOf(pause));
    drawLevel(chart, grantedBytes);
  };
  return {
    series: [{}, { ...line, spanGaps: true, points: { show: false } }],
    axes: [bottomAxis(MILLISECONDS), leftAxis(BYTES)],
    scales: {
      x: { time: false, range: (_, __, lastMs) => [0, Math.max(lastMs, ...pauses.map(endOf))] },
      y: fromZero(grantedBytes),
    },
    hooks: { draw: [drawMarks] },
  };
}

function endOf(pause: Pause): number {
  return pause.since_start_ms + pause.duration_ms;
}
