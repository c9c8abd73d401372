/** What this machine lets a worker measure and enforce, for `snug doctor`. */
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { count, formatMib } from "../core/units.js";
import { hasUserManager, lingers } from "../system/logind.js";
import { openHomeCgroup } from "./cgroups/home-cgroup.js";
import { scopeGivesLimits } from "./delegation.js";
import { searchGpus, type GpuSearch } from "./gpus.js";
import { compiledKeeperPath } from "./keepers/locate.js";
import { chooseKeeper, type KeeperProgram } from "./keepers/program.js";
import { readMemoryPressure } from "./room/host.js";
import { RoomGauge } from "./room/room-gauge.js";

export interface Finding {
  name: string;
  status: "ok" | "limited";
  detail: string;
  remedy: string | null;
}

/** Tries each thing for real, and leaves nothing behind. */
export async function diagnose(home: string): Promise<Finding[]> {
  const launcher = describeLauncher(await tryKeeper(home));
  return [
    launcher,
    ...tryLimits(home),
    describeRoom(home),
    describePressure(),
    ...describeGpus(await searchGpus()),
  ];
}

function ok(name: string, detail: string): Finding {
  return { name, status: "ok", detail, remedy: null };
}

function limited(name: string, detail: string, remedy: string | null): Finding {
  return { name, status: "limited", detail, remedy };
}

async function tryKeeper(home: string): Promise<KeeperProgram> {
  if (existsSync(compiledKeeperPath(home))) return chooseKeeper(home, "auto");
  const scratch = mkdtempSync(join(tmpdir(), "snug-doctor-"));
  try {
    return await chooseKeeper(scratch, "auto");
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function describeLauncher({ launcher, fallbackReason }: KeeperProgram): Finding {
  if (launcher === "keeper") return ok("launcher", "the C keeper");
  const detail =
    `the Node launcher, because ${fallbackReason}. Starts are slower, each running attempt costs ` +
    "a Node process, the peak of a very short command is unknown, and without cgroups a process " +
    "that detaches itself can outlive its attempt";
  const remedy = "install a C compiler, then restart the server";
  return limited("launcher", detail, process.platform === "linux" ? remedy : null);
}

function tryLimits(home: string): Finding[] {
  // A name of its own keeps the trial clear of a running server's cgroup.
  const { cgroup, passedOver } = openHomeCgroup(`${home}\ndoctor ${process.pid}`, "auto");
  cgroup?.close();
  if (cgroup !== null) {
    const detail = `cgroup v${cgroup.version}, beneath ${dirname(cgroup.path)}`;
    const limits = ok("limits", [detail, ...passedOver].join("; "));
    if (cgroup.weightPath !== null) {
      return [limits, ok("cpu weights", "busy CPUs are shared in proportion to grants")];
    }
    return [limits, noWeights("have the cpu controller delegated to this user as well")];
  }
  if (scopeGivesLimits()) {
    return [
      ok("limits", "cgroup v2, in a scope that the server asks systemd for"),
      ok("cpu weights", "shared in proportion to grants, if systemd delegates the cpu controller"),
    ];
  }
  if (process.platform !== "linux") {
    const detail = "the watchdog, which reads memory from ps; peak cores are not measured";
    return [limited("limits", detail, null), noWeights(null)];
  }
  const detail = "the watchdog, which samples memory, so a command can briefly pass its limit";
  return [limited("limits", [detail, ...passedOver].join("; "), cgroupRemedy()), noWeights(null)];
}

function cgroupRemedy(): string {
  if (!hasUserManager()) return "start the server in a delegated cgroup that holds nothing else";
  if (lingers()) return "have systemd delegate the memory controller to user@.service";
  return "run loginctl enable-linger, then snug server stop; a scope without linger ends at logout";
}

function noWeights(remedy: string | null): Finding {
  const detail = "none without a cpu cgroup, so busy CPUs are shared by thread and not by grant";
  return limited("cpu weights", detail, remedy);
}

function describeRoom(home: string): Finding {
  const gauge = new RoomGauge({ home, cpus: null, memoryMib: null });
  const { capacity, outside, pause } = gauge.read(0, 0);
  const { cpus, memoryMib, reserveMib } = gauge.detected;
  const detail =
    `${count(capacity.cpus, "CPU")}, set by ${cpus.by}; ${formatMib(capacity.memoryMib)}, set by ` +
    `${memoryMib.by} less a reserve of ${formatMib(reserveMib)}; ` +
    `${formatMib(outside.memoryMib)} of that is in use now`;
  if (pause === null) return ok("room", detail);
  if (pause.kind === "disk_full") {
    return limited("room", `${detail}; the disk is full, so starts wait`, `free space in ${home}`);
  }
  return limited("room", `${detail}; memory is short, so starts wait`, "end other work");
}

function describeGpus(search: GpuSearch): Finding[] {
  if (search.kind === "absent") return [];
  if (search.kind === "failed") {
    const remedy = "mend the driver; a worker keeps asking it, and needs no restart";
    return [limited("gpus", `${search.cause}, so runs that need a GPU wait`, remedy)];
  }
  const { CUDA_VISIBLE_DEVICES: visible } = process.env;
  const within = visible === undefined ? "" : ` within CUDA_VISIBLE_DEVICES=${visible}`;
  const kinds = search.gpus.map(({ card, slice }) => `${card.model}${slice ? " in slices" : ""}`);
  const named = kinds.length === 0 ? "" : `: ${[...new Set(kinds)].join(", ")}`;
  return [ok("gpus", `${count(kinds.length, "GPU")}${within}${named}`)];
}

function describePressure(): Finding {
  const pressure = readMemoryPressure();
  if (pressure !== null) {
    return ok("memory pressure", `work stalled on memory for ${pressure.some}% of the last 10 s`);
  }
  const detail = "this system does not report it, so starts wait only when memory is nearly gone";
  const remedy = process.platform === "linux" ? "boot Linux 4.20 or later with psi=1" : null;
  return limited("memory pressure", detail, remedy);
}
