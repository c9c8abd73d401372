/** A job's mean use of memory over its runtime, under the peak that a run is expected to reach. */
import type { JSX } from "preact";
import { formatMib, MIB } from "../../core/units.js";
import { Chart, type Plot } from "./chart.js";
import { bars, bottomAxis, BYTES, drawLevel, fromZero, leftAxis, type Unit } from "./pieces.js";

const PERCENT: Unit = { text: (percent) => `${percent}%`, steps: [25, 50] };

export function ShapeChart(props: { shapeMib: number[]; needMib: number }): JSX.Element {
  const { shapeMib, needMib } = props;
  const width = 100 / shapeMib.length;
  const span = `${formatMib(Math.min(...shapeMib))} to ${formatMib(Math.max(...shapeMib))}`;
  const need = `${formatMib(needMib)} need`;
  return (
    <Chart
      title="Memory over its runtime"
      summary={`Mean memory over its runtime: ${span}, of a ${need}`}
      legend={[
        ["used", "mean use"],
        ["learned", need],
      ]}
      data={[shapeMib.map((_, part) => (part + 0.5) * width), shapeMib.map((mib) => mib * MIB)]}
      plot={() => plot(needMib * MIB)}
      describe={(part) =>
        `${formatMib(shapeMib[part] ?? 0)} from ${part * width}% to ${(part + 1) * width}% of its runtime`
      }
    />
  );
}

function plot(needBytes: number): Plot {
  return {
    series: [{}, bars("used", 0.9)],
    axes: [bottomAxis(PERCENT, 50), leftAxis(BYTES)],
    scales: { x: { time: false, range: [0, 100] }, y: fromZero(needBytes) },
    hooks: { draw: [(chart) => drawLevel(chart, needBytes)] },
  };
}
