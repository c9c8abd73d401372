/** `npm run soak -- [--runs N] [--seed N] [--minutes N]`. docs/testing.md describes it. */
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { LIMITS } from "../../src/api/limits.js";
import { Random } from "../simulation/random.js";
import { needRoot } from "../support/needs.js";
import { audit } from "./audit.js";
import { Faults } from "./faults.js";
import {
  descriptorCounts,
  leftCgroups,
  leftDescriptors,
  leftFiles,
  leftProcesses,
  stoppedProcesses,
} from "./leftovers.js";
import { Load } from "./load.js";
import { Site } from "./site.js";

/** Idle keepers and connections are kept for a while. */
const SETTLE_MS = LIMITS.idleConnectionMs + 15_000;
const SHOWN_FAULTS = 30;

const { values } = parseArgs({
  options: {
    runs: { type: "string", default: "10000" },
    seed: { type: "string", default: String(Date.now() % 1_000_000) },
    minutes: { type: "string", default: "20" },
  },
});
const runs = wholeNumber("runs", 1, LIMITS.listedRuns - 1);
const seed = wholeNumber("seed", 0, 2 ** 31);
const minutes = wholeNumber("minutes", 1, 24 * 60);

const over = new AbortController();
const giveUp = (cause: string) => over.abort(new Error(cause));
setTimeout(() => giveUp(`it was not done in ${minutes} minutes`), minutes * 60_000).unref();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => giveUp(signal));

const site = new Site(over.signal);
const faults: string[] = [];
console.log(`${runs} runs, seed ${seed}, in ${site.root}`);
try {
  await soak();
} catch (error) {
  faults.push(error.message);
} finally {
  try {
    await dismantle();
  } finally {
    site.remove({ keepLogs: faults.length > 0 });
  }
}
for (const fault of faults.slice(0, SHOWN_FAULTS)) console.log(`FAULT: ${fault}`);
console.log(faults.length === 0 ? "passed" : `failed; the logs are in ${site.root}`);
process.exit(faults.length === 0 ? 0 : 1);

async function soak() {
  // Each log takes a page, and the database about as much again.
  if (needRoot("give the soak a disk to fill")) site.mount(32 + Math.ceil(runs / 100));
  await site.open();
  const descriptors = descriptorCounts(site);
  const load = new Load(site, runs);
  const inflicted = new Faults(site, load, new Random(seed));
  const tell = () => console.log(`${load.acknowledged.size} acknowledged`);
  const progress = setInterval(tell, 30_000).unref();

  // Neither may go on while the site is dismantled.
  const work = [load.submitAll(), inflicted.inflictAll()];
  await Promise.all(work.map((one) => one.catch((error) => over.abort(error))));
  over.signal.throwIfAborted();
  await site.untilAllJoined();
  await site.until(async () => {
    const { waiting, running } = await site.client.status();
    return waiting === 0 && running === 0;
  });
  clearInterval(progress);

  const found = await audit(site, load);
  faults.push(...found.faults);
  console.log(`${runs} runs ended after ${found.executions} executions`);
  faults.push(...stoppedProcesses(site).map((thing) => `left over: ${thing}`));
  console.log(`${found.pauses} pauses, and ${found.memoryKills} kills for memory`);
  for (const [kind, count] of inflicted.counts) console.log(`${count} × ${kind}`);
  for (const [cause, count] of found.lost) console.log(`${count} × lost: ${cause}`);
  await expectNone(() => [...leftFiles(site), ...leftDescriptors(site, descriptors)]);
}

async function dismantle() {
  await site.endAll();
  await expectNone(() => [...leftProcesses(site), ...leftCgroups(site)]);
}

async function expectNone(find: () => string[]) {
  const giveUpAt = performance.now() + SETTLE_MS;
  while (find().length > 0 && performance.now() < giveUpAt) await sleep(250);
  faults.push(...find().map((thing) => `left over: ${thing}`));
}

function wholeNumber(flag: keyof typeof values, least: number, most: number) {
  const number = Number(values[flag]);
  if (Number.isInteger(number) && number >= least && number <= most) return number;
  console.error(`--${flag} ${values[flag]}: give a whole number from ${least} to ${most}`);
  process.exit(2);
}
