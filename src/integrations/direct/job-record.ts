/**
 * A job's folder in the home. Each submission leaves a file there, so submitters on several hosts
 * need no lock. Whoever asks `sacct` turns those that have ended into lessons, in one file.
 */
import { mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { JobRef } from "../../api/submission.js";
import { clamp } from "../../core/clamp.js";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../core/units.js";
import { cached } from "../../slurm/cache.js";
import { namesIn, replaceJson } from "../../system/files.js";
import { sha256 } from "../../system/sha256.js";
import { errorCode, errorMessage, orNull } from "../../system/system-error.js";
import { recordedRuns } from "./accounting.js";
import { lessonOf, type Lesson, type Submitted } from "./lesson.js";

export const DIRECT_LIMITS = {
  jobs: 2000,
  /** For each job: submissions that have not been seen to end, and those that have. */
  open: 2000,
  lessons: 1000,
  lessonMs: 90 * DAY_MS,
  /** The submissions in one query: half of them the oldest, and half the newest. */
  asked: 200,
};

const FORMAT = 1;
const SUBMITTED_FILE = /^(\d+)-\d+\.json$/;
const TIME_LIMIT_MS = 10 * SECOND_MS;
const GAP_MS = { least: 2 * SECOND_MS, most: MINUTE_MS };
/** A submission that the accounting does not know by then never will be known. */
const UNKNOWN_MS = DAY_MS;

interface LessonsFile {
  format: number;
  job: JobRef;
  lessons: Lesson[];
}

export class JobRecord {
  private readonly folder: string;
  private readonly silentPath: string;

  constructor(
    home: string,
    cluster: string,
    private readonly job: JobRef,
  ) {
    const digest = sha256(JSON.stringify([cluster, job.project, job.name]));
    this.folder = join(home, "direct", digest.slice(0, 16));
    this.silentPath = join(home, "slurm-cache", "sacct-silent");
  }

  add(submitted: Submitted): void {
    if (mkdirSync(this.folder, { recursive: true, mode: 0o700 }))
      forgetOldJobs(dirname(this.folder));
    replaceJson(this.pathOf(submitted), submitted);
  }

  /** Oldest first. `problem` says why the latest may be missing. */
  async lessons(): Promise<{ lessons: Lesson[]; problem: string | null }> {
    const open = namesIn(this.folder).filter((name) => SUBMITTED_FILE.test(name));
    open.sort();
    this.remove(open.splice(0, Math.max(0, open.length - DIRECT_LIMITS.open)));
    const options = { path: join(this.folder, "asked.json"), timeLimitMs: TIME_LIMIT_MS };
    const ask = (timeLimitMs: number): Promise<{ problem: string | null }> =>
      this.learn(open, timeLimitMs).then(
        () => ({ problem: null }),
        (error: unknown) => ({ problem: errorMessage(error) }),
      );
    const asked =
      open.length === 0 ? null : await cached({ ...options, maxAgeMs: gapMs(open) }, ask);
    return { lessons: this.read(), problem: asked?.problem ?? null };
  }

  private async learn(open: string[], timeLimitMs: number): Promise<void> {
    const half = DIRECT_LIMITS.asked / 2;
    const submissions = [...new Set([...open.slice(0, half), ...open.slice(-half)])].flatMap(
      // Another process may have learned from it meanwhile.
      (name) => orNull(() => readJson<Submitted>(join(this.folder, name))) ?? [],
    );
    if (submissions.length === 0) return;
    const ids = submissions.map(({ id }) => id);
    const runs = await recordedRuns(ids, timeLimitMs, this.silentPath);
    const lessons = new Map(this.read().map((lesson) => [this.pathOf(lesson), lesson]));
    const done: string[] = [];
    for (const submitted of submissions) {
      const path = this.pathOf(submitted);
      const own = runs.get(submitted.id);
      if (own !== undefined) lessons.set(path, lessonOf(submitted, own));
      const isOver = own ? !lessons.get(path)?.isOpen : Date.now() - submitted.atMs > UNKNOWN_MS;
      if (isOver) done.push(path);
    }
    const kept = [...lessons.values()]
      .sort((a, b) => a.atMs - b.atMs)
      .slice(-DIRECT_LIMITS.lessons);
    const file: LessonsFile = { format: FORMAT, job: this.job, lessons: kept };
    replaceJson(join(this.folder, "lessons.json"), file);
    for (const path of done) rmSync(path, { force: true });
  }

  private read(): Lesson[] {
    const path = join(this.folder, "lessons.json");
    try {
      const { format, lessons } = readJson<LessonsFile>(path);
      if (format > FORMAT) throw new Error("it is from a later snug; upgrade snug");
      return lessons.filter(({ atMs }) => Date.now() - atMs < DIRECT_LIMITS.lessonMs);
    } catch (error) {
      if (errorCode(error) === "ENOENT") return [];
      if (error instanceof SyntaxError) throw new Error(`${path} is damaged; remove it`);
      throw new Error(`${path}: ${errorMessage(error)}`);
    }
  }

  private remove(names: string[]): void {
    for (const name of names) rmSync(join(this.folder, name), { force: true });
  }

  private pathOf({ atMs, id }: Submitted): string {
    return join(this.folder, `${atMs}-${id}.json`);
  }
}

/**
 * How old an answer may be: half the age of the oldest open submission, so that a burst asks ever
 * more rarely. A pause in the submissions is likely to end a round, so then it must be fresh.
 */
function gapMs(open: string[]): number {
  const ageMs = (name = ""): number => Date.now() - parseInt(name);
  const gap = clamp(ageMs(open[0]) / 2, GAP_MS.least, GAP_MS.most);
  return ageMs(open.at(-1)) >= Math.max(GAP_MS.least, gap / 4) ? GAP_MS.least : gap;
}

/** Names that snug does not see through would each leave a folder. */
function forgetOldJobs(parent: string): void {
  const folders = namesIn(parent).map((name) => join(parent, name));
  if (folders.length <= DIRECT_LIMITS.jobs) return;
  const used = folders.map((path) => ({ path, atMs: orNull(() => statSync(path).mtimeMs) ?? 0 }));
  // A tenth goes at once, so that not every new job has to look at all the others.
  const oldest = used.sort((a, b) => a.atMs - b.atMs).slice(0, DIRECT_LIMITS.jobs / 10);
  for (const { path } of oldest) rmSync(path, { recursive: true, force: true });
}

function readJson<Value>(path: string): Value {
  return JSON.parse(readFileSync(path, "utf8")) as Value;
}
