import { isatty } from "node:tty";
import type { SingleBar } from "cli-progress";
import { formatEstimate } from "../../core/units.js";
import { STDERR } from "../output/print.js";

/** Work that ends sooner needs no bar. */
const FIRST_DRAW_MS = 300;
const REDRAW_MS = 100;

export interface Counts {
  total: number;
  ended: number;
  failed: number;
  running: number | null;
  remainingMs: number | null;
}

/** A progress bar on stderr's terminal, which makes way for other output. Elsewhere it is silent. */
export class Progress {
  private isDrawn = false;
  private isHeldBack = false;
  private timer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly bar: SingleBar | null,
    private readonly counts: Counts,
  ) {
    if (bar !== null) this.timer = setTimeout(() => this.draw(), FIRST_DRAW_MS);
  }

  /** The bar follows `counts` as they change. */
  static async start(counts: Counts, isWanted: boolean): Promise<Progress> {
    if (!isWanted || !isatty(STDERR) || process.env.TERM === "dumb") {
      return new Progress(null, counts);
    }
    const { default: library } = await import("cli-progress");
    const bar = new library.SingleBar({
      format: "{bar} {value}/{total}{details}",
      barsize: 24,
      barCompleteChar: "█",
      barIncompleteChar: "░",
      clearOnComplete: true,
      // Cuts the line short itself, and so leaves no terminal setting to restore after a kill.
      linewrap: true,
      gracefulExit: false,
    });
    return new Progress(bar, counts);
  }

  /** Takes the bar off its line. It returns with the next redraw. */
  clear(): void {
    if (this.isDrawn) this.bar?.stop();
    this.isDrawn = false;
  }

  /** Keeps the bar away while output is being written, or has left a line unfinished. */
  holdBack(isHeldBack: boolean): void {
    this.isHeldBack = isHeldBack;
    if (isHeldBack) this.clear();
  }

  stop(): void {
    clearTimeout(this.timer);
    this.clear();
  }

  private draw(): void {
    this.timer = setTimeout(() => this.draw(), REDRAW_MS);
    const { total, ended } = this.counts;
    if (this.isHeldBack || total === 0) return;
    const payload = { details: detailsOf(this.counts) };
    if (this.isDrawn) this.bar?.update(ended, payload);
    else this.bar?.start(total, ended, payload);
    this.isDrawn = true;
  }
}

function detailsOf({ running, failed, remainingMs }: Counts): string {
  let details = "";
  if (running !== null) details += `, ${running} running`;
  if (failed > 0) details += `, ${failed} failed`;
  if (remainingMs !== null) details += `, ${formatEstimate(remainingMs)} left`;
  return details;
}
