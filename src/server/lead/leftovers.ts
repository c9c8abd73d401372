import type { ServerSettings } from "../../api/defaults.js";
import { attemptKey, type AttemptId } from "../../core/scheduler/attempt.js";
import { Runner } from "../../runner/runner.js";
import { hasClaims } from "../home/binding.js";

/**
 * The attempts that a standby's worker began while that server led. They stay limited and measured
 * in case it leads again, and are stopped once the leader has given them up as lost.
 */
export class LeftoverAttempts {
  private readonly held = new Map<string, AttemptId>();
  private readonly ended = new Set<string>();
  private runner: Runner | null = null;

  static async adopt(home: string, settings: ServerSettings): Promise<LeftoverAttempts> {
    const leftovers = new LeftoverAttempts();
    if (!hasClaims(home)) return leftovers;
    leftovers.runner = await Runner.open(
      { home, ...settings },
      {
        ended: ({ id }) => leftovers.ended.add(attemptKey(id)),
        sampled: () => undefined,
        roomChanged: () => undefined,
      },
    );
    for (const { id } of leftovers.runner.adopt()) leftovers.held.set(attemptKey(id), id);
    return leftovers;
  }

  get any(): boolean {
    return this.held.size > 0;
  }

  async keepOnly(open: AttemptId[]): Promise<void> {
    const wanted = new Set(open.map(attemptKey));
    for (const [key, id] of this.held) {
      if (wanted.has(key)) continue;
      if (!this.ended.has(key)) {
        this.runner?.stop(id, 0);
        continue;
      }
      this.runner?.forget(id);
      this.held.delete(key);
    }
    if (!this.any) await this.close();
  }

  async close(): Promise<void> {
    await this.runner?.close();
  }
}
