import type { ServerSettings } from "../../api/defaults.js";
import { attemptKey, type AttemptId } from "../../core/scheduler/attempt.js";
import { Worker } from "../../runner/runner.js";
import { hasClaims } from "../home/binding.js";

/**
 * The attempts that a standby's worker began while that server led. They stay limited and measured
 * in case it leads again, and are stopped once the leader has given them up as lost.
 */
export class Strays {
  private readonly held = new Map<string, AttemptId>();
  private readonly ended = new Set<string>();
  private worker: Worker | null = null;

  static async adopt(home: string, settings: ServerSettings): Promise<Strays> {
    const strays = new Strays();
    if (!hasClaims(home)) return strays;
    strays.worker = await Worker.open(
      { home, ...settings },
      {
        ended: ({ id }) => strays.ended.add(attemptKey(id)),
        sampled: () => undefined,
        roomChanged: () => undefined,
      },
    );
    for (const { id } of strays.worker.adopt()) strays.held.set(attemptKey(id), id);
    return strays;
  }

  get any(): boolean {
    return this.held.size > 0;
  }

  async keepOnly(open: AttemptId[]): Promise<void> {
    const wanted = new Set(open.map(attemptKey));
    for (const [key, id] of this.held) {
      if (wanted.has(key)) continue;
      if (!this.ended.has(key)) {
        this.worker?.stop(id, 0);
        continue;
      }
      this.worker?.forget(id);
      this.held.delete(key);
    }
    if (!this.any) await this.close();
  }

  async close(): Promise<void> {
    await this.worker?.close();
  }
}
