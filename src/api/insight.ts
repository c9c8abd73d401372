/** The answers that sum up and chart what has happened. The dashboard's pages are made of them. */
import type { z } from "zod";
import type * as schemas from "./schemas/insight.js";
import type { Given } from "./schemas/requests.js";

export const INSIGHT_LIMITS = {
  runsPerPage: 200,
  searchLength: 200,
  /** How many runs one call of a search looks through, at most. */
  searchedRuns: 50_000,
  labelsLength: 1000,
} as const;

/** Sums over ended attempts, pruned ones included. A GiB-hour is 1 GiB held for an hour. */
export type TotalsView = z.infer<typeof schemas.totals>;
export type OverviewView = z.infer<typeof schemas.overview>;
/** One ended attempt. `run` and `attempt` are null for one that was imported or has been pruned. */
export type UsePoint = z.infer<typeof schemas.usePoint>;
export type RaiseView = z.infer<typeof schemas.raise>;
export type ResourcesView = z.infer<typeof schemas.resources>;
/** Every condition given must hold. */
export type RunSearch = Given<typeof schemas.searchQuery>;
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
