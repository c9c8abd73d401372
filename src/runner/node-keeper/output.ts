/**
 * Carries the command's output to its segments. Node's own "pipes" are sockets, on which
 * `echo > /dev/stderr` fails, so these are named pipes that lose their names at once.
 */
import { spawnSync } from "node:child_process";
import { closeSync, constants, mkdtempSync, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { orNull } from "../../system/system-error.js";
import type { KeeperRequest } from "../keepers/protocol.js";
import type { ClaimFile } from "./claim-file.js";
import { Segments } from "./segments.js";

const READER_POLL_MS = 5;
/** The most that an ordinary user can make a pipe hold. */
const PIPEFUL_BYTES = 1024 * 1024;

export class Output {
  readonly writeFd: number;
  private readonly readFd: number;
  private readonly socket: Socket;
  private held: Buffer = Buffer.alloc(0);
  private retry: NodeJS.Timeout | undefined;

  constructor(
    pipePath: string,
    readonly segments: Segments,
  ) {
    this.readFd = openSync(pipePath, constants.O_RDONLY | constants.O_NONBLOCK);
    this.writeFd = openSync(pipePath, constants.O_WRONLY);
    this.socket = new Socket({ fd: this.readFd, writable: false });
    this.socket.on("data", (chunk: Buffer) => this.take(chunk));
  }

  /** Writes only what is there now: a process outside the tree may hold the pipe for ever. */
  finish(): void {
    clearTimeout(this.retry);
    this.socket.removeAllListeners("data").pause();
    this.segments.write(this.held, true);
    while (this.socket.readableLength > 0) this.segments.write(this.socket.read() as Buffer, true);
    const last = Buffer.allocUnsafe(PIPEFUL_BYTES);
    this.segments.write(last.subarray(0, orNull(() => readSync(this.readFd, last)) ?? 0), true);
    this.segments.close();
    this.socket.destroy();
    closeSync(this.writeFd);
  }

  private take(chunk: Buffer): void {
    this.held = this.segments.write(chunk, false);
    if (this.held.length === 0) {
      this.socket.resume();
    } else {
      this.socket.pause();
      this.retry = setTimeout(() => this.take(this.held), READER_POLL_MS);
    }
  }
}

export function openOutputs(
  request: KeeperRequest,
  claim: ClaimFile,
): [stdout: Output, stderr: Output] {
  const folder =
    orNull(() => mkdtempSync(join(tmpdir(), "snug-pipes-"))) ??
    mkdtempSync(`${request.claimPath}-pipes-`);
  try {
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` };
    const { error } = spawnSync("mkfifo", ["out", "err"], { cwd: folder, env, stdio: "ignore" });
    if (error !== undefined) throw error;
    const open = (extension: "out" | "err"): Output =>
      new Output(join(folder, extension), new Segments(request, claim, extension));
    return [open("out"), open("err")];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
