/** The names of what the server answers. */
import type { z } from "zod";
import type * as answers from "./schemas/answers.js";

export type { RequestSource } from "../core/scheduler/run.js";
export type { EndCounts, EndState, RunState } from "../core/states.js";

export type LabelsView = z.infer<typeof answers.labels>;
export type AttemptView = z.infer<typeof answers.attempt>;
export type AttemptPausesView = z.infer<typeof answers.attemptPauses>;
export type RunView = z.infer<typeof answers.run>;
export type BatchView = z.infer<typeof answers.batch>;
/** Some pruned runs of one batch that ended alike. */
export type PrunedView = z.infer<typeof answers.prunedRuns>;
export type WhyView = z.infer<typeof answers.why>;
export type LearnedView = z.infer<typeof answers.learned>;
export type JobView = z.infer<typeof answers.job>;
export type QueueView = z.infer<typeof answers.queue>;
export type WorkerView = z.infer<typeof answers.worker>;
export type StatusView = z.infer<typeof answers.status>;
export type PauseView = z.infer<typeof answers.pause>;
export type PruneResult = z.infer<typeof answers.pruned>;
/** One line of a watch. A repeated watch starts over, so a reader skips what it has seen. */
export type WatchEvent = z.infer<typeof answers.watchEvent>;
export type ErrorBody = z.infer<typeof answers.refusal>;
/** A single waiting run, or all the waiting runs of one batch. */
export type WaitingView = z.infer<typeof answers.waiting>;
