import type { Command } from "commander";
import { MAP_FAILURE, RUN_FAILURE } from "../shell/exit-status.js";
// Most commands share most of the code of these two, which loads sooner as one file than as twenty.
import * as ls from "./commands/ls.js";
import * as run from "./commands/run.js";

export interface CommandEntry {
  name: string;
  group: string;
  /** Its line in `snug --help`. */
  summary: string;
  /** Only the command that was asked for is loaded, which keeps every call quick. */
  load(): Promise<{ define(command: Command): void }>;
  /** The status of snug's own failures, for a command whose other statuses are taken. */
  failureStatus?: number;
}

function group(heading: string, entries: Omit<CommandEntry, "group">[]): CommandEntry[] {
  return entries.map((entry) => ({ ...entry, group: heading }));
}

export const COMMANDS: CommandEntry[] = [
  ...group("Run:", [
    {
      name: "run",
      summary: "run a command and show its output",
      load: () => Promise.resolve(run),
      failureStatus: RUN_FAILURE,
    },
    {
      name: "submit",
      summary: "queue a command and print its run id",
      load: () => import("./commands/submit.js"),
    },
    {
      name: "map",
      summary: "run a command once per value, as many at once as fit",
      load: () => import("./commands/map.js"),
      failureStatus: MAP_FAILURE,
    },
    { name: "wait", summary: "wait for runs to end", load: () => import("./commands/wait.js") },
  ]),
  ...group("Steer:", [
    { name: "ls", summary: "list runs", load: () => Promise.resolve(ls) },
    {
      name: "top",
      summary: "watch and steer the queue live",
      load: () => import("./commands/top.js"),
    },
    {
      name: "show",
      summary: "show what a run was granted and used",
      load: () => import("./commands/show.js"),
    },
    { name: "logs", summary: "print a run's output", load: () => import("./commands/logs.js") },
    { name: "why", summary: "say why a run waits", load: () => import("./commands/why.js") },
    { name: "ui", summary: "open the dashboard", load: () => import("./commands/ui.js") },
    {
      name: "update",
      summary: "change the priority or size of waiting runs",
      load: () => import("./commands/update.js"),
    },
    { name: "cancel", summary: "stop runs", load: () => import("./commands/cancel.js") },
    {
      name: "retry",
      summary: "queue failed or cancelled runs again",
      load: () => import("./commands/retry.js"),
    },
  ]),
  ...group("Sizes:", [
    {
      name: "jobs",
      summary: "list what each job was learned to need",
      load: () => import("./commands/jobs.js"),
    },
    {
      name: "forget",
      summary: "drop what was learned about a job",
      load: () => import("./commands/forget.js"),
    },
    {
      name: "advise",
      summary: "suggest requests from Nextflow, Slurm or Snakemake history",
      load: () => import("./commands/advise.js"),
    },
    {
      name: "import",
      summary: "learn from such history",
      load: () => import("./commands/import.js"),
    },
    {
      name: "replay",
      summary: "try the sizing policies on such history",
      load: () => import("./commands/replay.js"),
    },
  ]),
  ...group("Fleet:", [
    {
      name: "worker",
      summary: "join this machine to a server",
      load: () => import("./commands/worker.js"),
    },
    {
      name: "workers",
      summary: "list or steer workers",
      load: () => import("./commands/workers.js"),
    },
    { name: "queues", summary: "list the queues", load: () => import("./commands/queues.js") },
    {
      name: "capacity",
      summary: "say how many such jobs could start now",
      load: () => import("./commands/capacity.js"),
    },
    {
      name: "snapshot",
      summary: "record a Slurm cluster's nodes and queue",
      load: () => import("./commands/snapshot.js"),
    },
  ]),
  ...group("Storage:", [
    {
      name: "shard",
      summary: "cut a build into phases that fit an inode budget",
      load: () => import("./commands/shard.js"),
    },
    {
      name: "plan",
      summary: "run such a plan, or one phase of it",
      load: () => import("./commands/plan.js"),
    },
    {
      name: "admit",
      summary: "reserve inodes on a shared disk",
      load: () => import("./commands/admit.js"),
    },
    {
      name: "stack",
      summary: "capacity and shard with JSON output, for users of eb-stack",
      load: () => import("./commands/stack.js"),
    },
  ]),
  ...group("Tools:", [
    {
      name: "schedule",
      summary: "run jobs by the clock",
      load: () => import("./commands/schedule.js"),
    },
    {
      name: "fill",
      summary: "run a scheduled job for past periods",
      load: () => import("./commands/fill.js"),
    },
    {
      name: "sbatch",
      summary: "queue a Slurm batch script, sized from its earlier runs",
      load: () => import("./commands/sbatch.js"),
    },
    {
      name: "release",
      summary: "let held runs start",
      load: () => import("./commands/release.js"),
    },
    {
      name: "shims",
      summary: "write an sbatch and its kin, for tools that speak to Slurm",
      load: () => import("./commands/shims.js"),
    },
    {
      name: "snakemake-profile",
      summary: "write a profile that runs Snakemake's rules under snug",
      load: () => import("./commands/snakemake-profile.js"),
    },
  ]),
  ...group("Set up:", [
    {
      name: "config",
      summary: "show each setting and its source",
      load: () => import("./commands/config.js"),
    },
    {
      name: "server",
      summary: "start, stop or ask the server (it starts by itself)",
      load: () => import("./commands/server.js"),
    },
    {
      name: "token",
      summary: "let workers and remote users in",
      load: () => import("./commands/token.js"),
    },
    {
      name: "gc",
      summary: "remove old runs and their logs",
      load: () => import("./commands/gc.js"),
    },
    {
      name: "doctor",
      summary: "check what this machine can measure and enforce",
      load: () => import("./commands/doctor.js"),
    },
    {
      name: "pause",
      summary: "pause runs, or the whole queue",
      load: () => import("./commands/pause.js"),
    },
    {
      name: "resume",
      summary: "let paused runs go on",
      load: () => import("./commands/resume.js"),
    },
    {
      name: "backup",
      summary: "copy the state to a file",
      load: () => import("./commands/backup.js"),
    },
    {
      name: "completions",
      summary: "print a shell's completion script",
      load: () => import("./commands/completions.js"),
    },
  ]),
];
