import { resolve } from "node:path";
import type { Command, Receipt, Submission } from "../../api/submission.js";
import { PathClaims } from "../../core/path-claims.js";
import type { Dependencies } from "../../core/scheduler/conditions.js";
import { recallSteps } from "../../core/scheduler/earlier-steps.js";
import { assertQueue, attemptHasChild, setHistory } from "../../core/scheduler/lifecycle.js";
import {
  BLOCKED,
  newRun,
  READY,
  type Batch,
  type Job,
  type RunFiles,
} from "../../core/scheduler/run.js";
import type { Settings } from "../../core/scheduler/settings.js";
import type { State } from "../../core/scheduler/state.js";
import { recordDeclared } from "../../core/sizing/history.js";
import type { SizingRules } from "../../core/sizing/size-run.js";
import type { SubmissionRow } from "../../store/schema.js";
import type { Context } from "../context.js";
import { noSuchBatch, Refusal } from "../refusal.js";
import { unmetDependencies } from "./dependencies.js";
import { besideItsClient, placeOrRefuse } from "./placement.js";
import { settingsOf } from "./settings.js";

type Parts = Pick<Context, "engine" | "store" | "disk" | "executor" | "local" | "followUps">;

interface Accepted {
  /** The index of the labels that its runs begin with. */
  choice: number;
  awaited: Dependencies;
}

/** About what a run takes in the database and its log, besides its command. */
const STORED_BYTES_PER_RUN = 1000;

/** Resolves once the runs are durable. A refusal leaves no trace. */
export async function submit(parts: Parts, submission: Submission): Promise<Receipt> {
  const settings = await placed(parts, submission);
  const { key } = submission;
  return parts.engine.command(async () => {
    const earlier = key === undefined ? undefined : await parts.engine.submission(key);
    if (earlier !== undefined) return receiptOf(earlier, true);
    return takeIn(parts, submission, settings, await check(parts, submission, settings));
  });
}

/** Refuses what `submit` would, and what the executor's own queue would only later. */
export async function tryOut(parts: Parts, submission: Submission): Promise<Record<string, never>> {
  const settings = await placed(parts, submission);
  await parts.engine.step(() => check(parts, submission, settings));
  await parts.executor.tryOut(settings, submission.env);
  return {};
}

function placed({ executor, local }: Parts, submission: Submission): Promise<Settings> {
  return executor.place(settingsOf(besideItsClient(submission, local)), submission.env);
}

async function check(parts: Parts, submission: Submission, settings: Settings): Promise<Accepted> {
  const { state } = parts.engine;
  refuseIfOrphan(state, settings);
  const choice = placeOrRefuse(state, settings, submission.options?.wait_for_worker ?? false);
  await refuseSharedPaths(parts, submission.commands);
  parts.disk.admit(submission.commands.length * STORED_BYTES_PER_RUN);
  return { choice, awaited: await unmetDependencies(parts.store, submission) };
}

/** Numbers the runs, and hands them to the engine for the next commit. */
export async function takeIn(
  parts: Parts,
  submission: Submission,
  settings: Settings,
  { choice, awaited }: Accepted,
): Promise<Receipt> {
  const { engine } = parts;
  const { catalog } = parts.store;
  const { commands, key } = submission;
  const job = await catalog.jobNamed(submission.job.project, submission.job.name);
  const batch = await batchFor(parts, submission);
  const spec = catalog.newSpec(settings, catalog.newEnvironment(submission.env ?? {}));

  const firstId = engine.meta.lastRunId + 1;
  const submittedAt = Date.now();
  const allWait = awaited.shared.size > 0 || settings.held;
  const runs = commands.map((command, index) => {
    const { argv, slot_places: slotPlaces, input_bytes: inputBytes = null } = command;
    const [id, files] = [firstId + index, filesOf(command)];
    const stage = allWait || awaited.own[index]?.length ? BLOCKED : READY;
    // Spreading the shared fields would take most of a large submission's time.
    return newRun({
      id,
      job,
      batch,
      spec,
      choice,
      submittedAt,
      stage,
      argv,
      slotPlaces,
      inputBytes,
      foundBytes: command.found_bytes,
      files,
    });
  });
  for (const run of runs) recallSteps(engine.state, run);
  const stored = { first_id: firstId, count: runs.length, batch_id: batch?.id ?? null };
  engine.setMeta({ lastRunId: engine.meta.lastRunId + runs.length });
  engine.takeIn({ runs, awaited, receipt: key === undefined ? null : { key, ...stored } });

  if (batch && settings.onEnd)
    parts.followUps.setGrowing(batch.id, submission.batch?.more === true);
  declare(engine.state, job, settings.rules);
  if (runs[0]) assertQueue(engine.state, runs[0]);
  if (settings.parent?.tied) attemptHasChild(engine.state, settings.parent.run);
  return { ...receiptOf(stored, false), notices: parts.local?.noticesFor(settings) };
}

/** The job's latest request is the one that `snug jobs` shows, and a new one ends a raise. */
export function declare(state: State, job: Job, rules: SizingRules): void {
  job.rules = rules;
  setHistory(state, job, recordDeclared(job.history, rules.memory));
}

/** Children are cancelled as their parent ends, so nothing would cancel one that came later. */
function refuseIfOrphan(state: State, { parent }: Settings): void {
  if (!parent?.tied || state.running.has(parent.run)) return;
  throw new Refusal(
    "refused",
    `this would be a child of run ${parent.run}, which is not running; ` +
      "to submit a run of its own, unset SNUG_RUN",
  );
}

function receiptOf(row: Omit<SubmissionRow, "key">, repeated: boolean): Receipt {
  return { first_id: row.first_id, count: row.count, batch_id: row.batch_id, repeated };
}

async function batchFor({ engine, store }: Parts, { batch }: Submission): Promise<Batch | null> {
  if (batch === undefined) return null;
  if (batch.id === undefined) {
    engine.setMeta({ lastBatchId: engine.meta.lastBatchId + 1 });
    return store.catalog.newBatch(engine.meta.lastBatchId, batch.max_failures ?? null);
  }
  const known = await store.catalog.batch(batch.id);
  if (known === undefined) throw await noSuchBatch(store, batch.id);
  return known;
}

function filesOf({ cwd, stdin, stdout, stderr, creates = [] }: Command): RunFiles | undefined {
  const files = { cwd, stdin, stdout, stderr };
  if (creates.length > 0) return { ...files, creates: creates.map((path) => resolve(path)) };
  return (cwd ?? stdin ?? stdout ?? stderr) === undefined ? undefined : files;
}

/** Refuses a `--creates` that two runs would share. */
async function refuseSharedPaths({ engine, store }: Parts, commands: Command[]): Promise<void> {
  const created = commands.map((command) => filesOf(command)?.creates ?? []);
  if (created.every((paths) => paths.length === 0)) return;
  const claims = new PathClaims();
  for (const { id, files } of engine.incomingRuns()) {
    for (const path of files?.creates ?? []) claims.claim(path, id);
  }
  for (const [index, paths] of created.entries()) {
    const shared = paths.find((path) => claims.claim(path, -1 - index) !== undefined);
    if (shared !== undefined) throw sharedPath(shared, "another run");
  }
  const rival = await store.creatorOf(created.flat());
  if (rival !== undefined) throw sharedPath(rival.path, `run ${rival.id}, which has not ended,`);
}

function sharedPath(path: string, rival: string): Refusal {
  const risk = "a rerun of one could remove the other's work";
  return new Refusal("refused", `--creates ${path}: ${rival} creates it too, and ${risk}`);
}
