import { asFacts, type GivenFacts } from "./facts.js";
import type { JobHistory } from "./history.js";
import { LEARN_RUNS } from "./percentile.js";
import { RAISE_FACTOR, type Raise, type RAISE_EFFECTS } from "./raise.js";
import { leastMemoryMib, type SizingRules } from "./size-run.js";
import { historyFor, suggest, type Basis } from "./suggest.js";

export interface RaiseInForce {
  mib: number;
  runId: number;
  successesLeft: number;
  /** It ends sooner if that run succeeds with a peak that explains the kill. */
  endsWithRun: boolean;
  /** Runs with a smaller input are not raised. */
  leastInputBytes: number | null;
  effect: (typeof RAISE_EFFECTS)[number];
}

/** The raise that the job's policy keeps for a run with these facts, and what comes of it. */
export function raiseInForce(
  history: JobHistory,
  rules: SizingRules,
  facts: GivenFacts,
): RaiseInForce | null {
  const { basis, kill } = suggest(historyFor(history, rules), rules, asFacts(facts));
  const isAdaptive = rules.policy === "adaptive";
  const raise = isAdaptive ? kill : history.raise;
  if (!raise) return null;
  return {
    mib: raise.mib,
    runId: raise.runId,
    successesLeft: LEARN_RUNS - raise.laterSuccesses,
    endsWithRun: isAdaptive,
    leastInputBytes: kill?.inputBytes ? Math.ceil(kill.inputBytes / RAISE_FACTOR) : null,
    effect: effectOf(raise, history, rules, basis),
  };
}

function effectOf(
  { mib, runId }: Raise,
  history: JobHistory,
  rules: SizingRules,
  basis: Basis,
): RaiseInForce["effect"] {
  const killedWithMib = history.openKills.find((kill) => kill.runId === runId)?.grantedMib ?? 0;
  if (mib <= killedWithMib) return mib === rules.memory.max ? "at_maximum" : "at_ceiling";
  if (!rules.learn || rules.memory.kind !== "auto" || mib <= leastMemoryMib(rules)) return "unused";
  if (basis.kind === "nothing") return "too_early";
  return basis.kind === "raise" ? "raised" : "covered";
}
