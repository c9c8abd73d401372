/** From a batch script's options to the words that the real `sbatch` gets. */
import { expect, test } from "vitest";
import { partitionRequest } from "../../src/core/scheduler/partition.js";
import { EMPTY_HISTORY } from "../../src/core/sizing/history.js";
import { readArguments } from "../../src/integrations/sbatch/arguments.js";
import { Options, requestOf } from "../../src/integrations/sbatch/request.js";
import { shapeOf, suitsPilot } from "../../src/integrations/sbatch/shape.js";
import { settingsOf } from "../../src/server/submit/settings.js";
import { shapeFor, withinOneNode } from "../../src/slurm/job-shape.js";
import { sbatchArguments } from "../../src/slurm/sbatch.js";

const PARTITION = {
  nodes: [{ cpus: 8, memoryMib: 16_000, gpus: 2 }],
  defaultMemory: { per: "cpu" as const, mib: 1000 },
  maxTimeMs: null,
};
const OF_SHAPE = /^--(nodes|ntasks|cpus|gpus|gres|mem|signal|nice)/;

const optionsOf = (line: string) => new Options(readArguments(line.split(" "), "", []).given);

/** `own` is what snug's flags set, `floorMib` what a kill has taught, and `learnedMs` a learned limit. */
function asked(
  line: string,
  { own = {}, floorMib = 0, learnedMs = null, wholeNodes = false } = {},
) {
  const options = optionsOf(line);
  const request = requestOf(options, {});
  const guess = request.memoryMib && { mib: request.memoryMib, floor: true };
  const given = { cpus: request.cpus?.toString(), gpus: request.gpus, ...own };
  const shape = shapeOf({ settings: given, guess } as never, request, options);
  const flags = request.forSlurm.map(({ option }) => `--${option.name}`);
  const slurm = { shape, flags, pilots: 2 };
  const sent = { ...given, memory_guess: guess, timeout_ms: request.timeoutMs, slurm };
  const partition = { ...PARTITION, wholeNodes };
  const submitted = settingsOf({ options: { ...sent, executor: "slurm" }, commands: [] } as never);
  const settings = withinOneNode(submitted, partition);
  expect(settings.slurm!.pilots).toBe(0);
  const run = {
    spec: { settings },
    job: { history: EMPTY_HISTORY },
    argv: [],
    inputBytes: null,
    floorMib,
  };
  const { grant } = partitionRequest(run as never, partition)!;
  const timeoutMs = learnedMs ?? settings.timeoutMs;
  const order = {
    request: { ...settings.slurm, shape: shapeFor(settings, { grant, timeoutMs }, partition) },
    size: grant,
    timeoutMs,
    timeLimitMs: timeoutMs && timeoutMs + 35_000,
    folder: "/h",
    output: "o",
  };
  return sbatchArguments(order as never)
    .filter((word) => OF_SHAPE.test(word))
    .join(" ");
}

test.each([
  ["-J plain", "--mem-per-cpu=1000M"],
  ["-n 4 --mem=1G", "--ntasks=4 --mem=1024M"],
  ["-N 2 -n 4 --mem-per-cpu=100", "--nodes=2 --ntasks=4 --mem-per-cpu=100M"],
  [
    "-N 2 --ntasks-per-node=2 -c 3 --mem=300",
    "--nodes=2 --ntasks-per-node=2 --cpus-per-task=3 --mem=300M",
  ],
  ["-n 2000 --mem-per-cpu=3333", "--ntasks=2000 --mem-per-cpu=3333M"],
  [
    "--gres=gpu:a100:1,lscratch:10 --nice=7 --mem=9",
    "--gres=gpu:a100:1,lscratch:10 --nice=7 --mem=9M",
  ],
  ["-G a100:6 --mem-per-gpu=7000", "--gpus=a100:6 --mem-per-gpu=7000M"],
  ["--signal=B:USR1@90 --mem=9", "--signal=B:USR1@90 --mem=9M"],
  ["--signal=B:USR1@90 -t 10 --mem=9", "--signal=B:USR1@150 --mem=9M"],
  ["--signal=10 -t 1:30 --mem=9", "--signal=10@150 --mem=9M"],
])("%s is asked for as %s", (line, words) => {
  expect(asked(line)).toBe(words);
});

test("snug's own settings replace the script's CPUs and GPUs, and nothing else", () => {
  expect(asked("-n 2 -c 1 --gres=gpu:a100:1,disk:5 --mem=9", { own: { cpus: "6", gpus: 2 } })).toBe(
    "--ntasks=2 --gres=gpu:2,disk:5 --cpus-per-task=3 --mem=9M",
  );
  expect(asked("-n 2 --mem-per-cpu=9", { own: { memory: "1G" } })).toBe("--ntasks=2 --mem=1024M");
});

test("more memory keeps the script's form, unless the job gets whole nodes", () => {
  const line = "-n 4 --mem-per-cpu=100";
  expect(asked(line, { floorMib: 800 })).toBe("--ntasks=4 --mem-per-cpu=200M");
  expect(asked(line, { floorMib: 800, wholeNodes: true })).toBe("--ntasks=4 --mem=800M");
  expect(asked(`${line} --exclusive`, { floorMib: 800 })).toBe("--ntasks=4 --mem=800M");
  expect(asked(`${line} --exclusive`)).toBe("--ntasks=4 --mem-per-cpu=100M");
  expect(asked("-n 4", { floorMib: 5000 })).toBe("--ntasks=4 --mem-per-cpu=1250M");
  expect(asked("-n 1", { floorMib: 5000 })).toBe("--ntasks=1 --mem=5000M");
});

test("a script gets no warning of a learned time limit", () => {
  expect(asked("--signal=B:USR1 --mem=9", { learnedMs: 60_000 })).toBe("--mem=9M");
});

test("a pilot takes only one task with numbers of CPUs and GPUs", () => {
  const plain = ["-N 1 -n 1 -c 4", "--gres=gpu:2", "--signal B:USR2@30"];
  const others = ["-n 2", "-N 1-2", "--gres=gpu:a100:1", "-G a100:1", "--signal=USR1", "--nice"];
  expect([...plain, ...others].filter((line) => suitsPilot(optionsOf(line)))).toEqual(plain);
});
