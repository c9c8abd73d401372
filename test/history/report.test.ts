import { expect, test } from "vitest";
import { headline } from "../../src/history/advice/figures.js";
import { reportHtml } from "../../src/history/report/report.js";
import { adviceFor, GIB, lines, traceOf } from "./records.js";

/** The words of each element with this tag. */
function texts(page: string, tag: string) {
  return [...page.matchAll(new RegExp(`<${tag}\\b.*?</${tag}>`, "gs"))].map(([element]) =>
    element
      .replace(/<[^>]*>/g, " ")
      .replace(/\s+/g, " ")
      .trim(),
  );
}

test("the report keeps names and warnings as text, and needs nothing else", async () => {
  const advice = await adviceFor(traceOf(["<script>alert(1)</script>", 'x" onclick="y:z']));
  advice.jobs[0].warnings.push("<i>");
  const page = await reportHtml(advice, ["<i>"]);
  expect(page).toContain("&lt;script&gt;alert(1)&lt;/script&gt;");
  expect(page).not.toMatch(/<script|<i>|" onclick|src=|href=|url\(|NaN/);
  expect(page.match(/<svg/g)).toHaveLength(4);
});

test("each bar says what its figures are, and each mark is in a legend", async () => {
  const table = lines(
    "job,requested_memory_bytes,peak_memory_bytes,runtime_seconds",
    `roomy,${8 * GIB},${GIB},3600`,
    `tight,${4 * GIB},${4 * GIB},3600`,
    `unasked,,${2 * GIB},3600`,
  );
  const page = await reportHtml(await adviceFor(table), ["runs.csv"]);
  expect(texts(page, "li").slice(0, 3)).toEqual([
    "roomy 8.0 GiB-h requested, 6.8 saved",
    "tight 4.0 GiB-h requested, 1.0 added",
    "unasked 2.0 GiB-h used",
  ]);
  const classes = (pattern: RegExp) => new Set([...page.matchAll(pattern)].map(([, name]) => name));
  expect(classes(/<(?:rect|line)\s+class="(\w+)"/g)).toEqual(classes(/class="key (\w+)"/g));
});

test("a job's warning is at its bar, its plot and its row, which has its time limit", async () => {
  const advice = await adviceFor(traceOf(["a", "b"]));
  Object.assign(advice.jobs[0], {
    warnings: ["unsure"],
    requestedSeconds: 7200,
    timeSeconds: 5400,
  });
  const page = await reportHtml(advice, ["runs.csv"]);
  expect(texts(page, "li")[0]).toMatch(/^a .* Warning: unsure$/);
  expect(texts(page, "details")).toHaveLength(2);
  expect(texts(page, "tr").slice(1)).toEqual([
    expect.stringMatching(/^a .* 2h → 1h30m /),
    "Warning: unsure",
    expect.stringMatching(/^b /),
  ]);
});

test("a raise can be more than the whole request", async () => {
  const table = lines(
    "job,requested_memory_bytes,peak_memory_bytes,runtime_seconds",
    "a,1G,4G,3600",
  );
  expect(headline(await adviceFor(table))).toContain("adds 4.0 GiB-h (400%)");
});
