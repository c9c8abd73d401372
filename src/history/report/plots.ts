import { bin, range, sum, ticks } from "d3-array";
import { html } from "hono/html";
import { clamp } from "../../core/clamp.js";
import { MIB } from "../../core/units.js";
import type { JobAdvice } from "../advice/advise-job.js";
import { hoursText, sizeText } from "../advice/figures.js";

/** Markup in which everything that was filled in has been escaped. */
export type Markup = ReturnType<typeof html>;

const PLOT = { width: 320, height: 104, side: 14, top: 6, base: 84 };
const BINS = 48;

/** The parts of a job's bar in GiB-hours. Up to `added`, they are what it requested. */
function barParts(job: JobAdvice): Record<"used" | "spare" | "saved" | "added", number> {
  const wasted = job.wastedGibHours ?? 0;
  const saving = job.savedGibHours ?? 0;
  const saved = clamp(saving, 0, wasted);
  const used = (job.requestedGibHours ?? job.usedGibHours ?? 0) - wasted;
  return { used, spare: wasted - saved, saved, added: Math.max(-saving, 0) };
}

export function barHours(job: JobAdvice): number {
  return sum(Object.values(barParts(job)));
}

export function hoursBar(job: JobAdvice, longestHours: number): Markup {
  const percent = (hours: number): string => `${((100 * hours) / longestHours).toFixed(2)}%`;
  const parts = Object.entries(barParts(job)).filter(([, hours]) => hours > 0);
  const rectangles = parts.map(([kind, hours], at) => {
    const from = sum(parts.slice(0, at), ([, earlier]) => earlier);
    return html`<rect
      class="${kind}"
      x="${percent(from)}"
      width="${percent(hours)}"
      height="16"
    />`;
  });
  const label = parts.map(([kind, hours]) => `${hoursText(hours)} GiB-h ${kind}`).join(", ");
  return html`<svg height="16" role="img" aria-label="${label}">${rectangles}</svg>`;
}

/** A histogram of a job's peaks, with lines at the request and at the advice. */
export function peaksPlot(job: JobAdvice): Markup {
  const { width, height, side, top, base } = PLOT;
  const advisedBytes = job.memoryMib * MIB;
  const endBytes = 1.03 * Math.max(advisedBytes, job.requestedBytes ?? 0, job.maxPeakBytes ?? 0);
  const x = (bytes: number): number => round(side + ((width - 2 * side) * bytes) / endBytes);
  const edges = range(1, BINS).map((index) => (index * endBytes) / BINS);
  const bins = bin().domain([0, endBytes]).thresholds(edges)(job.peaksBytes);
  const tallest = Math.max(...bins.map((runs) => runs.length));
  const columns = bins
    .filter((runs) => runs.length > 0)
    .map(({ length, x0 = 0, x1 = 0 }) => {
      // A lone outlier decides the advice, so it must show beside thousands of other runs.
      const tall = round(Math.max(3, ((base - top) * length) / tallest));
      const wide = round(x(x1) - x(x0) - 0.6);
      return html`<rect
        class="used"
        x="${x(x0)}"
        y="${round(base - tall)}"
        width="${wide}"
        height="${tall}"
      />`;
    });
  const [unitBytes, unit] = endBytes < 2048 * MIB ? [MIB, "MB"] : [1024 * MIB, "GB"];
  const labels = ticks(0, endBytes / unitBytes, 4).map((tick) => {
    const text = tick === 0 ? "0" : `${tick} ${unit}`;
    return html`<text x="${x(tick * unitBytes)}" y="${height - 4}" text-anchor="middle"
      >${text}</text
    >`;
  });
  const marker = (kind: string, bytes: number): Markup =>
    html`<line class="${kind}" x1="${x(bytes)}" x2="${x(bytes)}" y1="0" y2="${base}" />`;
  const label = `Peaks up to ${sizeText(job.maxPeakBytes)}; ${sizeText(advisedBytes)} advised`;
  return html`<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${label}">
    <line x1="${side}" x2="${width - side}" y1="${base + 1}" y2="${base + 1}" />
    ${columns} ${labels} ${marker("advised", advisedBytes)}
    ${job.requestedBytes === null ? "" : marker("requested", job.requestedBytes)}
  </svg>`;
}

function round(pixels: number): number {
  return Math.round(pixels * 10) / 10;
}
