import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { AUTO, parseMemory } from "../../../src/core/sizing/request.js";
import { passArguments } from "../../../src/integrations/direct/arguments.js";
import { askOf } from "../../../src/integrations/direct/ask.js";
import { lessonOf } from "../../../src/integrations/direct/lesson.js";
import { nextMemory, nextTime } from "../../../src/integrations/direct/resize.js";
import { Options } from "../../../src/integrations/sbatch/request.js";

const MIB = 2 ** 20;
const HOUR_MS = 3_600_000;
const PARTITION = {
  nodes: [{ cpus: 8, memoryMib: 16_384, gpus: 2 }],
  defaultMemory: { per: "cpu", mib: 1024 },
  maxTimeMs: 24 * HOUR_MS,
};

/** One job's submissions, a day apart, at a site that samples every 30 s. */
class Job {
  lessons = [];
  partition = PARTITION;

  constructor(
    public flags: string,
    public script = "./work",
  ) {}

  get ask() {
    return askOf(new Options(passArguments(this.flags.split(" "), "", []).given), this.script);
  }

  get situation() {
    return { ask: this.ask, lessons: this.lessons, partitions: [this.partition] };
  }

  /** The flag that snug would add. */
  memory(request: string | null = "auto") {
    const rules = { request: request ? parseMemory(request) : AUTO, mayLower: request !== null };
    const change = nextMemory(this.situation, rules);
    return change && `--${change.form}=${change.mib}`;
  }

  minutes() {
    const change = nextTime(this.situation);
    return change && change.ms / 60_000;
  }

  /** Each run is its outcome, its peak in MiB on each node, and its seconds. */
  ran(runs: [string, number, number][], { grantedMib = 0, nodes = 1, hoursLater = 24 } = {}) {
    const { memory, shares, tasks, isWorker, timeMs, programs } = this.ask;
    const scriptMib = memory && memory.mib * shares[memory.form];
    const usualMib = scriptMib ?? 1024 * shares["mem-per-cpu"];
    const submitted = {
      ...{ id: "1", atMs: (this.lessons.at(-1)?.atMs ?? 0) + hoursLater * HOUR_MS },
      ...{ tasks, isWorker, timeMs, scriptMib, cpus: shares["mem-per-cpu"], sent: memory },
      ...{ isLowered: (grantedMib || usualMib) < usualMib, sampleSeconds: 30, programs },
    };
    const records = runs.map(([outcome, peakMib, seconds]) => ({
      ...{ outcome, nodes, runtimeSeconds: seconds, slurm: { sampledSeconds: seconds } },
      requestedMemoryBytes: ((grantedMib || usualMib) / nodes) * MIB,
      peakMemoryBytes: peakMib * MIB,
    }));
    this.lessons.push(lessonOf(submitted, records));
    return this;
  }
}

const GOOD = ["succeeded", 1000, 600];

describe("memory", () => {
  test.each([
    ["--mem=8G", "--mem=1280"],
    ["--mem-per-cpu=2G -c 4", "--mem-per-cpu=320"],
    ["--mem-per-cpu=2G -n 2 -c 2", "--mem-per-cpu=320"],
    ["--mem-per-gpu=4G --gres=gpu:a100:2", "--mem-per-gpu=640"],
    ["--mem-per-cpu=2G -n 4 --overcommit", "--mem-per-cpu=1280"],
    ["--mem=8G -N 3 -n 1", "--mem=1280"],
    ["-c 4", "--mem-per-cpu=320"],
    ["--mem=0", null],
    ["--mem=8G --exclusive", null],
    ["--mem=1100", null],
  ])("%s, after a run that used 1,000 MB, becomes %s", (flags, flag) => {
    expect(new Job(flags).ran([GOOD]).memory()).toBe(flag);
  });

  test("a script's figure is lowered only under auto, and the site's default anyway", () => {
    expect(new Job("--mem=8G").ran([GOOD]).memory(null)).toBeNull();
    expect(new Job("-c 4").ran([GOOD]).memory(null)).toBe("--mem-per-cpu=320");
  });

  test("a declared size is given in the script's form", () => {
    expect(new Job("--mem-per-cpu=2G -c 4").memory("2G")).toBe("--mem-per-cpu=512");
  });

  test("tasks that may land on one node are given room there", () => {
    const spread = (flags: string) => new Job(flags).ran([GOOD], { nodes: 2 }).memory();
    expect(spread("--mem=8G -n 4")).toBe("--mem=2560");
    expect(spread("--mem=8G -n 4 -N 2")).toBe("--mem=1280");
  });

  test("a CPU that comes with its twin thread brings that one's memory", () => {
    const job = new Job("--mem-per-cpu=2G").ran([GOOD], { grantedMib: 4096 });
    expect(job.memory()).toBe("--mem-per-cpu=640");
  });

  test.each([
    ["was sampled twice", [["succeeded", 10, 89]]],
    ["was mostly too short to be sampled", [GOOD, ["succeeded", 1, 5], ["succeeded", 1, 5]]],
    ["was cancelled", [["cancelled", 10, 600]]],
    ["timed out", [["timed_out", 10, 600]]],
    ["failed", [["failed", 10, 600]]],
    ["has a task that is yet to end", [GOOD, ["unfinished", 0, 0]]],
    ["was cancelled after its first task", [GOOD, ["cancelled", 0, 0]]],
  ])("nothing is lowered from a job that %s", (_, runs) => {
    expect(new Job("--mem=8G").ran(runs).memory()).toBeNull();
  });

  test("few samples widen the margin, and many runs narrow it", () => {
    expect(new Job("--mem=8G").ran([["succeeded", 1000, 90]]).memory()).toBe("--mem=1536");
    expect(new Job("--mem=8G").ran(Array(5).fill(GOOD)).memory()).toBe("--mem=1152");
  });

  test("nothing is lowered while a run has outlasted all that ended", () => {
    const job = new Job("--mem=8G").ran([["unfinished", 0, 900]]).ran([GOOD]);
    expect(job.memory()).toBeNull();
  });

  test.each(["--mem=9G", "--mem=8G -c 2", "--mem=8G -n 2"])("%s may be more work", (flags) => {
    expect(Object.assign(new Job("--mem=8G").ran([GOOD]), { flags }).memory()).toBeNull();
  });

  test("another script in a file of the same name is other work, unless the job has a name", () => {
    const other = (flags: string) =>
      Object.assign(new Job(flags).ran([GOOD]), { script: "python train.py" });
    expect([other("-t 60").memory(), other("-t 60").minutes()]).toEqual([null, null]);
    expect(other("--mem=8G -J fit").memory()).toBe("--mem=1280");
  });

  test("a kill raises a default that differs by partition", () => {
    const { situation } = new Job("-p a,b").ran([["out_of_memory", 1000, 9]]);
    const partitions = [PARTITION, PARTITION];
    expect(nextMemory({ ...situation, partitions }, { request: AUTO }).mib).toBe(1536);
  });

  test("a script whose steps ask for memory keeps room for them", () => {
    expect(new Job("--mem=8G", "srun -n1 \\\n --mem=4G x").ran([GOOD]).memory()).toBeNull();
  });

  test.each([
    ["python -m distributed.cli.dask_worker tcp://a", "--mem=1280"],
    ["hq worker start", "--mem=1280"],
    ["python -m ipyparallel.engine", "--mem=1280"],
    ["_toil_worker hold file:store kind-hold/instance-1", null],
    ["worker_count=2; /home/coworker/worker/run $WORKER_ID", null],
    ["python train.py --num_workers 8 --worker-init x # a worker", null],
  ])("%s, ended by scancel, becomes %s", (script, flag) => {
    expect(new Job("--mem=8G", script).ran([["cancelled", 1000, 600]]).memory()).toBe(flag);
    expect(new Job("--mem=8G", script).ran([["cancelled", 10, 20]]).memory()).toBeNull();
  });

  test("any job that is stopped round after round is a worker", () => {
    const stopped = (hoursLater: number) =>
      [1, 2, 3].reduce(
        (job) => job.ran([["cancelled", 1000, 600]], { hoursLater }),
        new Job("--mem=8G"),
      );
    expect(stopped(1).memory()).toBe("--mem=1280");
    expect(stopped(0).memory()).toBeNull();
  });

  test("a kill raises the request, up to the largest node", () => {
    const job = new Job("--mem=8G").ran([GOOD, ["out_of_memory", 5000, 9]]);
    expect(job.memory(null)).toBe("--mem=12288");
    expect(job.memory("auto..10G")).toBe("--mem=10240");
    job.ran([["out_of_memory", 0, 9]], { grantedMib: 12_288 });
    expect(job.memory(null)).toBe("--mem=16384");
  });

  test.each(["out_of_memory", "failed"])(
    "a lowered run that ends as %s brings the script's figure back, until that has worked",
    (outcome) => {
      const tasks = [GOOD, [outcome, 900, 60]];
      const job = new Job("--mem=8G").ran([GOOD]).ran(tasks, { grantedMib: 1280 });
      expect(job.memory()).toBeNull();
      expect(job.ran([GOOD], { grantedMib: 1280 }).memory()).toBeNull();
      expect(job.ran([["succeeded", 4000, 600]]).memory()).toBe("--mem=5120");
    },
  );

  test("a peak that fills its grant, as the page cache does, raises nothing", () => {
    expect(new Job("--mem=8G").ran([["succeeded", 8192, 600]]).memory()).toBeNull();
    expect(new Job("--mem=8G").ran([["succeeded", 9000, 600]]).memory()).toBe("--mem=11264");
  });

  test("nothing is added where memory is not scheduled", () => {
    const job = new Job("-c 4").ran([GOOD]);
    job.partition = { ...PARTITION, ignoresMemory: true };
    expect([job.memory(), job.memory("2G")]).toEqual([null, null]);
  });

  test("whatever happened, a request covers every peak, passes every kill, and fits a node", () => {
    const outcome = fc.constantFrom("succeeded", "succeeded", "failed", "cancelled", "timed_out");
    const task = fc.tuple(outcome, fc.integer({ min: 1, max: 12_000 }), fc.nat(900));
    const rounds = fc.array(fc.array(task, { minLength: 1, maxLength: 3 }), { maxLength: 12 });
    const holds = (scriptMib: number, request: string | null, rounds) => {
      const job = new Job(`--mem=${scriptMib}`);
      let [peakMib, killedAtMib] = [0, 0];
      for (const tasks of rounds) {
        const grantedMib = Number(job.memory(request)?.split("=")[1] ?? scriptMib);
        expect(grantedMib).toBeGreaterThanOrEqual(request ? peakMib : Math.max(peakMib, scriptMib));
        expect(grantedMib).toBeGreaterThan(killedAtMib);
        expect(grantedMib).toBeLessThanOrEqual(16_384);
        const runs = tasks.map(([ending, mib, seconds]) =>
          mib > grantedMib ? ["out_of_memory", grantedMib / 2, seconds] : [ending, mib, seconds],
        );
        job.ran(runs, { grantedMib });
        peakMib = Math.max(peakMib, ...runs.map(([, mib]) => mib));
        if (runs.some(([ending]) => ending === "out_of_memory")) killedAtMib = grantedMib;
      }
    };
    const scriptMib = fc.integer({ min: 50, max: 16_000 });
    const property = fc.property(scriptMib, fc.constantFrom("auto", null), rounds, holds);
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("time", () => {
  test.each([
    ["-t 4:00:00", [GOOD], 20],
    ["-t 4:00:00", [["succeeded", 1, 0]], 1],
    ["-t 4:00:00 --signal=USR2@90", [["succeeded", 1, 5]], 3],
    ["-t 4:00:00 --time-min=45", [GOOD], 45],
    ["-t 4:00:00", [["cancelled", 1, 60]], null],
    ["-t 4:00:00", [GOOD, ["cancelled", 0, 0]], null],
    ["-t 10", [["timed_out", 1, 610]], 21],
    ["-t 20:00:00", [["timed_out", 1, 72_000]], 1440],
    ["-t 10 -J dask-worker", [["timed_out", 1, 610]], null],
  ])("%s, after %j, becomes %s minutes", (flags, runs, minutes) => {
    expect(new Job(flags).ran(runs).minutes()).toBe(minutes);
  });

  test("a lowered run that times out brings the script's limit back", () => {
    const job = new Job("-t 4:00:00").ran([GOOD]).ran([["timed_out", 1, 1200]]);
    expect(job.minutes()).toBeNull();
    expect(job.ran([["succeeded", 1, 1800]]).minutes()).toBe(60);
  });
});
