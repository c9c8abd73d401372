import type { OutputMode } from "../../api/submission.js";
import type { RunView, WatchEvent } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { enclosingRun } from "../connect.js";
import { STDERR } from "../output/print.js";
import { blockedNotice, pausedNotice, retryNotice } from "../output/run-text.js";
import { attemptOutput, DESCRIPTORS, STREAMS, type Ended, type Stream } from "./attempt-output.js";
import type { Destination } from "./destination.js";
import { WaitNotice } from "./wait-notice.js";

/** An attempt that ends sooner has its output sent with its end, which saves two requests. */
const STREAM_AFTER_MS = 20;

/** A retry would mix its output with an earlier attempt's. */
export class CannotRewind extends Error {
  constructor(
    readonly run: RunView,
    kind: Destination["kind"],
  ) {
    const cause =
      kind === "file"
        ? "its output file could not be cut back for the retry"
        : "its output had already been sent, so its retry is cancelled";
    super(`${cause}; run it again with --hold`);
  }
}

/** Shows one run's output as it comes, attempt by attempt. */
export class RunOutput {
  /** Output is shown by steps that run one after another, while events go on arriving. */
  private steps: Promise<void> = Promise.resolve();
  private readonly failed: Promise<never>;
  private fail: (error: unknown) => void = () => {};
  private shownAttempts = 0;
  private closedAttempts = 0;
  private streamTimer: NodeJS.Timeout | undefined;
  private readonly waitNotice: WaitNotice;

  constructor(
    private readonly client: Client,
    private readonly destination: Destination,
    private readonly mode: OutputMode,
  ) {
    this.failed = new Promise((_, reject) => (this.fail = reject));
    this.waitNotice = new WaitNotice(client, (text) =>
      this.queue(() => destination.sayWaiting(text)),
    );
  }

  /** Resolves with the ended run once all its output is written. */
  follow(id: number): Promise<RunView> {
    return Promise.race([this.watch(id), this.failed]);
  }

  private async watch(id: number): Promise<RunView> {
    const { env, gone } = this.destination.caller;
    const request = { runs: [id], attach: true, from_run: enclosingRun(env) };
    let ended: RunView | null = null;
    for await (const event of this.client.watch(request, gone)) {
      if (event.event === "blocked") throw new Error(blockedNotice(event));
      this.handle(event);
      if (event.event === "ended") ended = event.run;
    }
    await this.steps;
    if (ended !== null) return ended;
    throw new Error(`the server stopped reporting on run ${id}; see snug show ${id}`);
  }

  private handle(event: WatchEvent): void {
    // This falls in the midst of the command's output, so only a terminal gets it.
    if (event.event === "paused" && this.destination.caller.isTerminal(STDERR)) {
      void this.destination.say(pausedNotice(event));
    }
    if (event.event !== "waiting" && event.event !== "started" && event.event !== "ended") return;
    const { run } = event;
    clearTimeout(this.streamTimer);
    const superseded = event.event === "waiting" ? run.attempts.length : run.attempts.length - 1;
    while (this.closedAttempts < superseded) this.closeAttempt(run, this.closedAttempts + 1);
    if (event.event === "waiting") return this.waitNotice.waiting(run.id);
    this.waitNotice.over();
    const showLatest = (): void => this.showAttempt(event, run.attempts.length, STREAMS);
    if (event.event === "ended") showLatest();
    else if (this.mode !== "held") this.streamTimer = setTimeout(showLatest, STREAM_AFTER_MS);
  }

  /** Finishes with an attempt that another will follow. */
  private closeAttempt(run: RunView, number: number): void {
    this.closedAttempts = number;
    const streams = this.destination.kind === "terminal" ? STREAMS : (["stderr"] as const);
    if (this.mode !== "held") this.showAttempt({ run }, number, streams);
    this.queue(async () => {
      const { destination } = this;
      if (!(await destination.discardAttempt())) throw new CannotRewind(run, destination.kind);
      const attempt = run.attempts[number - 1];
      if (attempt !== undefined) await destination.say(retryNotice(run, attempt));
    });
  }

  private showAttempt(
    source: Omit<Ended, "event">,
    number: number,
    streams: readonly Stream[],
  ): void {
    if (number <= this.shownAttempts) return;
    this.shownAttempts = number;
    const { gone } = this.destination.caller;
    const copy = async (stream: Stream): Promise<void> => {
      for await (const bytes of attemptOutput(this.client, source, number, stream, gone)) {
        await this.destination.write(DESCRIPTORS[stream], bytes);
      }
    };
    const isRunning = source.run.attempts[number - 1]?.outcome === null;
    this.queue(async () => {
      if (isRunning) await Promise.all(streams.map(copy));
      else for (const stream of streams) await copy(stream);
    });
  }

  private queue(step: () => Promise<void>): void {
    this.steps = this.steps.then(step);
    this.steps.catch(this.fail);
  }
}
