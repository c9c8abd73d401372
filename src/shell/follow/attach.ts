/** What ends a `run` or a `map` early: a signal, or output that cannot be written. */
import { isatty } from "node:tty";
import type { Selection } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { ServerSilent } from "../../client/errors.js";
import { dieOf, ENDING_SIGNALS, hasHungUp } from "../../system/hang-up.js";
import { errorMessage } from "../../system/system-error.js";
import { serverStatus, throwIfHalted } from "../connect.js";
import { BROKEN_PIPE, signalStatus } from "../exit-status.js";
import { isWriting, OutputError, say, stalledMs, STDERR } from "../output/print.js";
import { Suspension, type Suspendable } from "./suspend.js";

const SIGNALS = [...ENDING_SIGNALS, "SIGQUIT"] as const;
type Signal = (typeof SIGNALS)[number];

const READER_PATIENCE_MS = 500;
/** A wrapper such as `npm` or `timeout` passes on a signal that its whole group got too. */
const SAME_SIGNAL_MS = 200;

/** Work that has been submitted. */
export interface Work {
  /** Like `57` or `b7`. */
  id: string;
  /** Like `run 57` or `batch b7`. */
  name: string;
  selection: Selection;
}

export interface Attachment<Submitted extends Work> extends Suspendable {
  /** Submits the work. It should return soon once `isInterrupted` holds. */
  submit(isInterrupted: () => boolean): Promise<Submitted>;
  /** Shows the work until it has ended, and returns the exit status. */
  follow(work: Submitted): Promise<number>;
  /** Ctrl-Z stops only this process. Otherwise the work must be one run or one batch. */
  goesOnWhileStopped?: true;
}

/**
 * Submits and follows work. SIGINT, SIGQUIT and SIGTERM cancel it, and a second one cuts its grace period
 * short. SIGHUP from a terminal leaves it running, and SIGTSTP pauses it.
 */
export async function attach<Submitted extends Work>(
  client: Client,
  attachment: Attachment<Submitted>,
): Promise<number> {
  const cancels: Signal[] = [];
  let cancelledAt = 0;
  const onSignal = async (signal: Signal): Promise<void> => {
    if (signal !== "SIGHUP") {
      if (Date.now() - cancelledAt < SAME_SIGNAL_MS) return;
      cancelledAt = Date.now();
      cancels.push(signal);
    }
    // The third signal ends snug at once, even if the server does not answer.
    if (cancels.length > 2) endAs(signal);
    void endIfServerHalted(signal);
    const isRepeat = cancels.length > 1;
    const work = await submitted;
    if (signal === "SIGHUP") return detach(work);
    await client.cancel({ ...work.selection, grace_ms: isRepeat ? 0 : undefined });
    if (isRepeat) endAs(signal);
    endIfReaderStalls(signal);
    attachment.clearLine?.();
    if (isatty(STDERR)) say(`cancelling ${work.name}; press Ctrl-C again to kill it at once`);
  };
  for (const signal of SIGNALS) {
    process.on(signal, () => void onSignal(signal).catch((error) => giveUp(signal, error)));
  }
  const submitted = attachment.submit(() => cancels.length > 0);
  if (!attachment.goesOnWhileStopped) new Suspension(client, submitted, attachment).listen();
  const work = await submitted;
  try {
    const status = await attachment.follow(work);
    return cancels[0] === undefined ? status : endAs(cancels[0]);
  } catch (error) {
    if (!(error instanceof OutputError)) throw error;
    return await abandon(client, work, error);
  }
}

async function abandon(client: Client, work: Work, error: OutputError): Promise<number> {
  // A terminal that has hung up fails writes before its signal arrives.
  // A reader that a hang-up has killed did not choose to stop reading.
  if (error.code === "EIO" || (error.code === "EPIPE" && hasHungUp())) return detach(work);
  if (error.code !== "EPIPE" && error.code !== "ECONNRESET") {
    throw new Error(`${error.message}; ${work.name} goes on, and snug logs ${work.id} shows it`);
  }
  await client.cancel({ ...work.selection, grace_ms: 0 });
  return isWriting() ? endAs("SIGTERM") : BROKEN_PIPE;
}

function detach(work: Work): never {
  if (!isWriting()) say(`${work.name} goes on; follow it with snug logs -f ${work.id}`);
  return endAs("SIGHUP");
}

function giveUp(signal: Signal, error: unknown): never {
  say(`could not cancel: ${errorMessage(error)}`);
  return endAs(signal);
}

/** A stopped or frozen server would never confirm a cancel, and `timeout` sends only one signal. */
async function endIfServerHalted(signal: Signal): Promise<void> {
  const error = await serverStatus(throwIfHalted).catch((error: unknown) => error);
  if (!(error instanceof ServerSilent)) return;
  say(`${error.message}; the work may go on, so look at snug ls afterwards`);
  endAs(signal);
}

/** A reader such as a pager may never take the rest of the output. */
function endIfReaderStalls(signal: Signal): void {
  setInterval(() => {
    if (stalledMs() > READER_PATIENCE_MS) endAs(signal);
  }, READER_PATIENCE_MS / 2);
}

/**
 * Ends with the status 128 + signal. It dies of the signal itself where that matters: a shell's
 * loop stops on Ctrl-C only then, and an exit would wait for a blocked write.
 */
function endAs(signal: Signal): never {
  if (isatty(0) || isatty(STDERR) || isWriting()) {
    // Death by a signal would pass over what is to be undone at the end.
    process.emit("exit", signalStatus(signal));
    dieOf(signal);
  }
  process.exit(signalStatus(signal));
}
