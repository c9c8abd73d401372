/** A launch as a server orders it, and how a worker completes it with what only it knows. */
import { cpusIn } from "../core/surroundings.js";
import type { Launch } from "./launch.js";

export interface LaunchOrder extends Omit<Launch, "env"> {
  /** The submitter's environment; null for the worker's own. */
  env: Launch["env"] | null;
  /** The size for thread pools, unless the user has set one; null to leave them alone. */
  threads: number | null;
}

/**
 * The variables by which snug sizes thread pools. OpenBLAS, MKL, BLIS and numexpr follow the first.
 * Their own would beat it, even where the command sets it for itself, so those are never set.
 */
const THREAD_VARIABLES = ["OMP_NUM_THREADS", "RAYON_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"];
const THREAD_SETTING = /_NUM_THREADS$|^(VECLIB_MAXIMUM|NUMEXPR_MAX)_THREADS$|^OMP_THREAD_LIMIT$/;

/** The runs of a batch share one environment, which is searched once. */
const settingThreads = new WeakMap<Launch["env"], boolean>();

/** These variables hold snug's own secrets, or are true only of the worker's own process. */
const WITHHELD = /^(SNUG_TOKEN.*|SNUG_SERVER_.*|SNUG_RUN_HOME|PWD|OLDPWD)$/;

/** The part of a worker's environment that its attempts get. */
export function ownEnvironment(env: NodeJS.ProcessEnv, token: string | null): Launch["env"] {
  const passed = Object.entries(env).filter(
    ([name, value = ""]) => !WITHHELD.test(name) && (token === null || !value.includes(token)),
  );
  return Object.freeze(Object.fromEntries(passed)) as Launch["env"];
}

export function completeLaunch(order: LaunchOrder, ownEnv: Launch["env"]): Launch {
  const env = order.env ?? ownEnv;
  return {
    ...order,
    env,
    attemptEnv: {
      ...(order.env === null ? { PWD: order.cwd } : {}),
      // Python holds back what it writes to a pipe, and loses that when it is killed.
      ...(env.PYTHONUNBUFFERED === undefined ? { PYTHONUNBUFFERED: "1" } : {}),
      ...threadCounts(env, order),
      ...order.attemptEnv,
    },
  };
}

function threadCounts(env: Launch["env"], order: LaunchOrder): Record<string, string> {
  if (order.threads === null) return {};
  if (!settingThreads.has(env)) settingThreads.set(env, setsThreads(env));
  if (settingThreads.get(env) || setsThreads(order.attemptEnv)) return {};
  const narrowed = order.surroundings?.cpus;
  const threads = Math.max(
    order.grant.cpus,
    Math.min(order.threads, narrowed ? cpusIn(narrowed).length : Infinity),
  );
  const names = [...THREAD_VARIABLES, "SNUG_THREADS"];
  return Object.fromEntries(names.map((name) => [name, String(threads)]));
}

/** A value equal to `SNUG_THREADS` is what snug gave the run that submitted this one. */
function setsThreads(env: Launch["env"]): boolean {
  const isSnugs = (name: string): boolean =>
    THREAD_VARIABLES.includes(name) && env[name] === env.SNUG_THREADS;
  return Object.keys(env).some((name) => THREAD_SETTING.test(name) && !isSnugs(name));
}
