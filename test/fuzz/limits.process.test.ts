/**
 * Stated limits, just past their edge, through the real command. Its heap and its CPU time are
 * capped, so an input that is only refused after being swallowed whole fails here.
 */
import { expect, test } from "vitest";
import { CONFIG_FILE_MAX_BYTES } from "../../src/config/toml-file.js";
import { JSON_LIMITS } from "../../src/input/json.js";
import { LABEL_LIMITS } from "../../src/core/queues/labels.js";
import { STORAGE_LIMITS } from "../../src/core/plans/limits.js";
import { HISTORY_LIMITS } from "../../src/history/limits.js";
import { Home } from "../support/home.js";
import { BAD_INPUT, runCapped } from "./capped.js";

const TRACE = "name\tstatus\tpeak_rss\trealtime\n";
const SOUND = { list: "a\n", graph: "digraph { a }" };
const SHARD = "shard --build-list list --graph graph --dialect needs --shards 1 --out-dir plan";
const CONFIG = "config show";
const SUBMIT = "submit -- true";
const ADVISE = "advise history";
const CAPACITY = "capacity --snapshot json -p main --memory 1G";
const JSON_SHARD = SHARD.replace("graph --dialect needs", "json");

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join("");
const labels = (texts: string) => ({ "snug.toml": `[defaults]\non = [${texts}]\n` });
const crowded = () => ({ json: `[${"{},".repeat(JSON_LIMITS.containers)}{}]` });

const EDGES: [what: string, command: string, files: () => object, words: RegExp][] = [
  ["a config file", CONFIG, () => ({ "snug.toml": "#".repeat(CONFIG_FILE_MAX_BYTES + 1) }), /1 MB/],
  [
    "nesting in a config file",
    CONFIG,
    () => ({ "snug.toml": `a = ${"[".repeat(CONFIG_FILE_MAX_BYTES - 10)}` }),
    /snug\.toml:1/,
  ],
  ["label keys", SUBMIT, () => labels(lines(LABEL_LIMITS.keys + 1, (n) => `"k${n}=v",`)), /32/],
  [
    "a label's value",
    CONFIG,
    () => labels(`"k=${"v".repeat(LABEL_LIMITS.valueBytes + 1)}"`),
    /256/,
  ],
  ["label alternatives", SUBMIT, () => labels(lines(30, (n) => `"k${n}=a|b",`)), /\b8\b/],
  ["a list's line", SHARD, () => ({ list: "a".repeat(STORAGE_LIMITS.lineLength + 1) }), /16,?384/],
  [
    "a list's lines",
    SHARD,
    () => ({ list: "a\n".repeat(STORAGE_LIMITS.lines + 1) }),
    /1,?000,?000/,
  ],
  [
    "a step's id",
    SHARD,
    () => ({ graph: `digraph { ${"a".repeat(STORAGE_LIMITS.idLength + 1)} }` }),
    /1,?024/,
  ],
  ["nesting in DOT", SHARD, () => ({ graph: `digraph ${"{".repeat(1_000_000)}` }), /64/],
  [
    "edges that a small DOT file multiplies",
    SHARD,
    () => {
      const side = (name: string) =>
        lines(Math.ceil(Math.sqrt(STORAGE_LIMITS.edges + 1)), (n) => `${name}${n} `);
      return { graph: `digraph { { ${side("a")} } -> { ${side("b")} } }` };
    },
    /10,?000,?000/,
  ],
  ["JSON in a graph", JSON_SHARD, crowded, /json: has more entries .* 2000000/],
  ["JSON in a snapshot", CAPACITY, crowded, /json: has more entries .* 2000000/],
  ["JSON of Slurm's", "snapshot --nodes json", crowded, /json: has more entries .* 2000000/],
  ["an endless list", SHARD.replace("list list", "list /dev/zero"), () => ({}), /256 MB/],
  [
    "a history's line",
    ADVISE,
    () => ({ history: TRACE + "x".repeat(2 * HISTORY_LIMITS.lineLength) }),
    /line|row/,
  ],
  [
    "a history's jobs",
    ADVISE,
    () => ({
      history: TRACE + lines(HISTORY_LIMITS.jobs + 1, (n) => `j${n}\tCOMPLETED\t1 GB\t1s\n`),
    }),
    /100,000/,
  ],
  [
    "nesting in a history",
    ADVISE,
    () => ({ history: `{"jobs":[{"steps":${"[".repeat(1_000_000)}` }),
    /neither sacct/,
  ],
];

test.each(EDGES)(
  "past the limit on %s, it refuses in few words",
  async (_, command, files, words) => {
    const home = new Home();
    for (const [name, text] of Object.entries({ ...SOUND, ...files() })) home.write(name, text);
    const { status, stderr } = await runCapped(home, command);
    expect(stderr).toMatch(words);
    expect(stderr.length).toBeLessThan(1000);
    expect(status).toBe(BAD_INPUT);
  },
);
