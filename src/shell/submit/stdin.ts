import { createReadStream, fstatSync, readSync, statSync, type Stats } from "node:fs";
import { isatty } from "node:tty";
import type { Submission } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { errorCode, orNull, systemCause } from "../../system/system-error.js";
import type { Destination } from "../follow/destination.js";
import { say } from "../output/print.js";
import { isDevNull } from "../output/terminal.js";
import type { Invocation } from "./invocation.js";

const STDIN = 0;
/** Paths that mean something else in any other process. */
const OWN_DESCRIPTOR = /^\/(dev\/stdin$|dev\/fd\/|proc\/self\/)/;

/** The path that runs read as their input. A stream is stored first, so that a retry can read it. */
export async function prepareStdin(
  client: Client,
  invocation: Invocation,
): Promise<string | undefined> {
  const { stdin } = invocation.settings;
  if (stdin === undefined) return undefined;
  if (stdin === "-" || stdin === "/dev/stdin") {
    if (isatty(STDIN)) say("type the command's input, and end it with Ctrl-D");
    return client.storeStdin(process.stdin);
  }
  return isStreamInput(invocation, stdin) ? client.storeStdin(createReadStream(stdin)) : stdin;
}

/** Whether what `--stdin` names can be read only once, or only here. Throws if it is no input at all. */
export function isStreamInput({ settings: { after = [] } }: Invocation, stdin: string): boolean {
  let stats: Stats;
  try {
    stats = statSync(stdin);
  } catch (error) {
    if (after.length > 0 && errorCode(error) === "ENOENT") return false;
    throw new InputError(`--stdin ${stdin}: ${systemCause(error)}`);
  }
  if (stats.isDirectory()) throw new InputError(`--stdin ${stdin}: is a folder; give a file`);
  return stats.isFIFO() || OWN_DESCRIPTOR.test(stdin);
}

/** The input of a foreground run, besides what `--stdin` names. */
export async function foregroundInput(
  client: Client,
  invocation: Invocation,
  destination: Destination,
): Promise<Pick<Submission, "stdin" | "relay">> {
  const input = unnamedInput(invocation);
  let taken: Pick<Submission, "stdin" | "relay"> = {};
  if (input !== null) {
    const { takeWaitingInput } = await import("../stdin/waiting-input.js");
    taken = await takeWaitingInput(client, invocation, input);
  }
  if (!invocation.settings.tty) return taken;
  const { relayTerminal } = await import("../stdin/terminal.js");
  const isRedirected = input !== null || invocation.settings.stdin !== undefined;
  return { ...taken, relay: await relayTerminal(client, destination, isRedirected) };
}

/** Many runs cannot share one stream, and a detached one starts too late for it. */
export function mentionUnreadStdin(invocation: Invocation): void {
  if (unnamedInput(invocation) === null) return;
  say("the command will not see snug's standard input; pass it on with --stdin -");
}

/** Standard input, if it may hold data and `--stdin` has not settled what the run reads. */
function unnamedInput(invocation: Invocation): Stats | null {
  if (invocation.settings.stdin !== undefined) return null;
  const stats = fstatSync(STDIN);
  // The files of /proc have no size.
  if (stats.isFile()) return orNull(() => readSync(STDIN, Buffer.alloc(1), 0, 1, 0)) ? stats : null;
  return isDevNull(stats) || isatty(STDIN) || stats.isDirectory() ? null : stats;
}
