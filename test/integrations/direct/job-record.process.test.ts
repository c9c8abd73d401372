import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { recordedRuns } from "../../../src/integrations/direct/accounting.js";
import { JobRecord } from "../../../src/integrations/direct/job-record.js";
import { folderOf } from "../../history/records.js";

const JOB = { project: "/p", name: "align" };
const FOLDER = "direct/0cecf73197caadc0";
const NOW_MS = 1_798_630_000_000;

/** As format 1 stored them. They are never written anew. */
const SUBMITTED =
  '{"id":"5","atMs":1798629000000,"tasks":1,"cpus":2,"isWorker":false,"timeMs":null,"scriptMib":600,' +
  '"sent":{"form":"mem-per-cpu","mib":300},"isLowered":false,"sampleSeconds":1}';
const LESSONS =
  '{"format":1,"job":{"project":"/p","name":"align"},"lessons":[{"id":"1","atMs":1798620000000,' +
  '"tasks":1,"cpus":1,"isWorker":false,"timeMs":null,"scriptMib":50,"sent":{"form":"mem","mib":50},' +
  '"isLowered":false,"sampleSeconds":1,"isOpen":false,"grantedBytes":52428800,"peakBytes":99110912,' +
  '"killedAtBytes":99110912,"succeeded":{"runs":0,"sampled":0},"stopped":{"runs":0,"sampled":0},' +
  '"failed":0,"mostSamples":0,"succeededMs":0,"timedOutMs":0,"longestMs":2000}]}';

/** Captured from Slurm 22.05, less two columns. */
const ARRAY = `JobID|JobName|State|Elapsed|AllocTRES|NTasks|MaxRSS
5_1|k5|COMPLETED|00:00:07|billing=2,cpu=2,mem=600M,node=1||
5_1.batch|batch|COMPLETED|00:00:07|cpu=2,mem=600M,node=1|1|219492K
5_2|k5|COMPLETED|00:00:07|billing=2,cpu=2,mem=600M,node=1||
5_2.batch|batch|COMPLETED|00:00:07|cpu=2,mem=600M,node=1|1|219592K`;

function homeWith(files: Record<string, string>, sacct: string) {
  const stored = Object.entries(files).map(([name, text]) => [`${FOLDER}/${name}`, text]);
  const home = folderOf(Object.fromEntries(stored));
  writeFileSync(join(home, "sacct"), `#!/bin/sh\necho "$@" >> ${home}/calls\n${sacct}\n`, {
    mode: 0o755,
  });
  vi.stubEnv("PATH", `${home}:${process.env.PATH}`);
  vi.useFakeTimers({ toFake: ["Date"], now: NOW_MS });
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  const calls = () => readFileSync(join(home, "calls"), "utf8").trim().split("\n");
  return { home, calls, record: new JobRecord(home, "sandbox", JOB) };
}

test("what format 1 stored is read whole", async () => {
  const files = { "lessons.json": LESSONS, "1798629000000-5.json": SUBMITTED };
  const { home, record } = homeWith(files, `echo '${ARRAY}'`);
  const learned = {
    ...JSON.parse(SUBMITTED),
    peakBytes: 219592 * 1024,
    succeeded: { runs: 2, sampled: 2 },
  };
  expect(await record.lessons()).toMatchObject({
    problem: null,
    lessons: [...JSON.parse(LESSONS).lessons, learned],
  });
  expect(readdirSync(join(home, FOLDER))).toEqual(["asked.json", "lessons.json"]);
});

test.each([
  ["COMPLETED", { peakBytes: 400 * 2 ** 20, killedAtBytes: 0 }, "200M"],
  ["COMPLETED", { peakBytes: 600 * 2 ** 20, killedAtBytes: 0 }, "400M"],
  ["CANCELLED", { killedAtBytes: 800 * 2 ** 20 }, "400M"],
])("a %s step with half of its job's memory must fit in that", async (state, lesson, used) => {
  const rows = `JobID|JobName|State|Elapsed|AllocTRES|NTasks|MaxRSS
5|k5|COMPLETED|00:00:07|cpu=2,mem=600M,node=1||
5.0|work|${state}|00:00:07|cpu=1,mem=300M,node=1|1|${used}`;
  const { record } = homeWith({ "1798629000000-5.json": SUBMITTED }, `echo '${rows}'`);
  expect((await record.lessons()).lessons).toMatchObject([lesson]);
});

test("a failing sacct loses nothing, and is not asked again at once", async () => {
  const files = { "lessons.json": LESSONS, "1798629000000-5.json": SUBMITTED };
  const { home, record, calls } = homeWith(files, "echo 'no database' >&2; exit 1");
  const answer = { problem: "sacct failed: no database", lessons: JSON.parse(LESSONS).lessons };
  expect([await record.lessons(), await record.lessons()]).toEqual([answer, answer]);
  expect(calls()).toHaveLength(1);
  expect(readdirSync(join(home, FOLDER))).toContain("1798629000000-5.json");
});

test("once sacct has been silent, no other job waits for it at once", async () => {
  const { home } = homeWith({}, "exec sleep 60");
  vi.useRealTimers();
  const ask = (ms: number) => recordedRuns(["5"], ms, join(home, "silent"));
  await expect(ask(100)).rejects.toThrow("sacct did not answer within");
  await expect(ask(60_000)).rejects.toThrow("sacct did not answer just now");
});

test("a burst of 400 submissions in 2 minutes asks 7 times, about 200 at most", async () => {
  const { record, calls } = homeWith({}, "echo 'JobID|JobName|MaxRSS'");
  for (let id = 1; id <= 400; id += 1) {
    vi.setSystemTime(NOW_MS + id * 300);
    await record.lessons();
    record.add({ ...JSON.parse(SUBMITTED), id: String(id), atMs: Date.now() });
  }
  vi.setSystemTime(Date.now() + 15_000);
  expect(calls()).toHaveLength(7);
  await record.lessons();
  expect(calls()[7].split("--jobs=")[1].split(",")).toHaveLength(200);
});

test.each([
  ['{"format":2}', "it is from a later snug"],
  [LESSONS.slice(0, 99), "is damaged; remove it"],
])("lessons that cannot be read are named, and left as they are", async (text, complaint) => {
  const files = { "lessons.json": text, "1798629000000-5.json": SUBMITTED };
  const { home, record } = homeWith(files, `echo '${ARRAY}'`);
  await expect(record.lessons()).rejects.toThrow(complaint);
  expect(readFileSync(join(home, FOLDER, "lessons.json"), "utf8")).toBe(text);
});
