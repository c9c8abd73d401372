/**
 * The memory and the time for a job's next submission. Nothing retries a job that gets too little,
 * so one kill is enough to raise a request, and much is needed to lower one. It is pure.
 */
import type { Partition } from "../../core/scheduler/attempt.js";
import { TIME_FACTOR } from "../../core/scheduler/time-limit.js";
import type { ResourceRequest } from "../../core/sizing/request.js";
import { count, formatBytes, formatDuration, MIB, MINUTE_MS } from "../../core/units.js";
import { advisedMib } from "../../history/advice/advise-job.js";
import { FORM_UNITS, type Ask, type MemoryForm } from "./ask.js";
import type { Lesson } from "./lesson.js";

export interface Situation {
  ask: Ask;
  /** Oldest first. */
  lessons: Lesson[];
  partitions: Partition[];
}

export interface MemoryRules {
  request: ResourceRequest;
  /** The user has allowed a script's own figure to be lowered. */
  mayLower: boolean;
  /** The site refuses `--mem`. */
  memPerCpu: boolean;
}

export interface MemoryChange {
  form: MemoryForm;
  /** The script's figure or the site's default; null for a whole node, or where it is unknown. */
  fromMib: number | null;
  mib: number;
  reason: string;
}

export interface TimeChange {
  ms: number;
  reason: string;
}

export const DECLARED = "as declared";

/** With fewer samples than this, memory that grows to the end can outrun the usual margin. */
const DENSE_SAMPLES = 8;
/** A job that has been stopped in this many rounds, and never ends by itself, is a worker. */
const WORKER_ROUNDS = 3;

/** Null leaves the request as it is. */
export function nextMemory(situation: Situation, rules: MemoryRules): MemoryChange | null {
  const { ask, partitions } = situation;
  if (ask.wantsWholeNodes || partitions.some(({ ignoresMemory }) => ignoresMemory)) return null;
  const { form, mib: fromMib } = ask.memory ?? siteDefault(partitions, rules);
  const lessons = situation.lessons.filter(({ tasks }) => tasks === ask.tasks);
  const shares = sharesOf(form, ask, lessons);
  const inForm = (totalMib: number): number => Math.ceil(totalMib / shares);
  // snug's own figures and a node's size are for one node.
  const onEachNode = (mib: number): number => (mib * ask.shares.mem) / shares;
  const change = (mib: number, reason: string): MemoryChange | null =>
    mib === fromMib ? null : { form, fromMib, mib, reason };
  const because = ({ cause, bytes }: Need): string =>
    `${cause} ${formatBytes(bytes / shares)}${shares > 1 ? FORM_UNITS[form] || " on each node" : ""}`;
  const { request } = rules;
  if (request.kind === "range") return change(Math.ceil(onEachNode(request.max)), DECLARED);

  const mayLower =
    (rules.mayLower || ask.memory === null) &&
    !ask.sizesSteps &&
    !partitions.some(({ wholeNodes }) => wholeNodes);
  const learned = learnedNeed(ask, lessons);
  const raised = raisedNeed(lessons, learned);
  const usualMib = fromMib ?? inForm(defaultGrantMib(lessons));
  if (raised !== null && inForm(raised.mib) > usualMib) {
    const largestMib = Math.max(
      ...partitions.flatMap(({ nodes }) => nodes.map((n) => n.memoryMib)),
    );
    const mostMib = Math.floor(onEachNode(Math.min(largestMib, request.max ?? Infinity)));
    const mib = Math.min(inForm(raised.mib), mostMib);
    return mib > usualMib ? change(mib, because(raised)) : null;
  }
  if (!mayLower || learned === null) return null;
  const mib = inForm(learned.mib);
  return mib < (fromMib ?? wholeNodeMib(partitions, onEachNode))
    ? change(mib, because(learned))
    : null;
}

/** Under `--timeout auto`. Null leaves the limit as it is. */
export function nextTime(situation: Situation): TimeChange | null {
  const { ask, partitions } = situation;
  if (ask.isWorker) return null;
  const lessons = situation.lessons.filter(({ tasks }) => tasks === ask.tasks);
  const timedOutMs = largest(lessons, "timedOutMs");
  const hasSucceeded = lessons.some(
    (lesson) =>
      showsAllWork(lesson, ask) &&
      lesson.succeeded.runs > 0 &&
      lesson.longestMs <= lesson.succeededMs &&
      lesson.cpus <= ask.shares["mem-per-cpu"] &&
      (lesson.timeMs ?? Infinity) >= (ask.timeMs ?? Infinity) &&
      lesson.atMs > latest(lessons, ({ timedOutMs }) => timedOutMs > 0),
  );
  const longestMs = largest(lessons, "longestMs");
  const wantedMs = Math.max(TIME_FACTOR * longestMs + ask.signalLeadMs, ask.leastTimeMs, 1);
  const mostMs = Math.min(...partitions.map(({ maxTimeMs }) => maxTimeMs ?? Infinity));
  const ms = Math.min(Math.ceil(wantedMs / MINUTE_MS) * MINUTE_MS, mostMs);
  // A job that names no time has the site's default, which is the time at which it was stopped.
  if (timedOutMs > 0 && ms > (ask.timeMs ?? timedOutMs)) {
    return { ms, reason: `a run timed out after ${formatDuration(timedOutMs)}` };
  }
  if (!hasSucceeded || ms === ask.timeMs) return null;
  return { ms, reason: `its longest run took ${formatDuration(longestMs)}` };
}

interface Need {
  /** On all its nodes together. */
  mib: number;
  /** Why, as the words that lead up to a figure. */
  cause: string;
  bytes: number;
}

/** What runs that were seen well show to be enough; null while there are too few of them. */
function learnedNeed(ask: Ask, lessons: Lesson[]): Need | null {
  const isWorker = ask.isWorker || onlyEverStops(lessons);
  const ended = (lesson: Lesson, key: "runs" | "sampled"): number =>
    lesson.succeeded[key] + (isWorker ? lesson.stopped[key] : 0);
  const setback = lessons.findLast(isSetback);
  const scriptMib = ask.memory && ask.memory.mib * ask.shares[ask.memory.form];
  const usable = lessons.filter(
    (lesson) =>
      showsAllWork(lesson, { ...ask, isWorker }) &&
      // A script that asks for more than it used to may well have more to do.
      lesson.cpus >= ask.shares["mem-per-cpu"] &&
      (lesson.scriptMib ?? Infinity) >= (scriptMib ?? 0) &&
      // After a setback, only a later run with more memory shows what is enough.
      (!setback || (lesson.atMs > setback.atMs && lesson.grantedBytes > setback.grantedBytes)),
  );
  const total = (key: "runs" | "sampled"): number =>
    usable.reduce((sum, lesson) => sum + ended(lesson, key), 0);
  const runs = total("sampled");
  // Short runs end first, and say nothing of one that has already gone on for longer.
  const openMs = largest(
    lessons.filter(({ isOpen }) => isOpen && !isWorker),
    "longestMs",
  );
  if (runs === 0 || runs < total("runs") / 2 || openMs > largest(usable, "longestMs")) return null;
  const maxPeakBytes = largest(lessons, "peakBytes");
  const mib = advisedMib({
    runs,
    maxPeakBytes,
    sparselySampled: usable.every(({ mostSamples }) => mostSamples < DENSE_SAMPLES),
    killedAtBytes: largest(lessons, "killedAtBytes"),
  });
  return { mib, cause: `${count(runs, "run")} used up to`, bytes: maxPeakBytes };
}

/**
 * What runs that passed their grant call for. A peak within its grant raises nothing, since Slurm
 * may count the page cache, which fills whatever it is given.
 */
function raisedNeed(lessons: Lesson[], learned: Need | null): Need | null {
  const killedAtBytes = largest(lessons, "killedAtBytes");
  const overruns = lessons.filter(
    ({ peakBytes, grantedBytes, killedAtBytes }) =>
      peakBytes > Math.max(grantedBytes, killedAtBytes),
  );
  const maxPeakBytes = largest(overruns, "peakBytes");
  if (killedAtBytes + maxPeakBytes === 0) return null;
  const mib = advisedMib({ runs: 1, maxPeakBytes, sparselySampled: false, killedAtBytes });
  if (learned !== null && learned.mib < mib) return learned;
  return killedAtBytes > maxPeakBytes
    ? { mib, cause: "a run ran out of memory at", bytes: killedAtBytes }
    : { mib, cause: "a run used", bytes: maxPeakBytes };
}

function showsAllWork({ isOpen, isCutShort, programs }: Lesson, ask: Ask): boolean {
  const isAlike = programs === undefined || programs === (ask.programs ?? programs);
  return isAlike && !isOpen && (ask.isWorker || !isCutShort);
}

/** A program that is refused memory may simply fail, so any failure on a lowered request counts. */
function isSetback({ killedAtBytes, isLowered, failed }: Lesson): boolean {
  return killedAtBytes > 0 || (isLowered && failed > 0);
}

/** Submissions that were in Slurm at one time are one round, as one `scancel` may have ended them all. */
function onlyEverStops(lessons: Lesson[]): boolean {
  let rounds = 0;
  let endMs = 0;
  for (const { atMs, longestMs, stopped, succeeded, timedOutMs } of lessons) {
    if (succeeded.runs > 0 || timedOutMs > 0) return false;
    if (stopped.sampled === 0) continue;
    if (atMs >= endMs) rounds += 1;
    endMs = Math.max(endMs, atMs + longestMs);
  }
  return rounds >= WORKER_ROUNDS;
}

/** The site's form is kept too: under `--mem`, each of a job's steps would take all its memory. */
function siteDefault(
  [partition, ...others]: Partition[],
  { memPerCpu }: MemoryRules,
): { form: MemoryForm; mib: number | null } {
  const rule = partition?.defaultMemory;
  const form = memPerCpu || rule?.per === "cpu" ? "mem-per-cpu" : "mem";
  const isKnown = others.length === 0 && (rule?.per === "cpu") === (form === "mem-per-cpu");
  return { form, mib: isKnown ? (rule?.mib ?? null) : null };
}

/** What Slurm last gave the job when it asked for nothing. */
function defaultGrantMib(lessons: Lesson[]): number {
  const left = lessons.findLast(({ sent, grantedBytes }) => sent === null && grantedBytes > 0);
  return (left?.grantedBytes ?? Infinity) / MIB;
}

/** Where Slurm hands out whole cores, a job that asks for one CPU gets the memory of two. */
function sharesOf(form: MemoryForm, ask: Ask, lessons: Lesson[]): number {
  const least = ask.shares[form];
  const like = lessons.findLast(
    ({ sent, cpus, grantedBytes }) => sent?.form === form && cpus === least && grantedBytes > 0,
  );
  if (form !== "mem-per-cpu" || !like?.sent) return least;
  return Math.max(least, Math.round(like.grantedBytes / MIB / like.sent.mib));
}

function wholeNodeMib(partitions: Partition[], inForm: (mib: number) => number): number {
  return inForm(Math.min(...partitions.flatMap(({ nodes }) => nodes.map((n) => n.memoryMib))));
}

function largest(lessons: Lesson[], key: keyof Lesson & `${string}${"Bytes" | "Ms"}`): number {
  return Math.max(0, ...lessons.map((lesson) => lesson[key] ?? 0));
}

function latest(lessons: Lesson[], matches: (lesson: Lesson) => boolean): number {
  return lessons.findLast(matches)?.atMs ?? 0;
}
