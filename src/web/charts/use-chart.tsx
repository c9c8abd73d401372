/** The peaks of a job's latest attempts, each drawn inside its grant. */
import type { JSX } from "preact";
import type uPlot from "uplot";
import type { UsePoint } from "../../api/insight.js";
import { count } from "../../core/units.js";
import { stateText, type Ink } from "../parts/marks.js";
import { Chart, type Plot } from "./chart.js";
import { bars, bottomAxis, drawCross, drawLevel, fromZero, leftAxis, type Unit } from "./pieces.js";

interface Props {
  title: string;
  unit: Unit;
  points: UsePoint[];
  peaks: (number | null)[];
  grants: (number | null)[];
  learned: number | null;
  marksKills?: boolean;
}

/** A few runs keep to the left, where more will follow them. */
const LEAST_SLOTS = 8;

export function UseChart(props: Props): JSX.Element {
  const { title, points, peaks, grants, learned } = props;
  const killed = points.map((point) => !!props.marksKills && point.outcome === "out_of_memory");
  const peaksWhere = (kill: boolean): (number | null)[] =>
    peaks.map((peak, index) => (killed[index] === kill ? peak : null));
  const legend: [Ink, string][] = [["used", "peak"]];
  if (grants.some((grant) => grant !== null)) legend.push(["granted", "granted"]);
  if (learned !== null) legend.push(["learned", "learned"]);
  if (killed.includes(true)) legend.push(["killed", "killed"]);
  return (
    <Chart
      title={title}
      summary={summaryOf(props, killed.filter(Boolean).length)}
      legend={legend}
      data={[points.map((_, index) => index), grants, peaksWhere(false), peaksWhere(true)]}
      plot={() => plotOf(props, killed)}
      describe={(index) => describe(props, index)}
    />
  );
}

function plotOf({ unit, points, peaks, grants, learned }: Props, killed: boolean[]): Plot {
  const runs = {
    text: (index: number) => String(points[index]?.run ?? ""),
    steps: [1, 2, 4, 8, 16],
  };
  const longestId = Math.max(...points.map(({ run }) => String(run ?? "").length));
  const drawMarks = (chart: uPlot): void => {
    if (learned !== null) drawLevel(chart, learned);
    killed.forEach((kill, index) => {
      if (kill) drawCross(chart, index, Math.max(peaks[index] ?? 0, grants[index] ?? 0));
    });
  };
  return {
    series: [{}, bars("granted", 0.82), bars("used", 0.46), bars("killed", 0.46)],
    axes: [bottomAxis(runs, 12 + 8 * longestId), leftAxis(unit)],
    scales: {
      x: { time: false, range: [-0.5, Math.max(LEAST_SLOTS, points.length) - 0.5] },
      y: fromZero(learned ?? 1),
    },
    hooks: { draw: [drawMarks] },
  };
}

function summaryOf({ title, unit, peaks, learned, points }: Props, kills: number): string {
  const known = peaks.filter((peak) => peak !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const facts = [
    known.length === 0 ? "not measured" : `${unit.text(least)} to ${unit.text(most)}`,
    ...(kills === 0 ? [] : [`${kills} killed`]),
    ...(learned === null ? [] : [`learned ${unit.text(learned)}`]),
  ];
  return `${title} of ${count(points.length, "attempt")}: ${facts.join("; ")}`;
}

function describe({ unit, points, peaks, grants }: Props, index: number): string {
  const [point, peak = null, grant = null] = [points[index], peaks[index], grants[index]];
  if (point === undefined) return "";
  const which = point.run === null ? "An imported or pruned run" : `Run ${point.run}`;
  const attempt = (point.attempt ?? 1) > 1 ? `, attempt ${point.attempt}` : "";
  const used = peak === null ? "not measured" : unit.text(peak);
  const granted = grant === null ? "" : `, with ${unit.text(grant)} granted`;
  return `${which}${attempt}: ${used}${granted}; ${stateText(point.outcome)}`;
}
