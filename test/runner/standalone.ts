// Runs the worker's cases without vitest, and prints one line of JSON for each.
//
//   standalone HOG cases LIMITS LAUNCHER [NAME]   a mode's cases, or those with NAME in their names
//   standalone HOG describe                       what a worker and the doctor make of this machine
//   standalone HOG outgrow LIMITS                 its room, and the end of a command that wants 700 MB
//   standalone HOG serve HOME LIMITS LAUNCHER     start the launch on stdin, then stay until killed
import { readFileSync } from "node:fs";
import { diagnose } from "../../src/runner/diagnose.js";
import { Runner } from "../../src/runner/runner.js";
import { casesFor } from "./cases/index.js";
import { Rig, runCase, type Mode } from "./rig.js";

const [hog = "", command, ...args] = process.argv.slice(2);

async function runCases(mode: Mode, part: string) {
  for (const test of casesFor(mode).filter(({ name }) => name.includes(part))) {
    const error = await runCase(test, mode, hog).then(
      () => null,
      (cause) => String(cause.stack),
    );
    console.log(JSON.stringify({ name: test.name, error }));
  }
}

async function describe() {
  const rig = new Rig({ limits: "watchdog", launcher: "keeper" }, hog);
  const worker = await rig.open({ limits: "auto", launcher: "auto", cpus: null, memoryMib: null });
  const { measuredBy, launcher } = worker;
  const room = worker.room();
  await rig.close();
  const findings = await diagnose(rig.home);
  await rig.dispose();
  console.log(JSON.stringify({ measuredBy, launcher, room, findings }));
}

async function outgrow(limits: Mode["limits"]) {
  const rig = new Rig({ limits, launcher: "keeper" }, hog);
  const room = (await rig.open({ memoryMib: null })).room();
  const { ending } = await rig.run("hog 700 60000 --step-ms 10");
  await rig.dispose();
  console.log(JSON.stringify({ room, ending }));
}

async function serve(home: string, mode: Mode) {
  const options = { home, cpus: 1, memoryMib: 512, logMaxBytes: 4096, ...mode };
  const worker = await Runner.open(options, { ended() {}, sampled() {}, roomChanged() {} });
  worker.start(JSON.parse(readFileSync(0, "utf8")));
}

function modeOf([limits, launcher]: string[]) {
  return { limits, launcher } as Mode;
}

if (command === "cases") void runCases(modeOf(args), args[2] ?? "");
else if (command === "serve") void serve(args[0]!, modeOf(args.slice(1)));
else if (command === "outgrow") void outgrow(args[0] as Mode["limits"]);
else void describe();
