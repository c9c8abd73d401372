/** The fields of sacct's `--format`. */
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { MINUTE_MS } from "../../core/units.js";
import { OWN_NAME } from "./call.js";
import { exitOf, fileOf, GID, tresOf, UID, USER, type Job } from "./job-facts.js";
import { cpuClock, longClock, sizeText, timeText } from "./notation.js";

/** A job has one line for itself, and once it has started, one for its script: the step `batch`. */
export interface AccountRow {
  job: Job;
  isStep: boolean;
  /** Of sizes, if `--units` names one. */
  unit: string | undefined;
  hasPeakInBytes: boolean;
}

/** A negative width aligns to the left. */
export interface AccountField {
  name: string;
  width: number;
  valueOf: (row: AccountRow) => string | number | undefined;
}

type ValueOf = (job: Job, row: AccountRow) => string | number | undefined;

const ofJob =
  (valueOf: ValueOf): ValueOf =>
  (job, row) =>
    row.isStep ? "" : valueOf(job, row);
const ofStep =
  (valueOf: ValueOf): ValueOf =>
  (job, row) =>
    row.isStep ? valueOf(job, row) : "";
const step = ({ isStep }: AccountRow): string => (isStep ? ".batch" : "");
const seconds = (ms: number): number => Math.floor(ms / 1000);
const waitedMs = (job: Job): number =>
  Math.max(0, (job.started ?? job.ended ?? Date.now()) - job.submitted);
const cpuTimeMs = (job: Job): number => seconds(job.elapsedMs) * job.cpus * 1000;

const MEASURED: Record<string, [width: number, ValueOf]> = {
  Account: [10, ({ account }) => account],
  AllocCPUS: [10, ({ cpus }) => cpus],
  AllocNodes: [10, ({ attempt }) => (attempt ? 1 : 0)],
  AllocTRES: [10, (job, { unit }) => job.attempt && tresOf(job, unit)],
  Cluster: [10, () => OWN_NAME],
  Comment: [14, ofJob(({ comment }) => comment)],
  CPUTime: [10, (job) => longClock(cpuTimeMs(job))],
  CPUTimeRAW: [10, (job) => seconds(cpuTimeMs(job))],
  DerivedExitCode: [15, ofJob(() => "0:0")],
  Elapsed: [10, ({ elapsedMs }) => longClock(elapsedMs)],
  ElapsedRaw: [10, ({ elapsedMs }) => seconds(elapsedMs)],
  Eligible: [19, ({ submitted }) => timeText(submitted)],
  End: [19, ({ ended }) => (ended === null ? "Unknown" : timeText(ended))],
  ExitCode: [8, (job, { isStep }) => exitOf(job, isStep).join(":")],
  GID: [6, ofJob(() => GID)],
  JobID: [-12, ({ id }, row) => id + step(row)],
  JobIDRaw: [-12, ({ run }, row) => run.id + step(row)],
  JobName: [10, ({ name }, { isStep }) => (isStep ? "batch" : name)],
  MaxRSS: [10, ofStep(peakOf)],
  MaxRSSNode: [10, ofStep((job, row) => peakOf(job, row) && job.node)],
  NCPUS: [10, ({ cpus }) => cpus],
  NNodes: [8, () => 1],
  NodeList: [15, ({ node }) => node || "None assigned"],
  NTasks: [8, ofStep(() => 1)],
  Partition: [10, ofJob(({ partition }) => partition)],
  Planned: [10, ofJob((job) => longClock(waitedMs(job)))],
  Priority: [10, ofJob(({ run }) => run.priority)],
  QOS: [10, ofJob(({ qos }) => qos)],
  Reason: [22, ofJob(({ code, reason }) => (code === "PD" ? reason : "None"))],
  ReqCPUS: [8, ({ cpus }) => cpus],
  ReqMem: [10, ofJob(({ memoryMib }, { unit }) => sizeText(memoryMib * 1024, unit))],
  ReqNodes: [8, () => 1],
  ReqTRES: [10, ofJob((job, { unit }) => tresOf(job, unit))],
  Reserved: [10, ofJob((job) => longClock(waitedMs(job)))],
  Restarts: [8, ofJob(({ restarts }) => restarts)],
  Start: [19, startOf],
  State: [10, stateOf],
  StdErr: [20, ofJob((job) => fileOf(job, "error"))],
  StdIn: [20, ofJob((job) => fileOf(job, "input"))],
  StdOut: [20, ofJob((job) => fileOf(job, "output"))],
  Submit: [19, ({ submitted }) => timeText(submitted)],
  Suspended: [10, () => longClock(0)],
  Timelimit: [10, ofJob(({ limitMs }) => (limitMs === null ? "UNLIMITED" : longClock(limitMs)))],
  TimelimitRaw: [
    10,
    ofJob(({ limitMs }) => (limitMs === null ? "UNLIMITED" : Math.ceil(limitMs / MINUTE_MS))),
  ],
  TotalCPU: [10, ({ attempt }) => cpuClock(attempt?.cpu_ms ?? 0)],
  UID: [6, ofJob(() => UID)],
  User: [9, ofJob(() => USER)],
  WorkDir: [20, ofJob(({ run }) => run.cwd)],
};

/** These stay empty, as they do in Slurm where they are not gathered. */
const UNMEASURED = `AdminComment AssocID AveCPU AveCPUFreq AveDiskRead AveDiskWrite AvePages AveRSS
  AveVMSize Constraints ConsumedEnergy ConsumedEnergyRaw FailedNode Flags Group Layout Licenses
  MaxDiskRead MaxDiskReadNode MaxDiskReadTask MaxDiskWrite MaxDiskWriteNode MaxDiskWriteTask MaxPages
  MaxPagesNode MaxPagesTask MaxRSSTask MaxVMSize MaxVMSizeNode MaxVMSizeTask MinCPU MinCPUNode
  MinCPUTask PlannedCPU PlannedCPURAW QOSRAW ReqCPUFreq Reservation ReservationId ResvCPU ResvCPURAW
  SubmitLine SystemComment SystemCPU TRESUsageInAve TRESUsageInMax TRESUsageInTot TRESUsageOutAve
  TRESUsageOutMax TRESUsageOutTot UserCPU WCKey WCKeyID BlockID Container DBIndex Exclusive Extra
  McsLabel OriginalSLUID OverSubscribe QOSREQ ReqCPUFreqGov ReqCPUFreqMax ReqCPUFreqMin
  ReqReservation SegmentSize SLUID TRESUsageInMaxNode TRESUsageInMaxTask TRESUsageInMin
  TRESUsageInMinNode TRESUsageInMinTask TRESUsageOutMaxNode TRESUsageOutMaxTask TRESUsageOutMin
  TRESUsageOutMinNode TRESUsageOutMinTask`.split(/\s+/);

/** In Slurm's order, which decides what an abbreviation means. */
export const SACCT_FIELDS: AccountField[] = [
  ...Object.entries(MEASURED).map(([name, [width, valueOf]]) => ({
    name,
    width,
    valueOf: (row: AccountRow) => valueOf(row.job, row),
  })),
  ...UNMEASURED.map((name) => ({ name, width: Math.max(10, name.length), valueOf: () => "" })),
].sort((a, b) => a.name.localeCompare(b.name, "en"));

/** Takes a name or its beginning, in any case, and perhaps a width, as in `state%-20`. */
export function parseFields(typed: string): AccountField[] {
  const [, name = "", width] = /^([^%]*)(?:%(-?\d{1,4}))?$/.exec(typed.trim().toLowerCase()) ?? [];
  if (name === "all") return SACCT_FIELDS;
  const field = SACCT_FIELDS.find((known) => name && known.name.toLowerCase().startsWith(name));
  if (field !== undefined) return [{ ...field, width: Number(width ?? field.width) }];
  throw new InputError(`Invalid field requested: "${excerpt(typed)}"; sacct -e lists the fields`);
}

function peakOf({ attempt }: Job, { unit, hasPeakInBytes }: AccountRow): string | undefined {
  const bytes = attempt?.peak_memory_bytes ?? null;
  if (bytes === null) return undefined;
  return hasPeakInBytes ? String(bytes) : sizeText(Math.ceil(bytes / 1024), unit);
}

function startOf({ started, ended }: Job): string {
  if (started !== null) return timeText(started);
  return ended === null ? "Unknown" : "None";
}

function stateOf(job: Job, { isStep }: AccountRow): string {
  if (!isStep) return job.code === "CA" ? `${job.state} by ${UID}` : job.state;
  const wasStopped = job.code === "TO" || (job.code === "F" && exitOf(job)[1] !== 0);
  return wasStopped ? "CANCELLED" : job.state;
}
