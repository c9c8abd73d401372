/**
 * Damaged requests that can do no harm. Damage is done field by field and never makes a zero byte,
 * so no field can turn into another. The program is `echo` or does not exist, every path stays in
 * the given folder, and no variable reaches the dynamic linker.
 */
import type { Random } from "../simulation/random.js";
import { mutate } from "./mutate.js";

type Field = [name: string, value: string];

const PATHS = [
  "claim",
  "cwd",
  "stdin",
  "stdout",
  "stderr",
  "input_socket",
  "log",
  "long_log",
  "cgroup",
  "weight_cgroup",
];
const NUMBERS = ["0", "1", "-1", "", " 7", "4096", "2147483648", "9007199254740992", "1e3"];
const LENGTHS = [1, 200, 255, 256, 4000, 4096, 70_000];

export function soundFields(folder: string, number: number): Field[] {
  return Object.entries({
    clear_env: "",
    env: "A=1",
    attempt_env: "A=2",
    arg: "hello",
    claim: `${folder}/claims/${number}`,
    terms: '{"note":""}',
    cwd: folder,
    umask: "18",
    timeout_ms: "60000",
    grace_ms: "100",
    log: `${folder}/logs/${number}`,
    long_log: `${folder}/logs/long/${number}`,
    segment_bytes: "4096",
    overflow: "drop",
    oom_score_adj: "500",
    priority: "39",
    limit: "4 0 0",
    cpu: "0",
  });
}

/** The program always comes first, whatever was done to the other arguments. */
export function encode(fields: Field[], program = "/bin/echo") {
  const all = [["arg", program], ...fields];
  return `${all.map(([name, value]) => `${name}=${value}\0`).join("")}\0`;
}

export function fuzzedRequests(random: Random, folder: string) {
  return Array.from({ length: 6 }, () => {
    const fields = soundFields(folder, random.between(0, 12));
    if (random.chance(0.15)) fields.push(["stdin", `${folder}/claims`]);
    if (random.chance(0.2)) fields.push([random.pick(["stdout", "stderr"]), `${folder}/out`]);
    if (random.chance(0.1)) fields.push(["input_socket", `${folder}/socket`], ["terminal", "80"]);
    if (random.chance(0.2)) fields.push(...plainFolderAsCgroup(random, folder));
    if (random.chance(0.2)) fields.push(["arg", "x".repeat(random.pick(LENGTHS))]);
    for (let left = random.between(1, 3); left > 0; left--) damage(random, fields, folder);
    if (random.chance(0.02)) return `${random.pick(["no value", "=", "arg", ""])}\0\0`;
    const missing = `snug-no-such-program-${"x".repeat(random.pick(LENGTHS))}`;
    return encode(fields, random.pick(["/bin/echo", "/bin/echo", "echo", missing, folder]));
  });
}

function plainFolderAsCgroup(random: Random, folder: string): Field[] {
  const setting = `${"f".repeat(random.pick(LENGTHS))}${random.pick(["=1", "=", "=1", ""])}`;
  return [
    ["cgroup", `${folder}/cgroup`],
    ["weight_cgroup", `${folder}/weight`],
    ["cgroup_version", random.pick(["1", "2"])],
    ...(random.chance(0.5) ? [["cgroup_set", setting] as Field] : []),
  ];
}

function damage(random: Random, fields: Field[], folder: string) {
  const at = random.between(0, fields.length - 1);
  const [name, value] = fields[at]!;
  const how = random.next();
  if (how < 0.1) fields.splice(at, 1);
  else if (how < 0.2) fields.push(...Array(random.pick([1, 40, 300])).fill([name, value]));
  else if (how < 0.22) fields[at] = [`${name}_unknown`, value];
  else fields[at] = [name, damagedValue(random, name, value, folder)];
}

function damagedValue(random: Random, name: string, value: string, folder: string) {
  const text = mutate(random, [value.slice(0, 100)]).replaceAll("\0", "");
  if (PATHS.includes(name)) {
    const deep = "d/".repeat(random.pick([0, 0, 30, 2100]));
    return `${folder}/${deep}${random.pick([text, "n".repeat(random.pick(LENGTHS))]).replace(/[./]/g, "_")}`;
  }
  if (name.endsWith("env")) return `A${text}`;
  if (name === "cgroup_set") return text.replace(/[./]/g, "_");
  // With `wait` it would wait for a reader, as it should.
  if (name === "overflow") return random.pick(["keep", "keep", "drop", `_${text}`]);
  // A tiny segment would make a file of every byte.
  if (name === "segment_bytes") return random.pick(["0", "512", "9007199254740992", "-1"]);
  return /^\d+$/.test(value) && random.chance(0.8) ? random.pick(NUMBERS) : text;
}
