/**
 * What a line's client (native/line/) and the helper say to each other.
 *
 * The client begins with a request: its length in four bytes, and then texts that each end in a zero
 * byte. They are the numbers that `parseRequest` names, the folder, the arguments and the variables.
 * All that it sends later has two bytes: 0 and the errno of a finished order, or 1 and a signal.
 *
 * The helper sends orders: a byte for the kind, and seven for a number. All is little-endian.
 */
import { isUtf8 } from "node:buffer";

/** Those up to `stop` are answered, in turn. */
const ORDERS = [
  /** Catch signals and pass them on. Until then nothing is submitted, and they act as usual. */
  "take",
  // The number is that of the bytes which follow.
  "stdout",
  "stderr",
  "own words",
  /** Cut stdout's file back to this size. */
  "rewind",
  /** Stop as for Ctrl-Z. The answer is an error if stderr is then no terminal. */
  "stop",
  "exit",
  /** Of this signal. */
  "die",
  /** Become the program that this argument names. */
  "run at once",
  /** Have `snug-sh` start a Node process for this line alone. */
  "run in Node",
] as const;

export type Order = (typeof ORDERS)[number];

export const LENGTH_BYTES = 4;
/** Linux lets a program have at most 6 MB of arguments and variables. */
export const MOST_REQUEST_BYTES = 8 * 1024 * 1024;
export const MESSAGE_BYTES = 2;
export const DONE = 0;

export interface Request {
  /** The same in a repeated request. */
  id: string;
  pid: number;
  /** By descriptor, like `written`. */
  terminals: boolean[];
  /** An earlier helper took it, and has gone. */
  isRepeated: boolean;
  /** How much of the run's output that one had it write. */
  written: number[];
  folder: string;
  args: string[];
  env: Record<string, string>;
}

/** Null if its text is not UTF-8 or its folder has gone, which a process of its own explains. */
export function parseRequest(bytes: Buffer): Request | null {
  const [head = "", folder = "", ...texts] = bytes.toString().split("\0");
  if (!isUtf8(bytes) || !folder.startsWith("/")) return null;
  const [id = "", ...numbers] = head.split(" ");
  const [pid = 0, stdin, stdout, stderr, repeated, out = 0, err = 0, count = 0] =
    numbers.map(Number);
  const env: Record<string, string> = {};
  for (const entry of texts.slice(count)) {
    const equals = entry.indexOf("=");
    if (equals > 0) env[entry.slice(0, equals)] = entry.slice(equals + 1);
  }
  return {
    id,
    pid,
    terminals: [stdin === 1, stdout === 1, stderr === 1],
    isRepeated: repeated === 1,
    written: [0, out, err],
    folder,
    args: texts.slice(0, count),
    env,
  };
}

export function frameOf(order: Order, number: number, bytes?: Buffer): Buffer {
  const frame = Buffer.alloc(8);
  frame[0] = ORDERS.indexOf(order);
  frame.writeUIntLE(number, 1, 6);
  return bytes === undefined ? frame : Buffer.concat([frame, bytes]);
}
