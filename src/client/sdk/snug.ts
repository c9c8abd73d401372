import { Readable } from "node:stream";
import type { Changed } from "../../api/submission.js";
import type { AttemptView, RunView, WatchEvent } from "../../api/views.js";
import type { Client } from "../client.js";
import { ApiError, IncompleteOutput } from "../errors.js";
import { submissionOf, type SubmitOptions } from "./submission.js";

/** A program with its arguments, or text for `/bin/sh`. */
type Command = string | readonly string[];

export interface WaitOptions {
  /** Aborting it throws its reason, and leaves the run alone. */
  signal?: AbortSignal;
}

export interface LogOptions extends WaitOptions {
  stream?: "stdout" | "stderr";
}

/** A connection to a server. Calls outlast its restarts, and an idle one lets the process exit. */
export class Snug {
  /** One listener per signal, however many runs share it. */
  private readonly cancelledBy = new WeakMap<AbortSignal, number[]>();

  constructor(
    /** The rest of the API: listing, `why`, retries, workers, schedules and so on. */
    readonly api: Client,
    private readonly place: { local: boolean; enclosingRun?: number },
  ) {}

  /** Resolves with the run's id once it is durable. The run does not depend on this process. */
  async submit(command: Command, options: SubmitOptions = {}): Promise<number> {
    const id = await this.send(command, options, false);
    if (options.signal) this.cancelOnAbort(id, options.signal);
    return id;
  }

  /**
   * Submits and waits. A run that fails is a result, not an error. An abort cancels the run, and
   * throws the signal's reason once the cancel is durable.
   */
  async run(command: Command, options: SubmitOptions = {}): Promise<RunView> {
    const { signal } = options;
    const id = await this.send(command, options, true);
    try {
      return await this.wait(id, { signal });
    } catch (error) {
      if (signal?.aborted) await this.cancel(id);
      throw error;
    }
  }

  /** Resolves with the run once it has ended. */
  async wait(id: number, options: WaitOptions = {}): Promise<RunView> {
    let ended: RunView | undefined;
    for await (const event of this.events(id, options)) {
      if (event.event === "blocked") throw blockedError(event);
      if (event.event === "ended") ended = event.run;
    }
    return ended ?? this.api.run(id);
  }

  /** What happens to some runs, until each has ended or is blocked. */
  async *events(ids: number | number[], { signal }: WaitOptions = {}): AsyncGenerator<WatchEvent> {
    const request = { runs: [ids].flat(), from_run: this.place.enclosingRun };
    yield* abortable(this.api.watch(request, signal), signal);
  }

  /**
   * A run's output as it comes, from its start to its end: each attempt's in turn. Having given all
   * that is kept, it throws `IncompleteOutput` if that was not all that the command wrote.
   */
  async *logs(id: number, { stream = "stdout", signal }: LogOptions = {}): AsyncGenerator<Buffer> {
    const readBytes: number[] = [];
    let attempts: AttemptView[] = [];
    for await (const event of this.events(id, { signal })) {
      if (event.event === "blocked") throw blockedError(event);
      if ("run" in event) attempts = event.run.attempts;
      while (readBytes.length < attempts.length) {
        const request = { run: id, attempt: readBytes.length + 1, stream, follow: true };
        let bytes = 0;
        for await (const chunk of abortable(this.api.log(request, signal), signal)) {
          bytes += chunk.length;
          yield chunk;
        }
        readBytes.push(bytes);
      }
    }
    const cut = attempts.find(
      (one, index) => (one[`${stream}_bytes`] ?? 0) > (readBytes[index] ?? 0),
    );
    if (cut === undefined) return;
    const cause = cut.output_lost ? "some could not be stored" : "the log was cut at its cap";
    throw new IncompleteOutput(
      `this is not all the ${stream} of run ${id}, attempt ${cut.number}: ${cause}; ` +
        `the option ${stream} takes all of it to a file`,
    );
  }

  /** Resolves once the cancel is durable. A command may still be in its grace period. */
  cancel(ids: number | number[]): Promise<Changed> {
    return this.api.cancel({ runs: [ids].flat() });
  }

  close(): void {
    this.api.close();
  }

  /** Within a run, a `tied` child borrows that run's CPUs and is cancelled with it. */
  private async send(command: Command, options: SubmitOptions, tied: boolean): Promise<number> {
    const { stdin, signal, ...rest } = options;
    const { local, enclosingRun } = this.place;
    signal?.throwIfAborted();
    const submission = await submissionOf(command, rest, local);
    if (stdin !== undefined) submission.stdin = await this.api.storeStdin(streamOf(stdin));
    if (enclosingRun !== undefined) submission.parent = { run: enclosingRun, tied };
    signal?.throwIfAborted();
    return (await this.api.submit(submission)).first_id;
  }

  private cancelOnAbort(id: number, signal: AbortSignal): void {
    const cancel = (ids: number[]): void => {
      this.cancel(ids).catch((error: Error) => {
        process.emitWarning(`snug could not cancel run ${ids.join(", ")}: ${error.message}`);
      });
    };
    if (signal.aborted) return cancel([id]);
    const ids = this.cancelledBy.get(signal) ?? [];
    if (ids.length === 0) signal.addEventListener("abort", () => cancel(ids), { once: true });
    ids.push(id);
    this.cancelledBy.set(signal, ids);
  }
}

function streamOf(stdin: NonNullable<SubmitOptions["stdin"]>): AsyncIterable<Uint8Array> {
  const whole = typeof stdin === "string" || stdin instanceof Uint8Array;
  return whole ? Readable.from([Buffer.from(stdin)]) : stdin;
}

/** Makes an abort throw the signal's own reason, as `fetch` does. */
async function* abortable<Item>(
  items: AsyncIterable<Item>,
  signal: AbortSignal | undefined,
): AsyncGenerator<Item> {
  signal?.throwIfAborted();
  try {
    yield* items;
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  }
}

function blockedError({ id, on, on_succeeded }: WatchEvent & { event: "blocked" }): ApiError {
  const ending = on_succeeded ? "fail" : "succeed";
  return new ApiError("refused", `run ${id} comes after run ${on}, which did not ${ending}`);
}
