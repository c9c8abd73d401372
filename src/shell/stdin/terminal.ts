/** `--tty`: joins this terminal to the one that the keeper gives the command. */
import { spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { Readable } from "node:stream";
import { isatty, ReadStream } from "node:tty";
import type { Relay } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { frameHeader, packedSize } from "../../runner/keepers/protocol.js";
import { orNull } from "../../system/system-error.js";
import type { Destination } from "../follow/destination.js";
import type { RawTerminal } from "../follow/suspend.js";
import { isInForeground, SUSPEND_KEY, wouldStop } from "./job-control.js";
import { forwardInput, isBesideServer, listenForKeepers } from "./relay.js";

const STDIN = 0;
/** `fg` sends no signal to a job that is already running in the background. */
const FOREGROUND_POLL_MS = 100;

/** With `isRedirected`, standard input is data for the command, and keys come from `/dev/tty`. */
export async function relayTerminal(
  client: Client,
  destination: Destination,
  isRedirected: boolean,
): Promise<Relay> {
  const status = await client.status();
  if (!isBesideServer(status)) throw new InputError("--tty needs a server on this machine");
  const fd = isRedirected ? orNull(() => openSync("/dev/tty", "r")) : STDIN;
  const keyboard = fd !== null && isatty(fd) ? new Keyboard(fd) : null;
  const keepers = new Set<Socket>();
  process.on("exit", () => keyboard?.leave());
  destination.beforeSaying = () => keyboard?.setRaw(keepers.size > 0);
  destination.rawTerminal = keyboard ?? undefined;

  // Until an attempt begins the terminal is left as it is, so that Ctrl-C cancels a waiting run.
  const serve = (keeper: Socket): void => {
    const resize = (): void => void keeper.write(frameHeader("size", packedSize(windowSize())));
    keepers.add(keeper);
    keyboard?.setRaw(true);
    resize();
    ownTerminal()?.on("resize", resize);
    forwardInput(keyboard?.keys ?? Readable.from([]), keeper, (keys) => keyboard?.typed(keys));
    keeper.once("close", () => {
      ownTerminal()?.off("resize", resize);
      keepers.delete(keeper);
    });
  };
  return { socket: await listenForKeepers(status, serve), terminal: windowSize() };
}

class Keyboard implements RawTerminal {
  readonly keys: ReadStream;
  private pressed: Parameters<RawTerminal["onSuspendKey"]>[0] = () => {};
  /** Set while the shell has the terminal: the mode for when it comes back. */
  private away: { isRaw: boolean } | null = null;

  constructor(private readonly fd: number) {
    this.keys = fd === STDIN ? process.stdin : new ReadStream(fd);
  }

  onSuspendKey(pressed: Keyboard["pressed"]): void {
    this.pressed = pressed;
  }

  typed(keys: Buffer): void {
    if (keys.includes(SUSPEND_KEY)) this.pressed(wouldStop);
  }

  release(): void {
    if (this.away !== null) return;
    const { isRaw } = this.keys;
    this.setRaw(false);
    this.keys.pause();
    this.away = { isRaw };
  }

  /** To read or set the terminal from the background would stop this process again. */
  retake(): void {
    if (this.away === null) return;
    if (!isInForeground(process.pid))
      return void setTimeout(() => this.retake(), FOREGROUND_POLL_MS).unref();
    const { isRaw } = this.away;
    this.away = null;
    this.setRaw(isRaw);
    if (isRaw) this.keys.resume();
  }

  setRaw(isRaw: boolean): void {
    if (this.away !== null) this.away.isRaw = isRaw;
    if (this.away !== null || this.keys.isRaw === isRaw) return;
    orNull(() => this.keys.setRawMode(isRaw));
    // Node's raw mode still rewrites line ends, which is now for the command's terminal to do.
    if (isRaw) spawnSync("stty", ["-opost"], { stdio: [this.fd, "ignore", "ignore"] });
  }

  /** As Node exits it sets the terminal through this descriptor, which would stop a background job. */
  leave(): void {
    if (this.away === null) return this.setRaw(false);
    orNull(() => closeSync((this.keys as unknown as { _handle: { fd: number } })._handle.fd));
  }
}

function ownTerminal(): NodeJS.WriteStream | null {
  if (isatty(1)) return process.stdout;
  return isatty(2) ? process.stderr : null;
}

function windowSize(): NonNullable<Relay["terminal"]> {
  const terminal = ownTerminal();
  return { rows: terminal?.rows || 24, columns: terminal?.columns || 80 };
}
