// The worker's cases also run as another user and inside a guest kernel, where there is no vitest.
// So they, and this rig, use only Node's own modules.
import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type {
  AttemptId,
  AttemptReport,
  MemorySample,
  Room,
} from "../../src/core/scheduler/attempt.js";
import { MIB } from "../../src/core/units.js";
import { segmentPath, type LogStream } from "../../src/system/log-files.js";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { readClaim } from "../../src/runner/keepers/claim.js";
import type { Launch } from "../../src/runner/launch.js";
import { Runner, type RunnerOptions } from "../../src/runner/runner.js";

export interface Mode {
  limits: "cgroup2" | "cgroup1" | "watchdog";
  launcher: "keeper" | "node";
}

export interface Case {
  name: string;
  /** The modes that make this promise; all of them by default. */
  when?: (mode: Mode) => boolean;
  /** The launchers with which it also runs in the cgroup v2 guest, where everything is slow. */
  guest?: Mode["launcher"][];
  run(rig: Rig): Promise<void>;
}

const PATIENCE_MS = 60_000;

export const hasCgroups = (mode: Mode) => mode.limits !== "watchdog";
export const followsEscapees = (mode: Mode) => hasCgroups(mode) || mode.launcher === "keeper";

export async function until<Value>(what: string, look: () => Value) {
  const giveUpAt = performance.now() + PATIENCE_MS;
  for (;;) {
    const value = look();
    if (value) return value;
    assert.ok(performance.now() < giveUpAt, `gave up waiting until ${what}`);
    await sleep(10);
  }
}

export function assertPeak(report: AttemptReport, leastMib: number, mostMib: number) {
  const peakMib = (report.usage.peakMemoryBytes ?? NaN) / MIB;
  assert.ok(peakMib >= leastMib && peakMib <= mostMib, `a peak of ${peakMib} MiB`);
}

export function assertExited(report: AttemptReport, exitCode: number) {
  assert.deepEqual([report.ending, report.exitCode], [{ kind: "exited" }, exitCode]);
}

/** A worker on a private home, with `hog` on the PATH of its commands. */
export class Rig {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "snug-worker-")));
  readonly dir = join(this.root, "work");
  home = join(this.root, "home");
  readonly env: Readonly<Record<string, string>>;
  readonly reports: AttemptReport[] = [];
  /** The run ids of followers. */
  readonly began: number[] = [];
  readonly returned: number[] = [];
  readonly rooms: Room[] = [];
  private readonly samples = new Map<number, MemorySample>();
  private readonly launched: AttemptId[] = [];
  private readonly cgroups = new Set<string>();
  private opened: Runner | null = null;

  constructor(
    readonly mode: Mode,
    hogPath: string,
  ) {
    mkdirSync(this.dir);
    this.env = Object.freeze({ PATH: `${dirname(hogPath)}:/usr/bin:/bin` });
  }

  get worker() {
    assert.ok(this.opened, "no worker is open");
    return this.opened;
  }

  /** Opens a worker in place of the present one. */
  async open(options: Partial<RunnerOptions> = {}) {
    await this.close();
    const defaults = { home: this.home, cpus: 2, memoryMib: 2048, logMaxBytes: 4 * MIB };
    this.opened = await Runner.open(
      { ...defaults, ...this.mode, ...options },
      {
        ended: (report) => this.reports.push(report),
        began: ({ run }) => this.began.push(run),
        returned: ({ run }) => this.returned.push(run),
        sampled: (samples) => samples.forEach((it) => this.samples.set(it.id.run, it)),
        roomChanged: (room) => this.rooms.push(room),
      },
    );
    return this.opened;
  }

  async close() {
    await this.opened?.close();
    this.opened = null;
  }

  /** A launch with a new id. A text is a shell script. */
  launch(command: string | string[], changes: Partial<Launch> = {}): Launch {
    const id = { run: this.launched.length + 1, number: 1 };
    this.launched.push(id);
    return {
      id,
      argv: typeof command === "string" ? ["sh", "-c", command] : command,
      cwd: this.dir,
      env: this.env,
      attemptEnv: {},
      umask: 0o022,
      stdinPath: null,
      grant: { cpus: 1, memoryMib: 64 },
      limitMib: null,
      mayGrow: true,
      rerunnable: true,
      timeoutMs: null,
      graceMs: 200,
      overflow: "drop",
      oomExitCodes: [],
      oomPatterns: [],
      note: "",
      ...changes,
    };
  }

  start(command: string | string[], changes: Partial<Launch> = {}) {
    const launch = this.launch(command, changes);
    this.worker.start(launch);
    return launch.id;
  }

  run(command: string | string[], changes: Partial<Launch> = {}) {
    return this.ended(this.start(command, changes));
  }

  reportOf(id: AttemptId) {
    return this.reports.find((report) => report.id.run === id.run);
  }

  ended(id: AttemptId) {
    return until(`run ${id.run} has ended`, () => this.reportOf(id));
  }

  sampleOf(id: AttemptId) {
    return this.samples.get(id.run);
  }

  /** Waits until a sample shows at least this much. */
  async uses(id: AttemptId, mib: number) {
    await until(`run ${id.run} uses ${mib} MiB`, () => {
      assert.equal(this.reportOf(id), undefined);
      return (this.sampleOf(id)?.memoryBytes ?? -1) >= mib * MIB;
    });
  }

  /** As `uses`, but only a sample that is taken from now on counts. */
  async usesLater(id: AttemptId, mib: number) {
    this.samples.delete(id.run);
    await this.uses(id, mib);
  }

  claimPath(id: AttemptId) {
    return join(this.home, "attempts", `${id.run}.${id.number}`);
  }

  claimNow(id: AttemptId) {
    const claim = readClaim(this.claimPath(id));
    return typeof claim === "string" ? null : claim;
  }

  /** The claim, once its command has begun. */
  claim(id: AttemptId) {
    return until(`run ${id.run} has begun`, () => {
      const claim = this.claimNow(id);
      if (claim === null || (claim.child ?? claim.result) === null) return null;
      const { cgroup } = claim.terms;
      for (const path of [cgroup?.path, cgroup?.weightPath]) {
        if (path) this.cgroups.add(dirname(path));
      }
      return claim;
    });
  }

  output(id: AttemptId, stream: LogStream = "stdout") {
    const path = segmentPath(this.home, id, stream, 0);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  path(name: string) {
    return join(this.dir, name);
  }

  write(name: string, content = "", mode = 0o644) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content, { mode });
  }

  appears(name: string) {
    return until(`${name} exists`, () => existsSync(this.path(name)));
  }

  /** The running process whose pid a command wrote to a file. */
  process(name: string) {
    return until(`${name} names a process`, () => {
      const text = existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : "";
      return text.endsWith("\n") ? identify(Number(text)) : null;
    });
  }

  /** Ends what still runs, and checks that no keeper, claim or cgroup is left. */
  async dispose() {
    try {
      // This worker starts nothing, so it need not find a C keeper.
      const worker = await this.open({ launcher: "node" });
      const adopted = worker.adopt().map(({ id }) => id);
      const readable = adopted.filter((id) => typeof readClaim(this.claimPath(id)) !== "string");
      this.reports.length = 0;
      for (const id of adopted) worker.stop(id, 0);
      const claims = await Promise.all(readable.map((id) => this.claim(id)));
      for (const id of adopted) worker.forget((await this.ended(id)).id);
      await this.close();
      await until("the keepers have exited", () => !claims.some((it) => isRunning(it.keeper)));
      assert.deepEqual([...this.cgroups].filter(existsSync), []);
      assert.deepEqual(readdirSync(join(this.home, "attempts")), []);
    } finally {
      rmSync(this.root, { recursive: true, force: true });
    }
  }
}

export async function runCase(test: Case, mode: Mode, hogPath: string) {
  const rig = new Rig(mode, hogPath);
  try {
    await rig.open();
    await test.run(rig);
  } finally {
    await rig.dispose();
  }
}
