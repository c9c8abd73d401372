/**
 * The page's pulse, at each beat of which it asks again for what it shows. Nothing may hold a
 * connection open, because a browser has only six for all its windows.
 */
import { pause } from "../../client/base-transport.js";
import { Client } from "../../client/client.js";
import { FetchTransport } from "../../client/fetch-transport.js";
import { Cell } from "./cell.js";
import { adoptStoredKey, key, provenKey, standingOf } from "./key.js";

/** `locked` means that the server does not take this browser's key. */
export type Connection = "connecting" | "live" | "away" | "locked" | "closed";

const BEAT_MS = 1000;

export const client = new Client(new FetchTransport({ origin: "", token: provenKey }));
export const connection = new Cell<Connection>("connecting");
export const maySteer = new Cell(false);
/** Grows whenever what is shown may be out of date. */
export const revision = new Cell(0);

export function refresh(): void {
  revision.set(revision.value + 1);
}

/** A hidden tab asks nothing. */
export function followServer(): void {
  let following = new AbortController();
  const restart = (): void => {
    following.abort();
    following = new AbortController();
    if (connection.value === "live") connection.set("connecting");
    if (!document.hidden) void beat(following.signal);
  };
  document.addEventListener("visibilitychange", restart);
  key.listen(restart);
  restart();
}

async function beat(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const standing = await standingOf(key.value);
    if (signal.aborted) return;
    if (standing === "steers" || standing === "reads") {
      maySteer.set(standing === "steers");
      connection.set("live");
      refresh();
    } else if (standing !== "away" || connection.value !== "closed") connection.set(standing);
    await pause(BEAT_MS, signal);
    if (standing === "locked" && !signal.aborted) adoptStoredKey();
  }
}
