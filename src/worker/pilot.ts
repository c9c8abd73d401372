/** What each pilot job runs: `node slurm-pilot.cjs ORDER_FILE`. */
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { PilotOrder } from "../api/pilot-order.js";
import { ApiError } from "../client/errors.js";
import { LEAVES_AT_LABEL } from "../core/scheduler/time-limit.js";
import { systemCause } from "../system/system-error.js";
import { Agent } from "./agent.js";

/** The server dismisses an idle pilot much sooner. This is for one whose server is out of reach. */
const UNATTENDED_MS = 60_000;
const CHECK_MS = 1000;

/** A pilot's state needs a lock and goes with the job, so it is kept on the node. */
async function work(order: PilotOrder, home: string): Promise<void> {
  const { name, cpus, memoryMib, launcher } = order;
  if (order.nodeOptions !== undefined) process.env.NODE_OPTIONS = order.nodeOptions;
  const agent = await Agent.open({
    ...{ name, home, cpus, memoryMib, launcher, limits: "watchdog" },
    remote: { servers: [order.server], token: order.token },
    labels: [`pool=${order.pool}`, `${LEAVES_AT_LABEL}=${Date.now() + order.stayMs}`],
    tell: (message) => console.error(`snug: ${message}`),
  });
  process.on("SIGTERM", () => agent.stop());
  setInterval(() => {
    if (agent.idleMs() > UNATTENDED_MS) agent.stop();
  }, CHECK_MS);
  await agent.run();
}

async function main(path: string): Promise<number> {
  process.umask(0o077);
  const home = mkdtempSync(join(tmpdir(), "snug-pilot-"));
  try {
    await work(JSON.parse(readFileSync(path, "utf8")) as PilotOrder, home);
    return 0;
  } catch (error) {
    // The server dismisses a pilot by revoking its token.
    if (error instanceof ApiError && error.code === "unauthorized") return 0;
    console.error(`snug: ${systemCause(error)}`);
    return 1;
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

void main(process.argv[2] ?? "").then((status) => process.exit(status));
