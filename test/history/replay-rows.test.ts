import { expect, test } from "vitest";
import { readReplayRows } from "../../src/history/held-runs.js";
import { Tally } from "../../src/history/tally.js";
import { fileOf, lines } from "./records.js";

const GIB = 2 ** 30;
const TRACE = "hash,name,status,memory,peak_rss";
const PLAIN = "job,requested_memory_bytes,peak_memory_bytes";

test.each([
  ["a first attempt", [TRACE, "a/1,A (s),COMPLETED,8 GB,1 GB"], 8 * GIB],
  ["a retry", [TRACE, "a/1,A (s),FAILED,4 GB,-", "a/2,A (s),COMPLETED,8 GB,1 GB"], 4 * GIB],
  ["a numbered retry alone", [`${TRACE},attempt`, "a/2,A (s),CACHED,8 GB,1 GB,2"], null],
  ["a cached task", [TRACE, "a/2,A (s),CACHED,8 GB,1 GB"], undefined],
  ["a plain row", [PLAIN, "A,8G,1G"], undefined],
  ["a plain row with its attempt", [`${PLAIN},attempt`, "A,8G,1G,1"], 8 * GIB],
  ["a benchmark", ["rule_name\ts\tmax_rss\tresources", "a\t1\t9\t{'mem_mb': 8192}"], undefined],
])("replay knows of %s only a request that gives no kill away", async (_, text, firstBytes) => {
  const [row] = await readReplayRows(fileOf(lines(...text)), {}, new Tally());
  expect([row.requestedMemoryBytes, row.firstRequestBytes]).toEqual([8 * GIB, firstBytes]);
});
