/** How a process stands to its terminal. Only Linux shows it, as only there is `--tty`. */
import { spawnSync } from "node:child_process";
import { constants } from "node:os";
import { textOrEmpty } from "../../system/files.js";
import { parseProcStat } from "../../system/proc-stat.js";

export const SUSPEND_KEY = 0x1a;

/** Also true for a process with no terminal, as nothing then stops it for using one. */
export function isInForeground(pid: number): boolean {
  const { group, foreground } = standingOf(pid);
  return foreground === group || !(foreground > 0);
}

/**
 * Whether Ctrl-Z would stop a command, had a shell started it. The kernel does not stop one that
 * leads its own session. An editor or a shell, which take the key for themselves, are left to it.
 */
export function wouldStop(pid: number): boolean {
  const masks = textOrEmpty(`/proc/${pid}/status`).matchAll(/^Sig(?:Ign|Cgt):\s*(\w+)/gm);
  const bit = 1n << BigInt(constants.signals.SIGTSTP - 1);
  if ([...masks].some(([, mask]) => BigInt(`0x${mask}`) & bit) || !isInForeground(pid))
    return false;
  const terminal = `/dev/pts/${standingOf(pid).terminalMinor}`;
  const modes = spawnSync("stty", ["-a", "-F", terminal], { encoding: "utf8" }).stdout ?? "";
  return /\bsusp = \^Z/.test(modes) && /(^|\s)isig\b/.test(modes);
}

function standingOf(pid: number): { group: number; foreground: number; terminalMinor: number } {
  const { field } = parseProcStat(textOrEmpty(`/proc/${pid}/stat`));
  const [group, device, foreground] = [field(5), field(7), field(8)];
  // The bits of a minor number lie on both sides of the major's.
  const terminalMinor = (device & 0xff) | ((device >>> 12) & 0xfff00);
  return { group, foreground, terminalMinor };
}
