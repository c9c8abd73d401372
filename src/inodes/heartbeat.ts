/** `snug admit` with no command returns at once, and leaves a process to renew its reservation. */
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { Domain } from "../core/inodes/domain.js";
import { identify, isRunning } from "../system/process-identity.js";
import { prolong } from "./gate.js";
import { heartbeatMs } from "./hold.js";
import type { InodeRequest } from "./holders.js";

const LOOK_MS = 500;

interface Orders {
  domain: Domain;
  request: InodeRequest;
}

export function startHeartbeat(orders: Orders): void {
  const args = [...process.argv.slice(1, 2), "admit", "--heartbeat", JSON.stringify(orders)];
  spawn(process.execPath, args, { cwd: "/", detached: true, stdio: "ignore" }).unref();
}

/** Ends when the holder does, or at the first beat after its reservation is released. */
export async function sendHeartbeats(ordersJson: string): Promise<void> {
  const { domain, request } = JSON.parse(ordersJson) as Orders;
  const holder = identify(request.pid);
  for (let isAlive = true, isHeld = true; isAlive && isHeld;) {
    const dueAt = performance.now() + heartbeatMs(domain);
    while (isAlive && performance.now() < dueAt) {
      await sleep(Math.min(LOOK_MS, heartbeatMs(domain)));
      isAlive = holder !== null && isRunning(holder);
    }
    // This also removes a holder that has ended, so other hosts need not wait out its lease.
    isHeld = await prolong(domain, request.holder, request.pid).catch(() => true);
  }
}
