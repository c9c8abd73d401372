/** `snug-scheduler/client`: runs commands under a snug server from a program. */
export { connect, type ConnectOptions } from "./client/sdk/connect.js";
export { Snug, type LogOptions, type WaitOptions } from "./client/sdk/snug.js";
export type { SubmitOptions } from "./client/sdk/submission.js";
export type { Client } from "./client/client.js";
export { ApiError, IncompleteOutput, ServerUnavailable, Untrusted } from "./client/errors.js";
export { InputError } from "./core/errors.js";
export type * from "./api/insight.js";
export type * from "./api/plans.js";
export type * from "./api/schedules.js";
export type * from "./api/submission.js";
export type * from "./api/views.js";
