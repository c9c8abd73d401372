/** The bodies that change something. Keys are snake_case and carry their unit. */
import type { z } from "zod";
import type { OutputMode, Reader, Relay } from "../core/scheduler/settings.js";
import type { Surroundings } from "../core/surroundings.js";
import type { RunOptions, SlurmOptions } from "./run-options.js";
import type * as answers from "./schemas/answers.js";
import type * as requests from "./schemas/requests.js";
import type { jobRef, runCommand, submission } from "./schemas/submission.js";

export type { OutputMode, Reader, Relay, RunOptions, SlurmOptions, Surroundings };

export type Command = z.infer<typeof runCommand>;
/** A job is named within a project: the folder of its `snug.toml` or its git root, or "". */
export type JobRef = z.infer<typeof jobRef>;
export type Submission = z.infer<typeof submission>;
export type Receipt = z.infer<typeof answers.receipt>;

/**
 * Runs named by id, by batch number, or (`all`) every one that has not ended. A watch of `all` also
 * reports the detached runs that have ended since the last such watch.
 */
export type Selection = z.infer<typeof requests.selection>;
/** A selection that may also have ranges of ids, and be narrowed to a job or to states. */
export type Steering = z.infer<typeof requests.steering>;
export type UpdateRequest = z.infer<typeof requests.updateRequest>;
export type CancelRequest = z.infer<typeof requests.cancelRequest>;
export type PauseRequest = z.infer<typeof requests.pauseRequest>;
export type RetryRequest = z.infer<typeof requests.retryRequest>;
export type SignalRequest = z.infer<typeof requests.signalRequest>;
export type Changed = z.infer<typeof answers.changed>;
export type WatchRequest = z.infer<typeof requests.watchRequest>;
export type SizeRequest = z.infer<typeof requests.sizeRequest>;
/** One successful run recorded by another tool. */
export type ImportedRun = z.infer<typeof requests.importedRun>;
export type ImportRequest = z.infer<typeof requests.importRequest>;
export type ImportResult = z.infer<typeof answers.imported>;
