import type { RunView } from "../../api/views.js";
import type { Ended } from "../follow/attempt-output.js";
import { RunDisplay, type Screen } from "./run-display.js";

/** An attempt that ends sooner has its output sent with its end, which saves two requests. */
const FOLLOW_AFTER_MS = 50;
/** Each takes two connections, which the server must poll for. The others wait for a place. */
const MOST_FOLLOWED = 256;

/** Decides which runs of a batch are shown while they run, under `--line-buffer`. */
export class Displays {
  private readonly followed = new Map<number, RunDisplay>();
  /** The running runs that are not followed yet, oldest first. */
  private readonly unfollowed = new Map<number, RunView>();
  /** How many attempts each run had when it was shown to have fallen short. It may be retried. */
  private readonly shownAttempts = new Map<number, number>();
  private timer: NodeJS.Timeout | undefined;

  /** `turn` is the one run that may be followed, under `-k`; with null any may be. */
  constructor(
    private readonly screen: Screen,
    private turn: number | null,
  ) {}

  /** Takes any news of a run, its end too. */
  changed(run: RunView): void {
    const display = this.followed.get(run.id);
    if (run.state === "running" && display === undefined) this.unfollowed.set(run.id, run);
    else this.unfollowed.delete(run.id);
    if (run.state === "running" || run.state === "waiting") display?.follow(run);
    this.followSoon();
  }

  /** False if some of its output was no longer stored. */
  async finish(ended: Ended): Promise<boolean> {
    const { id, state, attempts } = ended.run;
    const isWhole = await (this.followed.get(id) ?? this.displayOf(id)).finish(ended);
    this.followed.delete(id);
    if (state !== "succeeded" && attempts.length > 0) this.shownAttempts.set(id, attempts.length);
    this.followSoon();
    return isWhole;
  }

  /** All that comes before this run has been shown. */
  giveTurn(id: number): void {
    this.turn = id;
    this.followSoon();
  }

  private displayOf(id: number): RunDisplay {
    return new RunDisplay(this.screen, this.shownAttempts.get(id) ?? 0);
  }

  private followSoon(): void {
    if (this.unfollowed.size > 0)
      this.timer ??= setTimeout(() => this.followNow(), FOLLOW_AFTER_MS);
  }

  private followNow(): void {
    this.timer = undefined;
    for (const id of this.turn === null ? this.unfollowed.keys() : [this.turn]) {
      const run = this.unfollowed.get(id);
      if (run === undefined || this.followed.size >= MOST_FOLLOWED) return;
      const display = this.displayOf(id);
      this.unfollowed.delete(id);
      this.followed.set(id, display);
      display.follow(run);
    }
  }
}
