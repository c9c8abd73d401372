import type { AttemptView, RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { errorCode, errorMessage } from "../../system/system-error.js";
import {
  attemptOutput,
  DESCRIPTORS,
  STREAMS,
  type Ended,
  type Stream,
} from "../follow/attempt-output.js";
import { retryNotice } from "../output/run-text.js";
import type { BatchOutput } from "./batch-output.js";
import { LineWriter, tagOf } from "./line-writer.js";

export interface Screen {
  client: Client;
  output: BatchOutput;
  /** The values that tag a run's lines; undefined for no tag. */
  tagsOf(run: RunView): string[] | undefined;
}

/** Shows the output of one run of a batch: while it runs if `follow` is called, and else at its end. */
export class RunDisplay {
  private steps: Promise<void> = Promise.resolve();
  /** Those of the attempt that is followed, until its end is known. */
  private writers: LineWriter[] | null = null;
  private isWhole = true;

  /** `followed` is the latest attempt that has been shown, or is being shown. */
  constructor(
    private readonly screen: Screen,
    private followed: number,
  ) {}

  /** Takes news of a run that has not ended, and shows its running attempt as it goes. */
  follow(run: RunView): void {
    const number = run.attempts.length;
    this.closeSuperseded(run, run.state === "waiting");
    if (run.state !== "running" || number <= this.followed) return;
    this.followed = number;
    const writers = STREAMS.map((stream) => [stream, this.writerFor(run, stream)] as const);
    this.writers = writers.map(([, writer]) => writer);
    this.queue(async () => {
      await Promise.all(writers.map(([stream, writer]) => this.copy({ run }, stream, writer)));
    });
  }

  /** Resolves once all that the run's last attempt wrote has been shown; to false if some was gone. */
  async finish(ended: Ended): Promise<boolean> {
    const { run } = ended;
    this.closeSuperseded(run, false);
    await this.steps;
    for (const writer of this.writers ?? []) await writer.end();
    if (run.attempts.length <= this.followed) return this.isWhole;
    for (const stream of STREAMS) {
      if (run.attempts.at(-1)?.[`${stream}_bytes`] === 0) continue;
      const writer = this.writerFor(run, stream);
      await this.copy(ended, stream, writer);
      await writer.end();
    }
    return this.isWhole;
  }

  /** Lines that were shown cannot be taken back, so a notice goes between the two attempts. */
  private closeSuperseded(run: RunView, isRequeued: boolean): void {
    const { writers } = this;
    const attempt = run.attempts[this.followed - 1];
    if (writers === null || attempt === undefined) return;
    if (!isRequeued && run.attempts.length === this.followed) return;
    this.writers = null;
    this.queue(async () => {
      for (const writer of writers) await writer.end(true);
      this.screen.output.say(retryNotice(run, attempt) + shownRemark(run, attempt));
    });
  }

  private writerFor(run: RunView, stream: Stream): LineWriter {
    const [descriptor, tags] = [DESCRIPTORS[stream], this.screen.tagsOf(run)];
    return new LineWriter(this.screen.output, descriptor, tags ? tagOf(tags, descriptor) : "");
  }

  private async copy(source: Omit<Ended, "event">, stream: Stream, to: LineWriter): Promise<void> {
    const number = source.run.attempts.length;
    try {
      for await (const bytes of attemptOutput(this.screen.client, source, number, stream)) {
        await to.write(bytes);
      }
    } catch (error) {
      // `snug retry` gives a run an ordinary log, which has a cap. The rest of the batch is still shown.
      if (errorCode(error) !== "refused") throw error;
      this.isWhole = false;
      this.screen.output.say(`run ${source.run.id}: ${errorMessage(error)}`);
    }
  }

  private queue(step: () => Promise<void>): void {
    this.steps = this.steps.then(step);
    this.steps.catch(this.screen.output.fail);
  }
}

function shownRemark(run: RunView, attempt: AttemptView): string {
  const isShown = (stream: Stream): boolean =>
    run[`${stream}_file`] === null && attempt[`${stream}_bytes`] !== 0;
  return STREAMS.some(isShown) ? "; its lines have been shown already, and may come again" : "";
}
