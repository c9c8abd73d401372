/** Starts the production server and the production worker inside a simulated process. */
import { pino } from "pino";
import { Agent } from "../../src/worker/agent.js";
import { SERVER_DEFAULTS } from "../../src/api/defaults.js";
import { leaderHandlers } from "../../src/server/http/handlers.js";
import { routesOf } from "../../src/server/http/route.js";
import { Term } from "../../src/server/lead/term.js";
import { StateDisk } from "../../src/server/home/state-disk.js";
import type { World } from "./world.js";

export const LEASE_MS = 2000;

const log = pino({ enabled: false });
const SETTINGS = {
  ...SERVER_DEFAULTS,
  leaseMs: LEASE_MS,
  worker: true,
  labels: [],
  listen: null,
  database: null,
  onEnd: null,
};

/** How much room the real disk has must not matter. */
class RoomyDisk extends StateDisk {
  override admit() {}
}

export async function startServer({ home, database, keepRuns }: World) {
  const basis = { home, settings: { ...SETTINGS, keepRuns }, log, disk: new RoomyDisk(home) };
  const term = await Term.begin(basis, database.connect(), null);
  return { term, routes: routesOf(leaderHandlers(term.context)) };
}

export async function runWorker({ home }: World, name: string) {
  const remote = { servers: ["http://127.0.0.1:1"], token: "token" };
  const agent = await Agent.open({ home, name, remote, labels: [], tell() {} });
  await agent.run();
}
