/** Which of the hosts that mount a home owns it, and when another may take it over. */
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../core/errors.js";
import { DOOR_HANDSHAKE_MS, type Door } from "../../system/door.js";
import { HOME_IN_USE, readOwner } from "../../system/owner.js";
import { sha256 } from "../../system/sha256.js";
import { errorCode, orNull } from "../../system/system-error.js";
import { hasClaims } from "./binding.js";

const BEAT_MS = 4000;
/** A server that has missed this many beats while another watched is not running. */
const MISSED_BEATS = 3;
/** A beat this old needs no watching, whatever the hosts' clocks differ by. */
const LONG_AGO_MS = 10 * 60_000;
const STARTING_MS = 30_000;
const MARK_PREFIX = "host.after-";

const hostPath = (home: string): string => join(home, "host");
const beatPath = (home: string): string => join(home, "host.beat");

/**
 * Locks may not reach across the hosts of a network filesystem, but exclusive creation does. The
 * host that makes the file `host` owns the home until it stops with no command running on it.
 */
export async function claimHost(home: string, takeOver: boolean): Promise<void> {
  const holder = takeOver ? hostname() : createOrRead(hostPath(home));
  const door = readOwner(home)?.door;
  const isOthers = holder !== hostname();
  if (isOthers) await refuseUnlessDead(home, holder, door);
  if (door && !takeOver && (isOthers || (await refuses(door)))) succeed(home, door);
  if (takeOver || isOthers) writeFileSync(hostPath(home), hostname(), { flush: true });
}

/** Shows other hosts that this server lives, for as long as its process does. */
export function startBeating(home: string): void {
  const beat = (): unknown => orNull(() => writeFileSync(beatPath(home), String(Date.now())));
  beat();
  setInterval(beat, BEAT_MS).unref();
}

export function releaseHost(home: string): void {
  rmSync(hostPath(home), { force: true });
}

/** Returns the name in the file, which is this host's if it was not there. */
function createOrRead(path: string): string {
  try {
    writeFileSync(path, hostname(), { flag: "wx", flush: true });
    return hostname();
  } catch (error) {
    if (errorCode(error) === "EEXIST") return readFileSync(path, "utf8");
    // A full disk may make the file and refuse its text, which would then pass for another host's.
    if (orNull(() => statSync(path).size) === 0) rmSync(path, { force: true });
    throw error;
  }
}

/** Of the hosts that would follow one dead server, its own included, only the first may. */
function succeed(home: string, { key }: Door): void {
  const name = MARK_PREFIX + sha256(key).slice(0, 12);
  const first = createOrRead(join(home, name));
  if (first !== hostname()) {
    if (ageMs(join(home, name)) < STARTING_MS) throw new InputError(HOME_IN_USE);
    throw refusal(home, first, "which did not finish starting");
  }
  for (const other of readdirSync(home)) {
    const path = join(home, other);
    const isOld = other.startsWith(MARK_PREFIX) && other !== name && ageMs(path) > LONG_AGO_MS;
    if (isOld) rmSync(path, { force: true });
  }
}

/**
 * A firewall may refuse for a live server, and a paused one does not beat, so it takes both. A host
 * that is silent proves nothing.
 */
async function refuseUnlessDead(home: string, holder: string, door?: Door): Promise<void> {
  if (hasClaims(home)) throw refusal(home, holder, "where commands may still be running");
  const isStarting = door?.host !== holder && ageMs(hostPath(home)) < STARTING_MS;
  if (isStarting) throw new InputError(HOME_IN_USE);
  const isDead = door?.host === holder && (await refuses(door)) && (await isStill(home));
  if (!isDead) throw refusal(home, holder, "which cannot be reached from here");
  // The owner may have stopped, or been replaced, while we watched its heartbeat.
  const isSame = readOwner(home)?.door?.key === door.key;
  if (!isSame) throw new InputError(HOME_IN_USE);
}

function refusal(home: string, holder: string, cause: string): InputError {
  return new InputError(
    `${home} is on a network filesystem and belongs to the server on ` +
      `${holder || "another host"}, ${cause}; use snug there, set SNUG_HOME to another folder, ` +
      "or if that host is gone run `snug server start --take-over`",
  );
}

function ageMs(path: string): number {
  return Date.now() - (orNull(() => statSync(path).mtimeMs) ?? Date.now());
}

async function refuses({ host, port }: Door): Promise<boolean> {
  const socket = connect({ host, port });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(DOOR_HANDSHAKE_MS) });
    return false;
  } catch (error) {
    return errorCode(error) === "ECONNREFUSED";
  } finally {
    socket.destroy();
  }
}

async function isStill(home: string): Promise<boolean> {
  const read = (): string | null => orNull(() => readFileSync(beatPath(home), "utf8"));
  const first = read();
  if (first && Date.now() - Number(first) > LONG_AGO_MS) return true;
  for (let missed = 0; missed < MISSED_BEATS; missed += 1) {
    await sleep(BEAT_MS);
    if (read() !== first) return false;
  }
  return true;
}
