/**
 * The keeper in Node, for machines where the C one cannot run. It speaks the same protocol and
 * writes the same claims. Its arguments are folders to remove if the worker hangs up.
 */
import { readSync, writeSync } from "node:fs";
import { closeInheritedFiles } from "../../system/surroundings.js";
import { errorCode, orNull } from "../../system/system-error.js";
import { removeIfEmpty } from "../cgroups/files.js";
import { ORDER_SIGNAL, type KeeperEvent, type KeeperRequest } from "../keepers/protocol.js";
import { ClaimFile } from "./claim-file.js";
import { errnoOf } from "./command.js";
import { KeptAttempt } from "./kept-attempt.js";
import { RequestReader } from "./request-reader.js";

const STDIN = 0;
const STDOUT = 1;

let current: KeptAttempt | null = null;

/** The worker sends nothing while an attempt is in hand, so all there can be to read is the end. */
function workerHungUp(): boolean {
  try {
    return readSync(STDIN, Buffer.alloc(1)) === 0;
  } catch (error) {
    return errorCode(error) !== "EAGAIN";
  }
}

function send(event: KeeperEvent): void {
  orNull(() => writeSync(STDOUT, `${JSON.stringify(event)}\n`));
}

async function keep(request: KeeperRequest): Promise<void> {
  if (workerHungUp()) return;
  const startedAt = Date.now();
  let claim: ClaimFile;
  try {
    claim = new ClaimFile(request, startedAt);
  } catch (error) {
    return send({ event: "unclaimed", errno: errnoOf(error) });
  }
  // The next worker may have looked for claims just before this one appeared.
  if (workerHungUp()) return claim.withdraw();

  current = new KeptAttempt(request, claim, startedAt);
  const result = await current.complete();
  current = null;
  const recorded = claim.finish(result);
  send(result);
  await recorded;
}

async function serve(folders: string[]): Promise<void> {
  const reader = new RequestReader();
  try {
    for await (const chunk of process.stdin.setEncoding("utf8")) {
      for (const request of reader.take(chunk as string)) {
        if (request === "quit") return;
        await keep(request);
      }
    }
  } catch (error) {
    // A worker that dies with a result unread resets the connection.
    if (errorCode(error) !== "ECONNRESET") throw error;
  }
  folders.forEach(removeIfEmpty);
}

closeInheritedFiles();
process.umask(0o077);
process.on(ORDER_SIGNAL, () => current?.takeOrders());
process.on("SIGTERM", () => current?.stop("signal"));
process.on("SIGTSTP", () => current?.setSuspended(true));
process.on("SIGCONT", () => current?.setSuspended(false));
for (const ignored of ["SIGHUP", "SIGINT", "SIGUSR1"]) process.on(ignored, () => {});
void serve(process.argv.slice(2));
