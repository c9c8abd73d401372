import { expect, test } from "vitest";
import { GIB, lines, read } from "./records.js";

async function firstRequests(...rows: string[]) {
  const { runs } = await read(lines(...rows));
  return runs.map(({ retried, firstRequestBytes: bytes }) => [retried, bytes && bytes / GIB]);
}

test("a numbered retry has its first attempt's request, if that is in the files", async () => {
  const rows = ["A (x),FAILED,1,4 GB,-", "A (x),COMPLETED,1,5 GB,1 GB", "A (x),FAILED,2,8 GB,-"];
  const later = ["A (x),COMPLETED,3,12 GB,9 GB", "A (y),COMPLETED,2,8 GB,5 GB"];
  expect(await firstRequests("name,status,attempt,memory,peak_rss", ...rows, ...later)).toEqual([
    [false, 4],
    [false, 5],
    [true, 4],
    [true, 4],
    [true, null],
  ]);
});

test("without numbers, a namesake does not hide the larger retry", async () => {
  const rows = [
    "FAILED,4 GB,-",
    "COMPLETED,4 GB,1 GB",
    "COMPLETED,8 GB,5 GB",
    "COMPLETED,6 GB,1 GB",
  ];
  const found = await firstRequests(
    "name,status,memory,peak_rss",
    ...rows.map((row) => `A,${row}`),
  );
  expect(found.map(([, gib]) => gib)).toEqual([4, 4, 4, 6]);
});

test("in sacct, only a workflow's jobs are retries", async () => {
  const rows = ["nf-A_(x)", "fit"].flatMap((name, at) => [
    `${at}1|${name}|FAILED|4G|`,
    `${at}2|${name}|COMPLETED|8G|5G`,
  ]);
  expect(await firstRequests("JobID|JobName|State|ReqMem|MaxRSS", ...rows)).toEqual([
    [false, 4],
    [true, 4],
    [false, 4],
    [false, 8],
  ]);
});

test("a plain table may number its attempts", async () => {
  const header = "job,attempt,requested_memory_bytes,peak_memory_bytes";
  expect(await firstRequests(header, "a,1,4G,1G", "a,2,8G,5G")).toEqual([
    [false, 4],
    [true, null],
  ]);
});

test.each([
  ["name\ttag\tpeak_rss", "A (x)\tliver\t1 GB", "liver"],
  ["name\ttag\tpeak_rss", "A (3)\t-\t1 GB", null],
  ["name\tpeak_rss", "A (liver (left))\t1 GB", "liver (left)"],
  ["rule_name\twildcards\tmax_rss", "a\t{'s': 'liver', 'lane': '1'}\t9", "lane=1,s=liver"],
  ["rule_name\twildcards\tmax_rss", 'a\t{"lane":"1","s":"liver"}\t9', "lane=1,s=liver"],
  ["rule_name\twildcards\tmax_rss", "a\t{}\t9", null],
  ["JobID|JobName|MaxRSS", "1|nf-A_(liver)|1G", "liver"],
  ["JobID|JobName|Comment|MaxRSS", "1|a|rule_map_wildcards_liver_1|1G", "liver_1"],
  ["job,sample,peak_memory_bytes", "a,liver,1G", "liver"],
])("the sample under %j of %j", async (header, row, sample) => {
  expect((await read(lines(header, row))).runs).toMatchObject([{ sample }]);
});
