/** What the lines in one helper share: the notices of their build, and places in the queue. */
import { availableParallelism } from "node:os";
import { InputError } from "../../core/errors.js";

/** A build with no line for this long has ended. */
const BUILD_GAP_MS = 2000;
const MOST_NOTICES = 1000;

/** The lines of one session, and those within their runs. */
export class Build {
  lines = 0;
  quietSinceMs = Date.now();
  private readonly said = new Set<string>();

  readonly unsaid = (notices: string[] = []): string[] => {
    if (this.said.size >= MOST_NOTICES) this.said.clear();
    return notices.filter((notice) => !this.said.has(notice) && this.said.add(notice));
  };
}

export class Builds {
  /** The builds of the runs that lines are following. */
  readonly byRun = new Map<number, Build>();
  private readonly bySession = new Map<number, Build>();

  /** A run has a session of its own, so a line within one goes by that run. */
  join(session: number, enclosingRun: number | undefined): Build {
    for (const [other, { lines, quietSinceMs }] of this.bySession) {
      if (lines === 0 && Date.now() - quietSinceMs > BUILD_GAP_MS) this.bySession.delete(other);
    }
    const build = this.byRun.get(enclosingRun ?? 0) ?? this.bySession.get(session) ?? new Build();
    this.bySession.set(session, build);
    build.lines += 1;
    return build;
  }

  leave(build: Build): void {
    build.lines -= 1;
    build.quietSinceMs = Date.now();
  }
}

interface Level {
  taken: number;
  /** In the order of their coming. */
  waiting: Set<() => void>;
}

/**
 * Each queued line has a connection to the server, and `make -j` may start thousands. The lines within
 * a run have places of their own, since that run's line keeps its place while it waits for them.
 */
export class Places {
  private readonly levels = new Map<string, Level>();

  /** Resolves with what gives the place back, once fewer than `most` are taken. */
  async take(enclosingRun: string, most: number): Promise<() => void> {
    const level = this.levels.get(enclosingRun) ?? { taken: 0, waiting: new Set() };
    this.levels.set(enclosingRun, level);
    if (level.taken < most) level.taken += 1;
    else await new Promise<void>((resolve) => level.waiting.add(resolve));
    return () => {
      const [next] = level.waiting;
      if (next !== undefined) {
        level.waiting.delete(next);
        return next();
      }
      level.taken -= 1;
      if (level.taken === 0) this.levels.delete(enclosingRun);
    };
  }
}

/** The script `snug-sh` has the same rule, for lines that have no helper. */
export function placesOf({ SNUG_SH_LINES: text }: NodeJS.ProcessEnv): number {
  if (!text) return 30 + 2 * availableParallelism();
  if (/^[1-9]\d{0,4}$/.test(text)) return Number(text);
  throw new InputError("SNUG_SH_LINES: give a whole number from 1 to 99999");
}
