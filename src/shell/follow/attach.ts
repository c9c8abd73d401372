/** What ends a `run` or a `map` early: a signal, or output that cannot be written. */
import type { Selection } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { ServerSilent } from "../../client/errors.js";
import { errorMessage } from "../../system/system-error.js";
import { THIS_PROCESS, type Caller, type EndingSignal } from "../caller.js";
import { serverStatus, throwIfHalted } from "../connect.js";
import { BROKEN_PIPE } from "../exit-status.js";
import { OutputError, STDERR } from "../output/print.js";
import { Suspension, type Suspendable } from "./suspend.js";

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
  caller: Caller = THIS_PROCESS,
): Promise<number> {
  const cancels: EndingSignal[] = [];
  let cancelledAt = 0;
  const onSignal = async (signal: EndingSignal): Promise<void> => {
    if (signal !== "SIGHUP") {
      if (Date.now() - cancelledAt < SAME_SIGNAL_MS) return;
      cancelledAt = Date.now();
      cancels.push(signal);
    }
    // The third signal ends snug at once, even if the server does not answer.
    if (cancels.length > 2) return caller.endAs(signal);
    void endIfServerHalted(caller, signal);
    const isRepeat = cancels.length > 1;
    const work = await submitted;
    if (caller.gone?.aborted) return;
    if (signal === "SIGHUP") return detach(caller, work);
    await client.cancel({ ...work.selection, grace_ms: isRepeat ? 0 : undefined });
    if (isRepeat) return caller.endAs(signal);
    endIfReaderStalls(caller, signal);
    attachment.clearLine?.();
    if (!caller.isTerminal(STDERR)) return;
    const remedy = "press Ctrl-C again to kill it at once";
    if (caller.unsaid([remedy]).length > 0) caller.say(`cancelling ${work.name}; ${remedy}`);
  };
  for (const signal of caller.endingSignals) {
    caller.onSignal(signal, () => {
      onSignal(signal).catch((error) => giveUp(caller, signal, error));
    });
  }
  const submitted = attachment.submit(() => cancels.length > 0);
  if (!attachment.goesOnWhileStopped) {
    new Suspension(client, caller, submitted, attachment).listen();
  }
  const work = await submitted;
  try {
    const status = await attachment.follow(work);
    return cancels[0] === undefined ? status : await caller.endAs(cancels[0]);
  } catch (error) {
    if (!(error instanceof OutputError)) throw error;
    return await abandon(client, caller, work, error);
  }
}

async function abandon(
  client: Client,
  caller: Caller,
  work: Work,
  error: OutputError,
): Promise<number> {
  // A terminal that has hung up fails writes before its signal arrives.
  // A reader that a hang-up has killed did not choose to stop reading.
  if (error.code === "EIO" || (error.code === "EPIPE" && caller.hasHungUp())) {
    return detach(caller, work);
  }
  if (error.code !== "EPIPE" && error.code !== "ECONNRESET") {
    throw new Error(`${error.message}; ${work.name} goes on, and snug logs ${work.id} shows it`);
  }
  await client.cancel({ ...work.selection, grace_ms: 0 });
  return caller.stalledMs() === null ? BROKEN_PIPE : caller.endAs("SIGTERM");
}

function detach(caller: Caller, work: Work): Promise<never> {
  if (caller.stalledMs() === null) {
    caller.say(`${work.name} goes on; follow it with snug logs -f ${work.id}`);
  }
  return caller.endAs("SIGHUP");
}

function giveUp(caller: Caller, signal: EndingSignal, error: unknown): Promise<never> {
  caller.say(`could not cancel: ${errorMessage(error)}`);
  return caller.endAs(signal);
}

/** A stopped or frozen server would never confirm a cancel, and `timeout` sends only one signal. */
async function endIfServerHalted(caller: Caller, signal: EndingSignal): Promise<void> {
  const error = await serverStatus(throwIfHalted).catch((error: unknown) => error);
  if (!(error instanceof ServerSilent)) return;
  caller.say(`${error.message}; the work may go on, so look at snug ls afterwards`);
  await caller.endAs(signal);
}

/** A reader such as a pager may never take the rest of the output. */
function endIfReaderStalls(caller: Caller, signal: EndingSignal): void {
  const timer = setInterval(() => {
    if (caller.gone?.aborted) clearInterval(timer);
    else if ((caller.stalledMs() ?? 0) > READER_PATIENCE_MS) void caller.endAs(signal);
  }, READER_PATIENCE_MS / 2);
}
