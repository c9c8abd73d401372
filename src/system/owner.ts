import { lstatSync, readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Door } from "./door.js";

/** The record that a server keeps in the home it owns. A clean stop removes it. */
export interface Owner {
  pid: number;
  socket: string;
  /** The home's real path, as the server saw it. */
  home?: string;
  /** Set where other hosts may mount the home. */
  door?: Door;
  /** The flags it was started with, which a restart after a crash or an upgrade repeats. */
  flags: string[];
}

/** What a server says when it loses the race for a home, so that its starter can tell. */
export const HOME_IN_USE = "another server is using this home";

export function ownerPath(home: string): string {
  return join(home, "server.json");
}

/** The process that has this file locked owns the home. */
export function databasePath(home: string): string {
  return join(home, "snug.db");
}

export function serverLogPath(home: string): string {
  return join(home, "server.log");
}

export function readOwner(home: string): Owner | null {
  try {
    return JSON.parse(readFileSync(ownerPath(home), "utf8")) as Owner;
  } catch {
    return null;
  }
}

/** The host that the server is on, or null if it is this one. */
export function otherHostOf({ door }: Owner): string | null {
  return door && door.host !== hostname() ? door.host : null;
}

/** False for a record that came along when a home was moved or copied, and names another's socket. */
export function isOwnerOf(owner: Owner, home: string): boolean {
  if (owner.home === undefined || owner.home === home) return true;
  const [its, ours] = [owner.home, home].map((path) => statSync(path, { throwIfNoEntry: false }));
  return its?.dev === ours?.dev && its?.ino === ours?.ino;
}

/** Whether a folder is this user's and closed to all others. */
export function isPrivateFolder(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats === undefined) return false;
  return stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0;
}
