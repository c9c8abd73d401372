/** Which NVIDIA GPUs this worker may hand out, and who is using them, as `nvidia-smi` tells it. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { errorMessage } from "../system/system-error.js";

/** A whole card, or a MIG slice of one. */
export interface Gpu {
  /** Its name in `CUDA_VISIBLE_DEVICES`: an index, or a UUID. */
  device: string;
  uuid: string;
  card: { index: string; uuid: string; model: string };
  /** Null for a whole card. A profile is a slice's size, such as `1g.5gb`. */
  slice: { profile: string | null } | null;
}

export type GpuSearch =
  /** There is no `nvidia-smi`, or `CUDA_VISIBLE_DEVICES` is empty. */
  { kind: "absent" } | { kind: "failed"; cause: string } | { kind: "listed"; gpus: Gpu[] };

export interface GpuProcess {
  /** Null where the driver does not tell. */
  pid: number | null;
  uuid: string;
}

const PROGRAM = "nvidia-smi";
const ANSWER_WITHIN_MS = 10_000;
const CAUSE_LENGTH = 300;
const CARD = /^GPU (\d+): (.*) \(UUID: (GPU-[^\s)]+)\)/;
const SLICE = /^\s+MIG (\S+)\s+Device\s+\d+: \(UUID: (MIG-[^\s)]+)\)/;
/** A slice's older name, which has its card's UUID. Newer drivers take it, but do not list it. */
const SLICE_BY_PLACE = /^MIG-(GPU-[^/]+)\/\d+\/\d+$/;
/** This process stays on a card to serve its clients, which are listed separately. */
const MPS_SERVER = "nvidia-cuda-mps-server";

/** Calls that have outlasted their time. One that is stuck in the driver outlasts even SIGKILL. */
const overdue = new Set<object>();

/** The search starts no process on a machine without `nvidia-smi`. */
export async function searchGpus(): Promise<GpuSearch> {
  const { PATH = "", CUDA_VISIBLE_DEVICES: visible } = process.env;
  const installed = PATH.split(delimiter).some((folder) => existsSync(join(folder, PROGRAM)));
  if (!installed || visible === "") return { kind: "absent" };
  try {
    const all = parseList(await ask(["-L"]));
    return { kind: "listed", gpus: visible === undefined ? all : withinVisible(all, visible) };
  } catch (error) {
    const cause = errorMessage(error);
    return /No devices (were )?found/.test(cause)
      ? { kind: "listed", gpus: [] }
      : { kind: "failed", cause };
  }
}

/** Null if the driver did not answer. */
export async function readGpuProcesses(): Promise<GpuProcess[] | null> {
  const args = ["--query-compute-apps=pid,gpu_uuid,process_name", "--format=csv,noheader"];
  const lines = await ask(args).catch(() => null);
  if (lines === null) return null;
  return lines.flatMap((line) => {
    const [pid = "", uuid = "", ...name] = line.split(",").map((cell) => cell.trim());
    // The driver's notices come between the rows.
    if (!/^(GPU|MIG)-/.test(uuid) || basename(name.join()) === MPS_SERVER) return [];
    return [{ pid: /^\d+$/.test(pid) ? Number(pid) : null, uuid }];
  });
}

/** A card that is cut into slices can be used only through them. */
function parseList(lines: string[]): Gpu[] {
  const gpus: Gpu[] = [];
  for (const line of lines) {
    const [, index, model = "", cardUuid = ""] = CARD.exec(line) ?? [];
    if (index !== undefined) {
      const card = { index, uuid: cardUuid, model };
      gpus.push({ device: index, uuid: cardUuid, card, slice: null });
    }
    const [, profile, uuid = ""] = SLICE.exec(line) ?? [];
    const last = gpus.at(-1);
    if (profile === undefined || last === undefined) continue;
    if (last.slice === null) gpus.pop();
    gpus.push({ device: uuid, uuid, card: last.card, slice: { profile } });
  }
  return gpus;
}

/** As in CUDA, a UUID may be cut short, and the list ends at an entry that names no new device. */
function withinVisible(all: Gpu[], visible: string): Gpu[] {
  const given: Gpu[] = [];
  for (const entry of visible.split(",")) {
    const named = namedBy(entry.trim(), all);
    const isNew = named.every(({ uuid }) => !given.some((gpu) => gpu.uuid === uuid));
    if (named.length === 0 || !isNew) break;
    given.push(...named);
  }
  return given;
}

function namedBy(device: string, all: Gpu[]): Gpu[] {
  const byUuid = /^(GPU|MIG)-/.test(device);
  const own = all.find((gpu) => (byUuid ? gpu.uuid.startsWith(device) : gpu.device === device));
  if (own !== undefined) return [{ ...own, device }];
  const place = SLICE_BY_PLACE.exec(device)?.[1];
  const slices = all.filter(({ card }) =>
    byUuid ? card.uuid.startsWith(place ?? device) : card.index === device,
  );
  if (place === undefined) return slices;
  return slices
    .slice(0, 1)
    .map(({ card }) => ({ device, uuid: device, card, slice: { profile: null } }));
}

/** The lines that it printed. It rejects with the cause in words. */
function ask(args: string[]): Promise<string[]> {
  const silence = new Error(`${PROGRAM} did not answer in ${ANSWER_WITHIN_MS / 1000} s`);
  if (overdue.size > 0) return Promise.reject(silence);
  return new Promise((resolve, reject) => {
    const child = execFile(PROGRAM, args, (error, stdout, stderr) => {
      clearTimeout(timer);
      overdue.delete(child);
      if (error === null) resolve(stdout.split("\n"));
      else reject(failure(`${stdout}\n${stderr}`, error.signal ?? error.code));
    });
    const timer = setTimeout(() => {
      overdue.add(child);
      child.kill("SIGKILL");
      reject(silence);
    }, ANSWER_WITHIN_MS).unref();
  });
}

/** `nvidia-smi` prints its complaints on either stream, among the cards that it could list. */
function failure(output: string, status: unknown): Error {
  const lines = output.split("\n").filter((line) => !CARD.test(line) && !SLICE.test(line));
  const words = lines.join(" ").replace(/\s+/g, " ").trim().slice(0, CAUSE_LENGTH);
  return new Error(`${PROGRAM} failed (${words || `status ${String(status)}`})`);
}
