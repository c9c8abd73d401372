/** Gives a foreground run what was piped or redirected into snug, where nobody else would miss it. */
import { createReadStream, realpathSync, type Stats } from "node:fs";
import type { Socket } from "node:net";
import { Readable } from "node:stream";
import { LIMITS } from "../../api/limits.js";
import type { Submission } from "../../api/submission.js";
import type { StatusView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { isMachine } from "../../core/scheduler/partition.js";
import { textOrEmpty } from "../../system/files.js";
import { orNull } from "../../system/system-error.js";
import { say } from "../output/print.js";
import type { Invocation } from "../submit/invocation.js";
import { forwardInput, isBesideServer, listenForKeepers, sendData } from "./relay.js";
import { comesFromSnug, stdinOwner } from "./stdin-owner.js";

type Input = Pick<Submission, "stdin" | "relay">;

const STDIN = 0;
/** A pipe that ends within this time is stored, so that the run can go anywhere and be retried. */
const SHORT_PIPE_MS = 500;
/** A caller that has input to give has written it by the time that snug has started. */
const ALREADY_WAITING_MS = 10;

export async function takeWaitingInput(
  client: Client,
  invocation: Invocation,
  input: Stats,
): Promise<Input> {
  if (!input.isFIFO() && !input.isSocket()) return takeFile(client, invocation, input);
  const owner = stdinOwner(input);
  if (owner === "shared") return leave("the script or loop around snug may be reading it too");
  const head = new PipeHead();
  await head.read(owner === "fed" ? ALREADY_WAITING_MS : SHORT_PIPE_MS);
  if (owner === "fed" && head.bytes > 0) await head.read(SHORT_PIPE_MS);
  if (process.stdin.readableEnded) {
    return head.bytes === 0 ? {} : { stdin: await client.storeStdin(Readable.from(head.chunks)) };
  }
  if (owner === "fed" && head.bytes === 0) return leave("nothing is waiting there");

  const status = await client.status();
  const hasRelay = status.workers.find((one) => one.embedded)?.launcher === "keeper";
  // Two runs that wait for each other's data might never have room at the same time.
  const followsRun = comesFromSnug();
  if (hasRelay && !followsRun && !invocation.settings.tty && staysHere(invocation, status)) {
    return { relay: { socket: await listenForKeepers(status, (keeper) => head.serve(keeper)) } };
  }
  if (!followsRun || !invocation.settings.quiet) {
    const remedy = followsRun ? "one -c runs a whole pipeline at once" : "</dev/null gives it none";
    say(`storing standard input to its end before the run is submitted; ${remedy}`);
  }
  return { stdin: await client.storeStdin(head.andRest()) };
}

/** A file or a device is read without moving its position, so whoever else reads it loses nothing. */
async function takeFile(client: Client, invocation: Invocation, input: Stats): Promise<Input> {
  const info = textOrEmpty(`/proc/self/fdinfo/${STDIN}`);
  const position = Number(/^pos:\s*(\d+)/.exec(info)?.[1]);
  if (position > 0 && position >= input.size) return {};
  if (position !== 0) return leave("the script or loop around snug has begun to read it");
  const path = input.nlink > 0 ? orNull(() => realpathSync("/dev/stdin")) : null;
  if (path !== null && staysHere(invocation, await client.status())) return { stdin: path };
  if (!input.isFile()) return leave("it is a device, and the run may go to another machine");
  const content = createReadStream("", { fd: STDIN, start: 0, autoClose: false });
  return { stdin: await client.storeStdin(content) };
}

/** Whether the server's own worker, on this machine, is the only one that could take the run. */
function staysHere({ settings }: Invocation, status: StatusView): boolean {
  if (settings.executor === "slurm" || settings.on?.length || settings.fallback?.length)
    return false;
  const [first, ...others] = status.workers.filter(isMachine);
  return first?.embedded === true && others.length === 0 && isBesideServer(status);
}

function leave(because: string): Input {
  say(`the command will not see snug's standard input, as ${because}; --stdin - passes it on`);
  return {};
}

/** What has come down the pipe so far, which each attempt must get from its beginning. */
class PipeHead {
  chunks: Buffer[] = [];
  bytes = 0;

  /** Resolves at the end of the pipe, after this time, or when no more can be kept. */
  read(forMs: number): Promise<void> {
    const { stdin } = process;
    if (stdin.readableEnded || this.isFull()) return Promise.resolve();
    return new Promise((resolve, reject) => {
      const take = (chunk: Buffer): void => {
        this.keep(chunk);
        if (this.isFull()) finish();
      };
      const finish = (): void => {
        clearTimeout(timer);
        stdin.off("data", take).off("end", finish).pause();
        resolve();
      };
      // On a busy machine the timer may fall due before the first read has had its turn.
      const timer = setTimeout(() => setImmediate(finish), forMs);
      stdin.on("data", take).once("end", finish).once("error", reject).resume();
    });
  }

  serve(keeper: Socket): void {
    if (this.isOverrun()) return void keeper.destroy();
    for (const chunk of this.chunks) sendData(keeper, chunk);
    forwardInput(process.stdin, keeper, (chunk) => this.keep(chunk));
  }

  async *andRest(): AsyncGenerator<Buffer> {
    yield* this.chunks.splice(0);
    if (!process.stdin.readableEnded) yield* process.stdin;
  }

  private keep(chunk: Buffer): void {
    this.bytes += chunk.length;
    if (this.isOverrun()) this.chunks = [];
    else this.chunks.push(chunk);
  }

  /** Half is left for what comes once the run has begun. */
  private isFull(): boolean {
    return this.bytes >= LIMITS.replayedStdinBytes / 2;
  }

  private isOverrun(): boolean {
    return this.bytes > LIMITS.replayedStdinBytes;
  }
}
