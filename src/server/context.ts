import type { Logger } from "pino";
import type { ServerSettings } from "../api/defaults.js";
import type { Store } from "../store/store.js";
import type { Tokens } from "./access/tokens.js";
import type { Dashboard } from "./dashboard/dashboard.js";
import type { Engine } from "./engine/engine.js";
import type { Fleet } from "./fleet/fleet.js";
import type { StateDisk } from "./home/state-disk.js";
import type { EndHook } from "./hooks/end-hook.js";
import type { FollowUps } from "./hooks/follow-ups.js";
import type { Traces } from "./insight/traces.js";
import type { LazyExecutor } from "./launch/executor.js";
import type { LocalWorker } from "./launch/local-worker.js";
import type { Readers } from "./logs/readers.js";
import type { Tally } from "./metrics/tally.js";
import type { Schedules } from "./schedules/schedules.js";
import type { Watches } from "./watch/watches.js";

/** The parts of a running server. Each operation takes only those it uses. */
export interface Context {
  home: string;
  /** Tells this home from the others that share its database; null with SQLite. */
  homeId: string | null;
  /** Where other machines reach this server; null without `--listen`. */
  address: string | null;
  settings: ServerSettings;
  log: Logger;
  disk: StateDisk;
  store: Store;
  tokens: Tokens;
  engine: Engine;
  /** Null under `--no-worker`. */
  local: LocalWorker | null;
  fleet: Fleet;
  executor: LazyExecutor;
  watches: Watches;
  readers: Readers;
  schedules: Schedules;
  tally: Tally;
  endHook: EndHook;
  followUps: FollowUps;
  traces: Traces;
  dashboard: Dashboard;
}
