/** Reads and writes the small files of /proc and of cgroups, which may vanish at any time. */
import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";

const buffer = Buffer.allocUnsafe(16 * 1024);

/**
 * A file that the kernel hands over in one read, or null. Sampling reads hundreds of these a
 * second, and this takes half the system calls of `readFileSync`.
 */
export function readKernelFile(path: string): string | null {
  let fd: number | null = null;
  try {
    fd = openSync(path, "r");
    return buffer.toString("latin1", 0, readSync(fd, buffer, 0, buffer.length, null));
  } catch {
    return null;
  } finally {
    if (fd !== null) closeSync(fd);
  }
}

/** Throws the kernel's refusal. */
export function writeKernelFile(path: string, value: string | number): void {
  const fd = openSync(path, constants.O_WRONLY);
  try {
    writeSync(fd, String(value));
  } finally {
    closeSync(fd);
  }
}

/** The number after `key` on the line that starts with it, as in `MemTotal: 123 kB`. */
export function numberAfter(text: string | null, key: string): number | null {
  if (text === null) return null;
  const lineStart = text.startsWith(key) ? 0 : text.indexOf(`\n${key}`) + 1;
  if (!text.startsWith(key, lineStart)) return null;
  const valueStart = lineStart + key.length;
  const value = parseFloat(text.slice(valueStart, valueStart + 32));
  return Number.isNaN(value) ? null : value;
}

/** As `numberAfter`, for the figures that the kernel gives in kB. */
export function bytesAfter(text: string | null, key: string): number | null {
  const kib = numberAfter(text, key);
  return kib === null ? null : kib * 1024;
}
