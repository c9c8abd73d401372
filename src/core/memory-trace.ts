/** An attempt's memory over time, in a fixed amount of space however long it runs. */

export interface MemoryTrace {
  stepMs: number;
  /** The most seen in each step; null where there was no sample. */
  mib: (number | null)[];
}

export const FIRST_STEP_MS = 500;
export const MOST_STEPS = 160;

const SHAPE_PARTS = 20;
/** A shorter run is sampled too seldom to have a shape. */
const LEAST_SHAPED_MS = 500;

export function newTrace(stepMs = FIRST_STEP_MS): MemoryTrace {
  return { stepMs, mib: [] };
}

/** A trace that would outgrow its space doubles its step. Maxima are kept, so no spike is lost. */
export function addReading(trace: MemoryTrace, sinceStartMs: number, mib: number): void {
  while (sinceStartMs >= trace.stepMs * MOST_STEPS) coarsen(trace);
  const step = Math.floor(Math.max(0, sinceStartMs) / trace.stepMs);
  while (trace.mib.length <= step) trace.mib.push(null);
  trace.mib[step] = larger(trace.mib[step], mib);
}

/** The mean use in each twentieth of a runtime. A step with no sample is like the one before it. */
export function shapeOf(trace: MemoryTrace, runtimeMs: number): number[] | undefined {
  let lastMib = trace.mib.find((mib) => mib !== null);
  if (runtimeMs < LEAST_SHAPED_MS || typeof lastMib !== "number") return undefined;
  const filled = trace.mib.map((mib) => (lastMib = mib ?? lastMib) ?? 0);
  const pointsInPart = MOST_STEPS / SHAPE_PARTS;
  return Array.from({ length: SHAPE_PARTS }, (_, part) => {
    let sumMib = 0;
    for (let point = 0.5; point < pointsInPart; point += 1) {
      const atMs = ((part * pointsInPart + point) / MOST_STEPS) * runtimeMs;
      sumMib += filled[Math.floor(atMs / trace.stepMs)] ?? lastMib ?? 0;
    }
    return Math.round(sumMib / pointsInPart);
  });
}

function coarsen(trace: MemoryTrace): void {
  const { mib } = trace;
  const length = Math.ceil(mib.length / 2);
  trace.mib = Array.from({ length }, (_, step) => larger(mib[2 * step], mib[2 * step + 1]));
  trace.stepMs *= 2;
}

function larger(a: number | null = null, b: number | null = null): number | null {
  return a === null || b === null ? (a ?? b) : Math.max(a, b);
}
