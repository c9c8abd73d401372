/** Says beforehand that a logout would end the server or a worker, and the runs with it. */
import { homeFolder } from "../system/home.js";
import { doomedUnitOf, hasUserManager, lingers, type DoomedUnit } from "../system/logind.js";
import { otherHostOf, readOwner } from "../system/owner.js";
import { identify } from "../system/process-identity.js";

export interface LogoutWarning {
  detail: string;
  remedy: string;
}

const RESTARTS = { server: "run snug server stop", worker: "restart the worker" } as const;

/** Goes by where the server is now, or else by where this process would start it. */
export function logoutWarning(): LogoutWarning | null {
  const owner = readOwner(homeFolder());
  const isElsewhere = owner !== null && otherHostOf(owner) !== null;
  if (process.env.SNUG_SERVER || isElsewhere) return null;
  if (owner !== null && identify(owner.pid) !== null) {
    return describe(doomedUnitOf(owner.pid), "server");
  }
  return lingers() && hasUserManager() ? null : describe(doomedUnitOf("self"), "server");
}

/** For the worker that this process is. */
export function workerLogoutWarning(): LogoutWarning | null {
  return describe(doomedUnitOf("self"), "worker");
}

function describe(unit: DoomedUnit | null, what: keyof typeof RESTARTS): LogoutWarning | null {
  if (unit === null) return null;
  const kills = `logging out will kill the ${what} and its runs`;
  if (unit.kind === "manager") {
    const detail = `${kills} (they are under a user@.service that does not linger)`;
    return { detail, remedy: `run loginctl enable-linger ${unit.user}` };
  }
  const first = lingers() ? "" : "run loginctl enable-linger, then ";
  return { detail: `${kills} (logind's KillUserProcesses)`, remedy: first + RESTARTS[what] };
}
