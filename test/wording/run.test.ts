import { expect, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import * as words from "../../src/wording/run.js";

const ATTEMPT = {
  ...{ outcome: null, granted_memory_mib: 256, cpu_share: 2, slurm_job: null, pauses: null },
  ...{ memory_bytes: null, used_cpus: null, peak_memory_bytes: null, peak_cpus: null },
  ...{ grown_to_mib: null, signal: null, exit_code: null },
};
const FOR_RUN_7 = { count: 1, total_ms: 3100, is_paused: true, latest: [{ for_run: 7 }] };

function runWith(fields, ...attempts) {
  const plain = { state: "running", memory: "auto", paused_by_hand: false, exit_code: null };
  return { ...plain, ...fields, attempts: attempts.map((one) => ({ ...ATTEMPT, ...one })) };
}

const failed = (exit_code, attempt) => runWith({ state: "failed", exit_code }, attempt);

test.each([
  ["waiting", "", runWith({ state: "waiting", blocked_by: "dependencies" })],
  ["held", "", runWith({ state: "waiting", blocked_by: "hold" })],
  ["paused", "by hand", runWith({ paused_by_hand: true }, {})],
  ["paused", "now for run 7", runWith({}, { pauses: FOR_RUN_7 })],
  ["running", "killed and rerun", runWith({}, { outcome: "out_of_memory" }, {})],
  ["failed", "(3)", failed(3, { outcome: "failed", exit_code: 3 })],
  ["failed", "(SIGSEGV)", failed(139, { outcome: "failed", signal: "SIGSEGV" })],
  ["failed", "(timeout)", failed(124, { outcome: "timed_out", signal: "SIGTERM" })],
])("a state reads %s %s", (state, remark, run) => {
  expect([words.shownState(run), words.stateRemark(run)]).toEqual([state, remark]);
});

test.each([
  ["3", failed(3, { outcome: "failed", exit_code: 3 })],
  ["139 (SIGSEGV)", failed(139, { outcome: "failed", signal: "SIGSEGV" })],
  ["124 (timed out)", failed(124, { outcome: "timed_out", signal: "SIGTERM" })],
  [null, runWith({ state: "cancelled" })],
])("an exit status reads %s", (text, run) => {
  expect(words.exitStatusText(run)).toBe(text);
});

test.each([
  ["256 MB granted", "auto", {}],
  ["120 MB of 256 MB", "auto", { memory_bytes: 120 * MIB }],
  ["508 MB, past a 256 MB guess", "auto", { memory_bytes: 508 * MIB }],
  ["260 MB, over 256 MB", "256M", { memory_bytes: 260 * MIB }],
  ["90 MB of 256 MB", "256M", { outcome: "succeeded", peak_memory_bytes: 90 * MIB }],
  [
    "508 MB, past a 256 MB guess",
    "auto",
    { outcome: "succeeded", peak_memory_bytes: 508 * MIB, grown_to_mib: 508 },
  ],
  ["300 MB, over 256 MB", "auto", { outcome: "out_of_memory", peak_memory_bytes: 300 * MIB }],
])("memory reads %s, where %s was asked for", (text, memory, attempt) => {
  const run = runWith({ memory }, attempt);
  expect(words.memoryText(run.attempts[0], run)).toBe(text);
  expect(words.growthText(run.attempts[0], run) !== null).toBe(text.includes("guess"));
});

test.each([
  [{ learn: true }, "a default: nothing learned yet"],
  [{ learn: false }, "a default: learning is off"],
  [{ learn: false, memory: "1G" }, "for its CPUs, a default: learning is off"],
])("a default under %o says why", (fields, text) => {
  expect(words.requestSourceText(runWith({ request_source: "default", ...fields }))).toBe(text);
});
