import { expect, it } from "vitest";
import { batchJobArgv, LAUNCHER_VARIABLE } from "../../src/core/tool-commands.js";
import { settingsOf } from "../../src/server/submit/settings.js";

const label = { origin: "sbatch", name: "job", partition: "", task: null } as const;
const batchJob = batchJobArgv([`${LAUNCHER_VARIABLE}0`], label, []);

it.each([
  ["a plain run", {}, true],
  ["a run with relayed input", { relay: { socket: "/s" } }, true],
  ["--no-pause", { options: { pause: false } }, false],
  ["--tty", { relay: { socket: "/s", terminal: { rows: 24, columns: 80 } } }, false],
  ["a batch job", { commands: [{ argv: batchJob }], options: { pause: true } }, false],
])("settles whether it may pause %s", (_, more, mayPause) => {
  const plain = { job: { project: "", name: "job" }, commands: [{ argv: ["true"] }], cwd: "/" };
  expect(settingsOf({ ...plain, ...more }).pause).toBe(mayPause);
});
