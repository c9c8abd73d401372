import { onTestFinished } from "vitest";
import { remoteEndpoint } from "../../src/client/remote.js";
import { Transport } from "../../src/client/transport.js";
import { unfinishedReport } from "../../src/core/scheduler/attempt.js";
import { Session } from "../../src/worker/session.js";
import type { Fleet } from "./fleet.js";
import { helloOf } from "./hello.js";

export const HELLO = helloOf("scripted", { cpus: 1, memoryMib: 1024 });

function sessionOf(fleet: Fleet, token: string) {
  const session = new Session(new Transport(remoteEndpoint({ servers: [fleet.url], token })));
  onTestFinished(() => session.close(null));
  return session;
}

/** A worker whose every word the test chooses. */
export async function scripted(fleet: Fleet, hello: object = {}, token = fleet.token) {
  const session = sessionOf(fleet, token);
  const orders = session.orders({ ...HELLO, ...hello });
  const next = async () => (await orders.next()).value;
  session.id = (await next()).session;
  return { session, next };
}

export function success(run: number, startedAt: number, endedAt: number) {
  const attempt = { id: { run, number: 1 }, startedAt };
  return { ...unfinishedReport(attempt, { kind: "exited" }, endedAt), exitCode: 0 };
}
