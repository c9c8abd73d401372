import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { exactText } from "../../src/input/exact-text.js";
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

  test.each(["café", "Müller", "año", "20°C"])("names %s in Latin-1", async (job) => {
    const { jobs, notes } = await jobsOf(Buffer.from(table(job, rows, "sample 12"), "latin1"));
    expect(jobs).toEqual({ [job]: rows });
    expect(notes).toContain("is not UTF-8, so it was read as");
  });
});

test("UTF-8 may first show far into a file", async () => {
  const { jobs } = await jobsOf(Buffer.from(`${table("a", 20_000)}café,1G,\n`));
  expect(jobs).toEqual({ a: 20_000, café: 1 });
});

test.each([0, 3, 20_000, 39_999])("a stray byte after %i rows spoils only its cell", async (at) => {
  const stray = Buffer.from("caf\xc3\xa9,1G,sample \xe9\n", "latin1");
  const after = Buffer.from("café,1G,\n".repeat(39_999 - at));
  const { jobs, notes } = await jobsOf(
    Buffer.concat([Buffer.from(table("café", at)), stray, after]),
  );
  expect(jobs).toEqual({ café: 40_000 });
  expect(notes).toContain(`records.txt:${at + 2}: a byte is no character`);
});

// The library takes these for Greek and for Latin-2.
test.each(["größe", "Ångström"])("a doubtful guess, as for %s, is named", async (job) => {
  const { notes } = await jobsOf(Buffer.from(table(job, 9000, "sample 12"), "latin1"));
  expect(notes).toMatch(/read as [\w-]+; if names look wrong, convert it with iconv/);
});

describe("exact text", () => {
  test("keeps a replacement character that was really given, and a lone CR", () => {
    expect(exactText(Buffer.from("\uFEFFa\uFFFD\r\nb\rc\n"), "f")).toBe("a\uFFFD\nb\rc\n");
  });

  test.each([
    [Buffer.from("a\ncaf\xe9\n", "latin1"), "f:2: is not UTF-8"],
    [Buffer.from("a\r\nb\r\n\0"), "f:3: holds a zero byte"],
    [Buffer.from("\uFEFFa\n\ud800b", "utf16le"), "f:2: is not UTF-8"],
    [Buffer.from("\uFEFFab", "utf16le").subarray(0, -1), "f:1: is not UTF-8"],
  ])("refuses %j", (bytes, complaint) => {
    expect(() => exactText(bytes, "f")).toThrow(complaint);
  });
});
