import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { failureText, runSlurm } from "../../src/slurm/command.js";
import { Home } from "../support/home.js";

const shell = (text, options = {}) =>
  runSlurm({ program: "sh", args: ["-c", text], timeLimitMs: 60_000, ...options });

function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

test("a command gets its input, and no variable that would steer it", async () => {
  const steering = { SLURM_JOB_ID: "1", SQUEUE_USERS: "me", SINFO_FORMAT: "%N" };
  const env = { PATH: process.env.PATH, SLURM_CONF: "/c", ...steering };
  const answer = await shell("cat; env | grep -E '^S(LURM|QUEUE|INFO)'", { env, input: "in\n" });
  expect(answer).toEqual({ ok: true, stdout: "in\nSLURM_CONF=/c\n", stderr: "" });
});

test.each([
  [() => shell("echo partial; echo no >&2; echo way >&2; exit 1"), "sh failed: no; way"],
  [() => shell("kill -9 $$"), "sh failed: it was killed"],
  [() => shell("yes", { maxOutputBytes: 1024 }), "sh printed more than the limit of 1 KB"],
  [() => shell("sleep 600", { timeLimitMs: 50 }), "sh did not answer within 50ms"],
  [() => shell("true", { program: "snug-no-such-program" }), "not found"],
  [() => shell("x".repeat(4_000_000)), "cannot run sh"],
])("a failure is never an answer (case %#)", async (call, words) => {
  const answer = await call();
  expect(answer.ok).toBe(false);
  expect(failureText(answer.failure)).toContain(words);
});

test("giving up ends what a wrapper script started", async () => {
  const file = new Home().write("pid", "");
  const controller = new AbortController();
  const answer = shell(`sleep 600 & echo $! > '${file}'; wait`, { signal: controller.signal });
  await expect.poll(() => readFileSync(file, "utf8")).toMatch(/\n/);
  controller.abort();
  expect((await answer).failure.kind).toBe("aborted");
  await expect.poll(() => isRunning(Number(readFileSync(file, "utf8")))).toBe(false);
});
