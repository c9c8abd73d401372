// The files that `snug advise` is timed on. Each row is a function of its number.
import { SACCT_COLUMNS } from "../src/history/formats/sacct-job.js";

export const ROWS = 1_000_000;
const JOBS = 60;

type Cells = (string | number)[];

export interface Sample {
  title: string;
  header: string;
  line(row: number): string;
  /** How many successful runs with a peak that many rows hold. */
  runs(rows: number): number;
  /** The arguments with which awk sums the column of peaks. */
  awk: string[];
}

interface Table {
  columns: string[];
  peakColumn: string;
  cells(row: number): Cells;
  runs?(rows: number): number;
}

const NEXTFLOW: Table = {
  columns:
    "task_id hash native_id name status exit submit duration realtime %cpu peak_rss peak_vmem rchar wchar".split(
      " ",
    ),
  peakColumn: "peak_rss",
  cells(row) {
    const hash = scramble(row, 1).toString(16).padStart(8, "0");
    const seconds = scramble(row, 2) % 3000;
    const size = (salt: number): string => `${(10 + (scramble(row, salt) % 9000)) / 10} MB`;
    return [
      row + 1,
      `${hash.slice(0, 2)}/${hash.slice(2)}`,
      4_000_000 + row,
      `PIPELINE:STAGE:PROCESS_${row % JOBS} (sample_${Math.floor(row / JOBS)})`,
      "COMPLETED",
      0,
      new Date(1.7e12 + row * 1013).toISOString().replace("T", " ").slice(0, -1),
      `${1 + Math.floor(seconds / 60)}m ${seconds % 60}s`,
      `${Math.floor(seconds / 60)}m ${seconds % 60}s`,
      `${(scramble(row, 3) % 4000) / 10}%`,
      ...[4, 5, 6, 7].map(size),
    ];
  },
};

const PLAIN: Table = {
  columns:
    "job input_bytes requested_memory_bytes peak_memory_bytes runtime_seconds requested_cpus mean_cpus start_seconds end_seconds".split(
      " ",
    ),
  peakColumn: "peak_memory_bytes",
  cells(row) {
    const seconds = (scramble(row, 2) % 3_000_000) / 1000;
    const load = (scramble(row, 3) % 4000) / 1000;
    const times = [row / 8, (row / 8 + seconds).toFixed(3)];
    return [
      `process_${row % JOBS}`,
      scramble(row, 1),
      2 ** 33,
      scramble(row, 4),
      seconds,
      4,
      load,
      ...times,
    ];
  },
};

/** A job's own row has no step's name. */
const STEPS = [null, "batch", "extern"];
/** One job in this many runs out of memory. */
const KILLED_EVERY = 50;

/** The columns that snug's help asks for. */
const SACCT: Table = {
  columns: SACCT_COLUMNS.join(",").split(","),
  peakColumn: "MaxRSS",
  cells(row) {
    const job = Math.floor(row / STEPS.length);
    const step = STEPS[row % STEPS.length];
    const { id, name } = slurmJob(job);
    const isKilled = job % KILLED_EVERY === 0 && step !== "extern";
    const [cpus, gib] = [1 + ((job % JOBS) % 4), 8 << ((job % JOBS) % 3)];
    const seconds = 40 + (scramble(job, 2) % 10_000);
    const cpuMs = step === "extern" ? 1 : scramble(job, 3) % (seconds * cpus * 1000);
    const kib = step === "batch" ? 50_000 + (scramble(job, 4) % 7e6) : scramble(job, 5) % 2000;
    const start = 1.7e9 + job * 7;
    const usage = `cpu=${clock(cpuMs / 1000)},energy=0,fs/disk=${scramble(row, 6)},mem=${kib}K,pages=0,vmem=${kib + 4096}K`;
    return [
      step === null ? id : `${id}.${step}`,
      step ?? name,
      "",
      isKilled ? "OUT_OF_MEMORY" : "COMPLETED",
      isKilled ? "0:125" : "0:0",
      ...[start, start + seconds].map((at) => new Date(at * 1000).toISOString().slice(0, 19)),
      clock(seconds),
      step === null ? ["04:00:00", "1-00:00:00"][job % 2] : "",
      cpuMs < 3_600_000 ? new Date(cpuMs).toISOString().slice(14, 23) : clock(cpuMs / 1000),
      step === null ? `${gib}G` : "",
      `${step === "batch" ? "" : `billing=${cpus},`}cpu=${cpus},mem=${gib}G,node=1`,
      ...(step === null ? ["", "", ""] : [1, `${kib}K`, usage]),
    ];
  },
  runs(rows) {
    const jobs = Math.floor((rows + 1) / STEPS.length);
    return jobs - Math.ceil(jobs / KILLED_EVERY);
  },
};

/** A third are Nextflow's, which each have a name of their own, and a third are parts of arrays. */
function slurmJob(job: number): { id: string; name: string } {
  const [kind, round] = [job % JOBS, Math.floor(job / JOBS)];
  const id = String(4_000_000 + job);
  if (kind % 3 === 0) return { id, name: `nf-PIPELINE_PROCESS_${kind}_(sample_${round})` };
  if (kind % 3 === 1) return { id, name: `step${kind}.sh` };
  return { id: `${4_000_000 + job - (round % 100) * JOBS}_${round % 100}`, name: `array${kind}` };
}

function clock(seconds: number): string {
  return new Date(seconds * 1000).toISOString().slice(11, 19);
}

function sampleOf(title: string, table: Table, separator: string, quote = ""): Sample {
  const line = (cells: Cells): string => quote + cells.join(quote + separator + quote) + quote;
  const column = table.columns.indexOf(table.peakColumn) + 1;
  // Cut at its quotes, a line has each cell's text in every second field.
  const field = quote === "" ? column : 2 * column;
  return {
    title,
    header: line(table.columns),
    line: (row) => line(table.cells(row)),
    runs: table.runs ?? ((rows) => rows),
    awk: ["-F", quote || separator, `{ sum += $${field} } END { print sum }`],
  };
}

/** The widths that sacct gives the columns by default. It cuts what is longer, and marks it with `+`. */
const WIDTHS = [12, 10, 14, 10, 8, 19, 19, 10, 10, 10, 10, 10, 8, 10, 14];

function fixedWidthSample(title: string, table: Table): Sample {
  const fitted = (text: string, index: number): string => {
    const width = WIDTHS[index];
    if (text.length > width) return `${text.slice(0, width - 1)}+ `;
    return `${index === 0 ? text.padEnd(width) : text.padStart(width)} `;
  };
  const line = (cells: Cells): string => cells.map(String).map(fitted).join("");
  return {
    ...sampleOf(title, table, " "),
    header: `${line(table.columns)}\n${line(WIDTHS.map((width) => "-".repeat(width)))}`,
    line: (row) => line(table.cells(row)),
    // Empty cells shift awk's fields, but in a step's row the peak is the last field but one.
    awk: ["{ sum += $(NF - 1) } END { print sum }"],
  };
}

export const TRACES = [
  sampleOf("Nextflow trace", NEXTFLOW, "\t"),
  sampleOf("CSV trace", PLAIN, ","),
];

export const SAMPLES = [
  ...TRACES,
  sampleOf("CSV trace with every cell quoted", PLAIN, ",", '"'),
  sampleOf("dump of sacct --parsable2", SACCT, "|"),
  fixedWidthSample("dump of sacct in fixed widths", SACCT),
];

/** 32 bits that look random, and are the same on every machine. */
function scramble(row: number, salt: number): number {
  const mixed = Math.imul(row + 1 + salt * ROWS, 0x9e3779b1);
  return Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 0;
}
