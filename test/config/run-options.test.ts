/** Settings and schedules are known by digests of their JSON, so these compare text, not objects. */
import { expect, it } from "vitest";
import { runOptionsOf } from "../../src/config/run-options.js";
import { settingsOf } from "../../src/server/submit/settings.js";

const text = (value: unknown) => JSON.stringify(value, null, 1);

it("sends options in the API's order, with their units, and leaves out the rest", () => {
  const options = runOptionsOf({
    retries: 2,
    grace: 0,
    timeout: "auto",
    pilots: 3,
    sbatch_flags: ["--exclusive"],
    cpus: "2",
    executor: "slurm",
    quiet: true,
  });
  expect(text({ ...options, scratch_domains: [] })).toBe(
    text({
      executor: "slurm",
      slurm: { flags: ["--exclusive"], pilots: 3 },
      cpus: "2",
      learn_timeout: true,
      grace_ms: 0,
      retries: 2,
      scratch_domains: [],
    }),
  );
});

it("stores a submission without options as earlier releases did, but for pausing", () => {
  const auto = { kind: "auto", max: null };
  const submission = { job: { project: "", name: "job" }, commands: [], cwd: "/" };
  expect(text(settingsOf(submission))).toBe(
    text({
      rules: { cpus: auto, memory: auto, policy: "adaptive", learn: true },
      gpus: 0,
      choices: [{ labels: [["pool", ["default"]]], afterMs: 0 }],
      expireMs: null,
      cancelOnDisconnect: false,
      inScratch: false,
      workerEnv: true,
      extraEnv: {},
      strict: false,
      pause: true,
      memoryMargin: 0.25,
      priority: 0,
      timeoutMs: null,
      graceMs: 5000,
      retries: 0,
      rerun: true,
      maxRunning: null,
      oomExitCodes: [],
      oomPatterns: [],
      output: "kept",
      cwd: "/",
      umask: 0o022,
      stdinPath: null,
      after: [],
      parent: null,
    }),
  );
});
