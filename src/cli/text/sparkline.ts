const BARS = "▁▂▃▄▅▆▇█";

/** A bar for each value, on a scale from zero to the largest of them. */
export function sparkline(values: number[]): string {
  const most = Math.max(1, ...values);
  return values
    .map((value) => BARS.charAt(Math.round((value / most) * (BARS.length - 1))))
    .join("");
}
