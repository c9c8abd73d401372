/** Fills a page of a search, and counts what it finds. */
import { INSIGHT_LIMITS, type FoundCounts, type RunFilter } from "../../api/insight.js";
import type { RunView } from "../../api/views.js";
import { RUN_STATES } from "../../core/states.js";
import { client } from "./feed.js";

const PAGE_RUNS = 50;

export interface Found {
  runs: RunView[];
  /** Where the next page begins, or how far the search has come. */
  nextBefore: number | null;
  isSearching: boolean;
  /** These two cover all pages. */
  counts: FoundCounts["counts"];
  total: number;
  isExact: boolean;
}

/** The server looks through a bounded stretch of runs a call, so a rare match takes several. */
export async function findRuns(
  filter: RunFilter,
  before: number | undefined,
  signal: AbortSignal,
  preview: (part: Found) => void,
): Promise<Found> {
  const isFirst = before === undefined;
  const [counted, named, page] = await Promise.all([
    client.callRepeatably("GET /v1/search/counts", filter),
    isFirst ? namedRun(filter) : [],
    client.searchRuns({ ...filter, before, limit: PAGE_RUNS }),
  ]);
  for (;;) {
    const runs = [...named, ...page.runs.filter(({ id }) => id !== named[0]?.id)];
    const isWhole = isFirst && page.next_before === null;
    const counts = { ...counted.counts };
    for (const state of RUN_STATES) {
      const listed = runs.filter((run) => run.state === state).length;
      if (isWhole) counts[state] = listed;
      else if (!counted.is_exact) counts[state] = Math.max(listed, counts[state]);
    }
    const total = Object.values(counts).reduce((sum, amount) => sum + amount);
    const isExact = isWhole || counted.is_exact;
    const nextBefore = isFirst && isExact && runs.length >= total ? null : page.next_before;
    const isSearching = page.runs.length < PAGE_RUNS && nextBefore !== null;
    const found = { runs, nextBefore, isSearching, counts, total, isExact };
    if (!isSearching || signal.aborted) return found;

    preview(found);
    const more = await client.searchRuns({
      ...filter,
      before: nextBefore,
      limit: PAGE_RUNS - page.runs.length,
      scan: INSIGHT_LIMITS.searchedRuns,
    });
    page.runs.push(...more.runs);
    page.next_before = more.next_before;
  }
}

/** The run whose id is searched for comes first, however many newer ones mention that number. */
async function namedRun(filter: RunFilter): Promise<RunView[]> {
  if (!/^\d{1,15}$/.test(filter.text ?? "")) return [];
  const id = Number(filter.text);
  const { runs } = await client.searchRuns({ ...filter, before: id + 1, limit: 1, scan: 1 });
  return runs.filter((run) => run.id === id);
}
