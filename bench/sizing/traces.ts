import { readdirSync } from "node:fs";
import { join, parse } from "node:path";
import type { ReplayRow } from "../../src/core/sizing/index.js";
import { readReplayRows } from "../../src/history/held-runs.js";
import { Tally } from "../../src/history/tally.js";

export interface Trace {
  name: string;
  /** Traces of one workflow share their jobs, so they are held out together. */
  workflow: string;
  rows: ReplayRow[];
}

/** Every file in a folder. Each is named `SOURCE-WORKFLOW`, in any format that `snug replay` reads. */
export function readTraces(folder: string): Promise<Trace[]> {
  const read = async (file: string): Promise<Trace> => {
    const { name } = parse(file);
    const rows = await readReplayRows(join(folder, file), {}, new Tally());
    return { name, workflow: name.split("-")[1] ?? name, rows };
  };
  return Promise.all(readdirSync(folder).sort().map(read));
}

/** The traces under `SNUG_TEST_DATA`, for a script that cannot go on without them. */
export function publicTraces(): Promise<Trace[]> {
  const folder = process.env.SNUG_TEST_DATA;
  if (folder) return readTraces(join(folder, "traces"));
  console.error("set SNUG_TEST_DATA to a folder that holds traces/");
  process.exit(2);
}
