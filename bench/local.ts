// snug on one machine, beside xargs, task-spooler, GNU parallel and a bare start of Node.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Result } from "./result.js";
import { Bench, cpuMs, race, SNUG, statusMb, times } from "./support.js";

const RUNS = 5000;
const SLOTS = "2";
const ROUNDS = 3;
const OF_XARGS = 0.75;
const MOST_FILES = 1000;
const IDLE_MS = 10_000;

export async function measure(): Promise<Result[]> {
  const many = await Bench.use((bench) => Bench.use((sampled) => manyRuns(bench, sampled)));
  return [...many, ...(await Bench.use(talkingRuns)), ...(await Bench.use(oneRun))];
}

/** `bench` gets the best limits there are, and `sampled` the watchdog, as users without cgroups do. */
function manyRuns(bench: Bench, sampled: Bench): Result[] {
  const input = "x\n".repeat(RUNS);
  const env = { ...bench.env, TS_SOCKET: join(bench.folder, "tsp"), TS_SLOTS: SLOTS };
  // -n spares task-spooler a file per job. Its last two jobs end the wait.
  const spool = `while read value; do tsp -n /bin/true "$value"; done >/dev/null; tsp -w; tsp -K`;
  bench.snug(["server", "start", "--cpus", SLOTS]);
  sampled.snug(["server", "start", "--cpus", SLOTS, "--limits", "watchdog"]);
  const [{ measured_by: limits }] = JSON.parse(bench.snug(["workers", "--json"]));
  const ms = race(ROUNDS, {
    watchdog: () => sampled.snug(["map", "--", "/bin/true"], { input }),
    snug: () => bench.snug(["map", "--", "/bin/true"], { input }),
    xargs: () => bench.run("xargs", ["-P", SLOTS, "-n1", "/bin/true"], { input }),
    spooler: () => bench.run("sh", ["-c", spool], { input, env }),
    parallel: () => bench.run("parallel", ["--will-cite", "-j", SLOTS, "/bin/true"], { input }),
  });

  const rate = (name: keyof typeof ms): string => rateOf(ms[name]);
  const peers = [
    ["parallel", "GNU parallel", 3],
    ["spooler", "task-spooler", 1],
    ["xargs", "xargs -P2", OF_XARGS],
  ] as const;
  return (["snug", "watchdog"] as const).flatMap((own) =>
    peers.map(([peer, name, least]) => ({
      work: `map of ${RUNS} /bin/true, limits by ${own === "snug" ? limits : own}`,
      snug: rate(own),
      peer: `${name} ${rate(peer)}`,
      ratio: times(ms[peer] / ms[own]),
      target: `at least ${least}×`,
      met: ms[peer] / ms[own] >= least,
    })),
  );
}

function talkingRuns(bench: Bench): Result[] {
  const input = "x\n".repeat(RUNS);
  const echoing = (output: string): void => {
    if (output !== input) throw new Error("a map of /bin/echo did not print its values");
  };
  bench.snug(["server", "start", "--cpus", SLOTS]);
  const ms = race(ROUNDS, {
    snug: () => echoing(bench.snug(["map", "--", "/bin/echo"], { input })),
    xargs: () => echoing(bench.run("xargs", ["-P", SLOTS, "-n1", "/bin/echo"], { input })),
  });
  const files = readdirSync(bench.env.SNUG_HOME, { recursive: true }).length;
  return [
    {
      work: `map of ${RUNS} /bin/echo`,
      snug: rateOf(ms.snug),
      peer: `xargs -P2 ${rateOf(ms.xargs)}`,
      ratio: times(ms.xargs / ms.snug),
      target: `at least ${OF_XARGS}×`,
      met: ms.xargs / ms.snug >= OF_XARGS,
    },
    {
      work: `the home after ${RUNS * ROUNDS} of those`,
      snug: `${files} files and folders`,
      peer: "",
      ratio: "",
      target: `under ${MOST_FILES}`,
      met: files < MOST_FILES,
    },
  ];
}

function rateOf(ms: number): string {
  return `${Math.round((RUNS / ms) * 1000)}/s`;
}

async function oneRun(bench: Bench): Promise<Result[]> {
  bench.snug(["server", "start"]);
  const node = (): string => bench.run(process.execPath, ["-e", "0"]);
  const ms = race(41, {
    node,
    run: () => bench.snug(["run", "--", "true"]),
    submit: () => bench.snug(["submit", "--", "true"]),
  });
  fillPage(bench);
  const listing = race(41, { node, ls: () => bench.snug(["ls"]) });
  bench.snug(["cancel", "--all"]);
  return [
    besideNode("snug run -- true", ms.run, ms.node, 2.5),
    besideNode("snug submit -- true", ms.submit, ms.node, 2.5),
    besideNode("snug ls, with a full page", listing.ls, listing.node, 2.3),
    await idle(bench),
  ];
}

/** More runs than `ls` shows: some have succeeded, some have failed, one runs and some wait for it. */
function fillPage(bench: Bench): void {
  const input = Array.from({ length: 30 }, (_, n) => `data/sample-${n}.fastq\n`).join("");
  bench.snug(["map", "--", "true", "{}"], { input });
  bench.run("sh", ["-c", '"$@" || true', "sh", SNUG, "map", "--", "false", ":::", "a", "b", "c"]);
  const after = bench.snug(["submit", "--memory", "100M", "--", "sleep", "600"]).trim();
  bench.snug(["submit", "--after", after, "--", "echo", "done"]);
  bench.snug(["map", "--detach", "--after", after, "--", "gzip", "{}"], { input });
}

function besideNode(work: string, ms: number, nodeMs: number, most: number): Result {
  return {
    work,
    snug: `${ms.toFixed(0)} ms`,
    peer: `node -e 0 ${nodeMs.toFixed(0)} ms`,
    ratio: times(ms / nodeMs),
    target: `at most ${most}×`,
    met: ms / nodeMs <= most,
  };
}

async function idle(bench: Bench): Promise<Result> {
  const pid = bench.serverPid();
  await sleep(IDLE_MS);
  const before = cpuMs(pid);
  await sleep(IDLE_MS);
  const percent = ((cpuMs(pid) - before) / IDLE_MS) * 100;
  const residentMb = statusMb(pid, "VmRSS");
  return {
    work: "the server, idle after those calls",
    snug: `${residentMb.toFixed(0)} MB, ${percent.toFixed(1)}% of a core`,
    peer: "",
    ratio: "",
    target: "under 100 MB",
    met: residentMb < 100 && percent < 1,
  };
}
