// Prints the table of docs/sizing.md: SNUG_TEST_DATA=FOLDER npx tsx bench/sizing/table.ts
import { replay, summarizeReplays } from "../../src/core/sizing/index.js";
import { publicTraces } from "./traces.js";

const POLICIES = ["requested", "percentile", "adaptive"] as const;
const traces = await publicTraces();

function printRow(cells: (string | number)[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

function printTable(concurrent: boolean): void {
  const files = traces.map(({ name, rows }) => ({
    name,
    requested: replay(rows, { policy: "requested", concurrent }),
    percentile: replay(rows, { policy: "percentile", concurrent }),
    adaptive: replay(rows, { policy: "adaptive", concurrent }),
  }));
  console.log(`\nWasted GiB-h (runs killed), ${concurrent ? "concurrent" : "in order"}:\n`);
  printRow(["Trace", "Runs", "Used GiB-h", ...POLICIES]);
  printRow(["---", "--:", "--:", ...POLICIES.map(() => "--:")]);
  for (const file of files) {
    const { runs, usedGibHours } = file.percentile;
    const cells = POLICIES.map(
      (policy) => `${file[policy].wastedGibHours.toFixed(1)} (${file[policy].killedRuns})`,
    );
    printRow([`\`${file.name}\``, runs, usedGibHours.toFixed(1), ...cells]);
  }
  const totals = POLICIES.map((policy) => {
    const pairs = files.map((file) => ({ result: file[policy], baseline: file.percentile }));
    const { wasteRatio, killedShare } = summarizeReplays(pairs);
    return `${wasteRatio?.toFixed(2)} (${(100 * (killedShare ?? 0)).toFixed(2)}%)`;
  });
  printRow(["Waste ratio (killed)", "", "", ...totals]);
}

printTable(false);
printTable(true);
