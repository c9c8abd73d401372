/** The answers that sum up and chart what has happened. The dashboard's pages are made of them. */
import type { z } from "zod";
import type * as schemas from "./schemas/insight.js";
import type { Given } from "./schemas/requests.js";

export const INSIGHT_LIMITS = {
  runsPerPage: 200,
  searchLength: 200,
  /** How many runs one call of a search looks through, at most. */
  searchedRuns: 50_000,
  /** How many a count looks through, where the store does not keep it. */
  countedRuns: 20_000,
  labelsLength: 1000,
} as const;

/** The HTTP status by which the dashboard's port tells open pages that their links are void. */
export const CLOSED_STATUS = 410;

/** Sums over ended attempts, pruned ones included. A GiB-hour is 1 GiB held for an hour. */
export type TotalsView = z.infer<typeof schemas.totals>;
export type OverviewView = z.infer<typeof schemas.overview>;
/** One ended attempt. `run` and `attempt` are null for one that was imported or has been pruned. */
export type UsePoint = z.infer<typeof schemas.usePoint>;
export type RaiseView = z.infer<typeof schemas.raise>;
export type ResourcesView = z.infer<typeof schemas.resources>;
/** Every condition given must hold. */
export type RunSearch = Given<typeof schemas.searchQuery>;
/** The conditions of a search, without its paging. */
export type RunFilter = Given<typeof schemas.runFilter>;
export type FoundCounts = z.infer<typeof schemas.foundCounts>;
export type RunPage = z.infer<typeof schemas.runPage>;
/** The most memory seen in each step since the attempt began; null where it was not sampled. */
export type MemoryTraceView = z.infer<typeof schemas.memoryTrace>;
export type AttemptDetail = z.infer<typeof schemas.attemptDetail>;
export type RunDetail = z.infer<typeof schemas.runDetail>;
export type CapacityQuestion = Given<typeof schemas.capacityQuery>;
export type CapacityAnswer = z.infer<typeof schemas.capacity>;
/** One line of the change feed. */
export type ChangeEvent = z.infer<typeof schemas.change>;
export type DashboardRequest = z.infer<typeof schemas.dashboardRequest>;
export type DashboardLink = z.infer<typeof schemas.link>;
