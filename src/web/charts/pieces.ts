/** The axes, series and marks that the charts share. */
import uPlot from "uplot";
import { formatBytes } from "../../core/units.js";
import type { Ink } from "../parts/marks.js";

/** How the values along an axis are written, and the steps that its ticks may take. */
export interface Unit {
  text(value: number): string;
  steps: number[];
}

const POWERS_OF_TWO = Array.from({ length: 54 }, (_, power) => 2 ** power);
export const BYTES: Unit = { text: formatBytes, steps: POWERS_OF_TWO };
export const CORES: Unit = {
  text: (cores) => String(Number(cores.toFixed(2))),
  steps: [0.25, 0.5, ...POWERS_OF_TWO],
};

const HEADROOM = 1.08;
const WIDEST_BAR_PX = 44;

export function colour(name: Ink | "muted" | "line"): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function bottomAxis(unit: Unit, spacePx = 80): uPlot.Axis {
  return { ...axisOf(unit), size: 26, space: spacePx, grid: { show: false } };
}

export function leftAxis(unit: Unit): uPlot.Axis {
  return { ...axisOf(unit), size: 62, space: 34, grid: { stroke: colour("line"), width: 1 } };
}

/** From zero, so that heights can be compared, and up to at least `least`. */
export function fromZero(least: number): uPlot.Scale {
  return { time: false, range: (_, __, most) => [0, Math.max(most ?? 0, least) * HEADROOM] };
}

/** `share` is how much of its slot a bar fills. */
export function bars(ink: Ink, share: number): uPlot.Series {
  const paths = uPlot.paths.bars?.({ size: [share, WIDEST_BAR_PX * share], radius: [0.12, 0] });
  return { fill: colour(ink), width: 0, points: { show: false }, paths };
}

/** A dashed line across the whole chart. */
export function drawLevel(chart: uPlot, value: number): void {
  const { ctx, bbox } = chart;
  const y = chart.valToPos(value, "y", true);
  ctx.save();
  ctx.strokeStyle = colour("learned");
  ctx.lineWidth = 1.5 * uPlot.pxRatio;
  ctx.setLineDash([5 * uPlot.pxRatio, 4 * uPlot.pxRatio]);
  ctx.beginPath();
  ctx.moveTo(bbox.left, y);
  ctx.lineTo(bbox.left + bbox.width, y);
  ctx.stroke();
  ctx.restore();
}

/** A tinted stretch of the x axis, with a solid edge on top so that a short one shows too. */
export function drawBand(chart: uPlot, ink: Ink, from: number, to: number): void {
  const { ctx, bbox } = chart;
  const left = chart.valToPos(from, "x", true);
  const width = Math.max(2 * uPlot.pxRatio, chart.valToPos(to, "x", true) - left);
  ctx.save();
  ctx.fillStyle = colour(ink);
  ctx.fillRect(left, bbox.top - 4 * uPlot.pxRatio, width, 4 * uPlot.pxRatio);
  ctx.fillStyle = `${colour(ink)}38`;
  ctx.fillRect(left, bbox.top, width, bbox.height);
  ctx.restore();
}

/** A cross above a point, so that a kill does not show by its colour alone. */
export function drawCross(chart: uPlot, x: number, y: number): void {
  const { ctx } = chart;
  const arm = 4 * uPlot.pxRatio;
  ctx.save();
  ctx.translate(chart.valToPos(x, "x", true), chart.valToPos(y, "y", true) - 2.5 * arm);
  ctx.strokeStyle = colour("killed");
  ctx.lineWidth = 2 * uPlot.pxRatio;
  ctx.setLineDash([]);
  ctx.beginPath();
  for (const slope of [1, -1]) {
    ctx.moveTo(-arm, -arm * slope);
    ctx.lineTo(arm, arm * slope);
  }
  ctx.stroke();
  ctx.restore();
}

function axisOf(unit: Unit): uPlot.Axis {
  return {
    stroke: colour("muted"),
    font: `12px ${getComputedStyle(document.body).fontFamily}`,
    ticks: { show: false },
    incrs: unit.steps,
    values: (_, ticks) => ticks.map((tick) => unit.text(tick)),
  };
}
