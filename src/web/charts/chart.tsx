import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useCell } from "../live/cell.js";
import { Legend, type Ink } from "../parts/marks.js";
import { theme } from "../theme.js";

export type Plot = Pick<uPlot.Options, "series" | "axes" | "scales" | "hooks">;

export interface ChartProps {
  title: string;
  /** What it shows, for those who cannot see it. */
  summary: string;
  legend: [ink: Ink, meaning: string][];
  data: uPlot.AlignedData;
  /** Called for each drawing, because a canvas takes colours and not the style sheet's names. */
  plot(): Plot;
  /** The words for the point under the pointer. */
  describe(index: number): string;
}

const HEIGHT_PX = 210;

export function Chart(props: ChartProps): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  useLayoutEffect(() => {
    if (holder.current === null) return;
    return draw(holder.current, props, setPointedAt);
  }, [useCell(theme), props.summary, JSON.stringify(props.data)]);
  return (
    <figure class="chart">
      <figcaption>
        <h3>{props.title}</h3>
        <Legend items={props.legend} />
      </figcaption>
      <div ref={holder} class="plot" role="img" aria-label={props.summary} />
      <p class="readout">{pointedAt !== null && props.describe(pointedAt)}</p>
    </figure>
  );
}

/** Returns the way to remove it. */
function draw(
  holder: HTMLElement,
  props: ChartProps,
  pointAt: (index: number | null) => void,
): () => void {
  const size = (): { width: number; height: number } => ({
    width: holder.clientWidth,
    height: HEIGHT_PX,
  });
  const plot = props.plot();
  const options: uPlot.Options = {
    ...size(),
    ...plot,
    padding: [14, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    hooks: { ...plot.hooks, setCursor: [({ cursor }) => pointAt(cursor.idx ?? null)] },
  };
  const chart = new uPlot(options, props.data, holder);
  const observer = new ResizeObserver(() => chart.setSize(size()));
  observer.observe(holder);
  return () => {
    observer.disconnect();
    chart.destroy();
    pointAt(null);
  };
}
