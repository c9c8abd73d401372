import { expect, test } from "vitest";
import { parseCpuShares, parseMemory } from "../../src/core/sizing/request.js";
import { jobView } from "../../src/server/views.js";
import {
  clampedText,
  learnedState,
  projectNames,
  projectNamesIfMixed,
  raiseText,
  unappliedText,
} from "../../src/wording/job.js";
import { Job } from "../core/sizing/builders.js";

const viewOf = ({ history, rules }: Job) =>
  jobView({ id: "j", project: "", name: "j", history, rules, running: 0 }, rules);

test.each([
  ["raised", "adaptive", {}, 3, 512, 9000],
  ["raised", "percentile", { memory: parseMemory("auto..600M") }, 3, 512, 600],
  ["at_maximum", "adaptive", { memory: parseMemory("512M") }, 0, 512, 512],
  ["at_ceiling", "percentile", {}, 0, 512, 512],
  ["unused", "adaptive", { memory: parseMemory("512M..2G") }, 3, 512, 2048],
  ["unused", "adaptive", { learn: false }, 3, 512, 9000],
  ["unused", "adaptive", { guess: { mib: 4096, floor: true } }, 3, 512, 9000],
  ["too_early", "percentile", {}, 2, 512, 9000],
  ["covered", "percentile", {}, 3, 64, 9000],
])("a kill's raise is %s under %s with %j", (effect, policy, rules, runs, grantedMib, capMib) => {
  const job = new Job(policy, rules).repeat(runs, 100);
  const before = job.memoryMib();
  job.kill(grantedMib, { capMib });
  const view = viewOf(job);
  expect(view.learned.raise?.effect).toBe(effect);
  // The words claim a raise just where the next run is given more.
  expect(raiseText(view)?.includes("raised to")).toBe(job.memoryMib() !== before);
});

test("a job that does not learn says so once", () => {
  const view = viewOf(new Job("adaptive", { learn: false }));
  expect([learnedState(view), unappliedText(view)]).toEqual([
    "learning off",
    "runs do not start with what was learned",
  ]);
});

test("a raise names the inputs that it holds for", () => {
  const job = new Job("adaptive");
  job.kill(512, { inputMib: 150 });
  expect(raiseText(viewOf(job))).toContain(
    "runs with an input of 100 MB or more are raised to 768 MB",
  );
});

test("CPUs that are cut to a part of one are said to be that part", () => {
  const job = new Job("adaptive", { cpus: parseCpuShares("0.2") });
  job.repeat(3, 100, { peakCpus: 1, meanCpus: 1 });
  expect(clampedText(viewOf(job))).toMatch(/^CPUs cut .* MB, 0\.2 CPUs$/);
});

test("a project is named by the least of its folder that is its own", () => {
  const folders = ["/a/x/app", "/b/x/app", "/x/app", "/a/y/app", "/a/lib", "/a/lib", "/", ""];
  expect([...projectNames(folders.map((project) => ({ project }))).values()]).toEqual([
    "a/x/app",
    "b/x/app",
    "/x/app",
    "y/app",
    "lib",
    "/",
  ]);
});

test("a list names projects only where its jobs differ in them, as by having none", () => {
  const inLab = { project: "/home/lab" };
  expect([...projectNamesIfMixed([inLab, inLab])]).toEqual([]);
  expect([...projectNamesIfMixed([inLab, { project: "" }])]).toEqual([["/home/lab", "lab"]]);
});
