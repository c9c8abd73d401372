import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { read } from "../history/records.js";

const HEADER = "job,peak_memory_bytes,note\n";

function table(job: string, rows: number, note = "") {
  return HEADER + `${job},1G,${note}\n`.repeat(rows);
}

/** How many runs each job has, and what snug said. */
async function jobsOf(bytes: Buffer) {
  const { runs, notes } = await read(bytes);
  const jobs: Record<string, number> = {};
  for (const { job } of runs) jobs[job] = (jobs[job] ?? 0) + 1;
  return { jobs, notes };
}

describe.each([1, 9000])("a history of %i rows", (rows) => {
  test.each(["café", "größe", "µ", "解析", "анализ", "💥"])("names %s in Unicode", async (job) => {
    const text = table(job, rows);
    const utf16 = () => Buffer.from(`\uFEFF${text}`, "utf16le");
    const files = [Buffer.from(text), Buffer.from(`\uFEFF${text}`), utf16(), utf16().swap16()];
    for (const bytes of [...files, gzipSync(utf16())]) {
      expect(await jobsOf(bytes)).toEqual({ jobs: { [job]: rows }, notes: "" });
    }
  });

  test.each(["café", "Müller", "año", "Ångström", "20°C"])("names %s in Latin-1", async (job) => {
    const { jobs, notes } = await jobsOf(Buffer.from(table(job, rows, "sample 12"), "latin1"));
    expect(jobs).toEqual({ [job]: rows });
    expect(notes).toContain("is not UTF-8, so it was read as");
  });
});

test("UTF-8 may first show far into a file", async () => {
  const { jobs } = await jobsOf(Buffer.from(`${table("a", 20_000)}café,1G,\n`));
  expect(jobs).toEqual({ a: 20_000, café: 1 });
});
