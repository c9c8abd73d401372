/** What the real monitor reads and writes, on the machine of the process that is running. */
import { MIB } from "../../src/core/units.js";
import type { Machine } from "./machine.js";
import { stage } from "./stage.js";

const here = () => stage.world.clock.current!.machine as Machine;
const executionOf = (pid: number) => stage.world.executions[Math.floor(pid / 2) - 1]!;
const bytesOf = (mib: number) => Math.round(mib * MIB);

/** A command is one process, and its keeper has the next pid. */
export class ProcessTable {
  scan() {}

  read(pid: number) {
    return { pid, name: "keeper", reapedCpuMs: null, reapedPageFaults: 0 };
  }

  tree(keeperPid: number) {
    const { pid, report, usedMib } = executionOf(keeperPid);
    const faults = { pageFaults: 0, reapedPageFaults: 0 };
    return report ? [] : [{ pid, name: "script", residentBytes: bytesOf(usedMib), ...faults }];
  }
}

export function readTreeMemory([{ residentBytes }]) {
  return { neededBytes: residentBytes, parts: [], settled: true };
}

export function readHostMemory() {
  return { neededBytes: bytesOf(here().usedMib), availableBytes: Infinity };
}

export function readActivity({ members: [{ pid }] }) {
  return executionOf(pid).isBlocked ? "blocked" : "busy";
}

export class RoomGauge {
  private readonly machine = here();

  read() {
    const { capacity, outside, places } = this.machine;
    return { capacity, outside, places, usualOutsideMemoryMib: 0, pause: null };
  }

  readMemory() {
    return { roomBytes: this.machine.roomMib * MIB, distressBytes: 0 };
  }

  isTight() {
    return false;
  }

  confirm() {}
}

/** A claim's path is its attempt's key. */
export const claims = {
  readClaim: (key: string) => here().claims.get(key)?.execution?.file ?? "missing",

  deliverPauseOrder(key: string, _claim: unknown, order) {
    here().claims.get(key)!.execution!.orderPause(order);
    return true;
  },

  writePauseNote(_key: string, claim, note) {
    claim.pauseNote = note;
  },
};
