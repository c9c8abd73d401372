/**
 * Every reason that `snug why` gives, as the end of a sentence that begins "The run waits because".
 * `npm run reference` copies them to docs/scheduling.md. The server imports only their type, so they
 * are in no bundle, and a kind that has no line here is a type error in why.ts.
 */
export const WAIT_REASONS = {
  dependencies: "a run that it comes [after](#dependencies) has yet to do what it waits for",
  held: "it was submitted with [`--hold`](sbatch.md#options), or [paused](operations.md#pausing) since",
  server_paused: "the server is [paused](operations.md#pausing)",
  job_cap:
    "its job or batch already has as many attempts running as `--max-running` or `-j` allows",
  first_runs:
    "the [first runs of its job](packing.md#a-first-batch) have yet to show what they use",
  turn: "other runs are starting first, though it fits",
  no_room: "it needs more than is free now",
  reserved: "it would delay an earlier run, for which the worker is [held](#order)",
  frozen_use: "runs that are [paused by hand](packing.md#pausing-by-hand) leave too little",
  outside_use: "work outside snug leaves too little",
  ancestors: "it cannot fit beside the [runs that wait for it](#runs-inside-runs)",
  too_large: "it needs more than any worker has in all",
  no_worker: "no worker has the [labels](queues.md) that it requires",
  unavailable: "the worker is away, draining or quarantined",
  paused: "the worker is under memory pressure, or its state disk is full",
  crowded: "the worker is short of [open files or processes](#open-files-and-processes)",
  scratch_asked: "the worker is still looking for room for its [scratch](inode-budgets.md)",
  no_inodes: "no domain has enough inodes for its scratch now",
  inodes_held: "the domain for its scratch is held for an earlier run",
  too_many_inodes: "its scratch is larger than any of the worker's domains",
  slurm: "its [Slurm job](slurm.md#waiting-and-failing) is being submitted, or has not begun",
  in_flight: "snug already has `max_in_flight` jobs in the Slurm partition",
  pilot: "no [pilot](slurm.md#pilots) has joined yet",
  leaving: "the pilot's time would end before the run does",
};

export type WaitKind = keyof typeof WAIT_REASONS;
