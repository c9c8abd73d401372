import type { WhyView } from "../../api/views.js";
import { pausesText, SERVER_PAUSED } from "../../core/pause-text.js";
import { aheadOf, lacksStored, rivalsOf, type Ahead } from "../../core/scheduler/ahead.js";
import type { Awaited } from "../../core/scheduler/conditions.js";
import { describeDeadlines } from "../../core/scheduler/deadlines.js";
import { amounts, describeOutlook, describeReason } from "../../core/scheduler/describe.js";
import { explain, type Reason } from "../../core/scheduler/explain.js";
import { startsInMs } from "../../core/scheduler/outlook.js";
import { inWholeCpus } from "../../core/scheduler/resources.js";
import { factsOf } from "../../core/scheduler/run-facts.js";
import {
  isBlocked,
  runtimeMsOf,
  stateOf,
  type Attempt,
  type Run,
} from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import { kindFor } from "../../core/scheduler/worker-kind.js";
import { describeLearned } from "../../core/sizing/describe.js";
import { isEnd } from "../../core/states.js";
import { count, formatDuration, formatMib } from "../../core/units.js";
import { exitStatusText } from "../../wording/run.js";
import type { Context } from "../context.js";
import { noSuchRun } from "../refusal.js";
import { pausesView, runView, snakeCased } from "../views.js";
import type { WaitKind } from "./wait-reasons.js";
import { frozenInCap, heldText, pauseNow } from "./why-paused.js";

type Parts = Pick<Context, "engine" | "store" | "executor">;
type Answer = WhyView & { reason: { kind: WaitKind } | null };

const LISTED_DEPENDENCIES = 5;

export function why(parts: Parts, id: number): Promise<Answer> {
  return parts.engine.step(async () => {
    const [run] = await parts.engine.currentRuns({ ids: [id] });
    if (run === undefined) throw await noSuchRun(parts.store, id);
    const known = {
      id,
      state: stateOf(run),
      sizing: describeSizing(run),
      pause: null,
      starts_in_ms: null,
    };
    const { state } = parts.engine;
    const paused = pauseNow(state, id);
    if (paused !== null) {
      return { ...known, text: `running: ${paused.text}`, reason: null, pause: paused.pause };
    }
    if (known.state !== "waiting") {
      return { ...known, text: `${known.state}: ${describeProgress(run, state)}`, reason: null };
    }

    if (run.spec.settings.held) {
      return { ...known, text: `waiting: ${heldText(run)}`, reason: { kind: "held" } };
    }
    // A pause does not hold back a run that is already assigned.
    if (parts.engine.meta.paused && run.stage.kind === "ready") {
      const text = `waiting: ${SERVER_PAUSED}`;
      return { ...known, text, reason: { kind: "server_paused" } };
    }
    const elsewhere = isBlocked(run) ? null : parts.executor.explain(run);
    if (elsewhere !== null) {
      const reason = { ...snakeCased(elsewhere.facts), kind: elsewhere.facts.kind };
      return { ...known, text: `waiting: ${elsewhere.text}`, reason };
    }
    const reason = await reasonFor(parts, run);
    const ahead = await countAhead(parts, run);
    const inMs = startsInMs(state, run, reason, ahead, Date.now());
    const frozen = reason.kind === "job_cap" ? frozenInCap(state, run, reason) : [];
    const clauses = [
      ...frozen,
      ...describeOutlook(ahead, inMs),
      ...describeDeadlines(run, Date.now()),
    ];
    return {
      ...known,
      text: [`waiting: ${describeReason(reason)}`, ...clauses].join("; "),
      reason: { ...snakeCased(withWholeCpus(reason)), kind: reason.kind, ahead: ahead.count },
      starts_in_ms: inMs,
    };
  });
}

async function countAhead({ engine: { state }, store }: Parts, run: Run): Promise<Ahead> {
  const rivals = isBlocked(run) ? [] : rivalsOf(state, run);
  for (const rival of rivals.filter((one) => lacksStored(one, run))) {
    const { key, horizon } = rival.lane;
    rival.count += await store.count({ lane: key, above: horizon ?? 0, below: run.id });
  }
  return aheadOf(state, run, rivals);
}

/** A need is rounded up and what is free down, so that the one still exceeds the other. */
function withWholeCpus(reason: Reason): object {
  const whole: Record<string, unknown> = { ...reason };
  if ("need" in reason) whole.need = inWholeCpus(reason.need);
  if ("itsNeed" in reason) whole.itsNeed = inWholeCpus(reason.itsNeed);
  if ("free" in reason) whole.free = { ...reason.free, cpus: Math.floor(reason.free.cpus) };
  return whole;
}

async function reasonFor({ engine, store }: Parts, run: Run): Promise<Reason> {
  const first: Awaited[] = [];
  const stuck: typeof first = [];
  let total = 0;
  for await (const edges of isBlocked(run) ? store.edgesOf([run.id]) : []) {
    total += edges.length;
    for (const { after_id: id, state, until } of edges) {
      const listed = isEnd(state) ? stuck : first;
      if (listed.length < LISTED_DEPENDENCIES) {
        listed.push(until && until !== "success" ? { id, state, until } : { id, state });
      }
    }
  }
  if (total === 0) return explain(engine.state, run, Date.now());
  return { kind: "dependencies", runs: stuck.length > 0 ? stuck : first, total };
}

function describeProgress(run: Run, state: State): string {
  const attempt: Attempt | undefined = run.attempts.at(-1);
  if (attempt === undefined) return run.message ?? "it never started";
  const { grant, worker, result } = attempt;
  const pauses = (result ?? state.running.get(run.id))?.pauses;
  const ranMs = runtimeMsOf(attempt, { endedAt: result?.endedAt ?? Date.now(), pauses });
  const granted = amounts(grant);
  const besides = pauses
    ? `; it was also ${pausesText(pausesView({ ...pauses, isPaused: false }))}`
    : "";
  const ran = `${formatDuration(ranMs)} on ${worker} with ${granted}${besides}`;
  const { stage } = run;
  if (stage.kind === "cancelling") return `${ran}; it is being cancelled`;
  if (stage.kind !== "ended") return ran;
  const exited = `exit status ${exitStatusText(runView(run, state)) ?? "unknown"} after ${ran}`;
  if (run.message === null) return exited;
  // The message of a command that failed by itself is only a remark.
  const hasFailedItself = result?.outcome === "failed" && result.endedAt === stage.at;
  return hasFailedItself ? `${exited}; ${run.message}` : run.message;
}

/** How its request is reached. The job may have learned more since a run that has started. */
function describeSizing(run: Run): string {
  const now = describeRequestNow(run);
  const attempt = run.attempts.at(-1);
  if (
    stateOf(run) === "waiting" ||
    attempt === undefined ||
    run.spec.settings.rules.memory.kind === "range"
  )
    return now;
  return `its grant was ${describeOrigin(run, attempt)}; for the next run: ${now}`;
}

function describeOrigin(run: Run, attempt: Attempt): string {
  const killed = run.attempts.findLast(
    (earlier) => earlier !== attempt && earlier.result?.outcome === "out_of_memory",
  );
  if (killed !== undefined && killed.grant.memoryMib < attempt.grant.memoryMib) {
    return `raised after attempt ${killed.id.number} ran out of memory`;
  }
  if (attempt.source !== "learned") return "a guess";
  const runs = attempt.learnedRuns;
  return `learned from ${runs > 0 ? count(runs, "run") : "an out-of-memory kill"}`;
}

function describeRequestNow(run: Run): string {
  const { settings } = run.spec;
  const { rules } = settings;
  if (stateOf(run) === "waiting" && run.floorMib > 0) {
    return `it asks for at least ${formatMib(run.floorMib)}, because it ran out of memory`;
  }
  if (rules.memory.kind === "range") return "its memory is as declared";
  const learned = describeLearned(run.job.history, rules, factsOf(run), run.job.running);
  const { guess } = rules;
  if (guess?.floor && guess.mib >= (learned.memoryMib ?? 0)) {
    return `it asks for ${formatMib(guess.mib)} as submitted, which only --memory auto lowers`;
  }
  const usual = kindFor(settings, run.choice).describeDefault(settings);
  const share = guess ? `the ${formatMib(guess.mib)} it asked for` : usual;
  const fallback = `so it gets ${share}`;
  if (!rules.learn) return `learning is off, ${fallback}`;
  if (learned.memoryMib === null) return `${learned.text}, ${fallback}`;
  return `${learned.text}; ${learned.source}`;
}
