/** What systemd-logind does to a process when its user logs out. */
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { textOrEmpty } from "./files.js";
import { loginName } from "./login-name.js";

/** Weakest first. */
const CONFIG_FOLDERS = ["usr/lib/systemd", "usr/local/lib/systemd", "run/systemd", "etc/systemd"];

/** A unit that a logout stops, with every process in it. */
export interface DoomedUnit {
  /** A login's own scope, or the `user@.service` that holds a user's scopes and services. */
  kind: "session" | "manager";
  user: string;
}

/** Null if the process outlasts every logout, or is gone. */
export function doomedUnitOf(pid: number | "self", root = "/"): DoomedUnit | null {
  const cgroups = textOrEmpty(join(root, `proc/${pid}/cgroup`));
  const [, uid, unit] = /\/user-(\d+)\.slice\/(session-|user@)/.exec(cgroups) ?? [];
  const user = uid === undefined ? null : nameOf(Number(uid));
  if (user === null) return null;
  if (unit === "user@") return lingers(user, root) ? null : { kind: "manager", user };
  // Linger keeps the manager, and does nothing for a session.
  return killsOnLogout(logindSettings(root), user) ? { kind: "session", user } : null;
}

/** Whether the user's manager runs on when the user has no session. */
export function lingers(user = loginName(), root = "/"): boolean {
  return user !== null && existsSync(join(root, "var/lib/systemd/linger", user));
}

/** Whether this process has a manager of its user's to ask for a scope. */
export function hasUserManager(): boolean {
  const runtimeFolder = process.env.XDG_RUNTIME_DIR;
  return !!runtimeFolder && existsSync(join(runtimeFolder, "systemd"));
}

/** After `su` or `sudo` a process is still in the units of the user who logged in. */
function nameOf(uid: number): string | null {
  if (uid === process.getuid?.()) return loginName();
  const id = spawnSync("id", ["-nu", `${uid}`], { encoding: "utf8" });
  return id.status === 0 ? id.stdout.trim() : null;
}

function killsOnLogout(settings: Map<string, string>, user: string): boolean {
  const usersIn = (key: string): string[] | undefined =>
    settings.get(key)?.match(/\S+/g) ?? undefined;
  if ((usersIn("KillExcludeUsers") ?? ["root"]).includes(user)) return false;
  const only = usersIn("KillOnlyUsers");
  if (only !== undefined) return only.includes(user);
  return /^(1|y|yes|t|true|on)$/i.test(settings.get("KillUserProcesses") ?? "no");
}

function logindSettings(root: string): Map<string, string> {
  const folders = CONFIG_FOLDERS.map((folder) => join(root, folder));
  const main = folders.map((folder) => join(folder, "logind.conf")).findLast(existsSync);
  const texts = [...(main ? [main] : []), ...dropIns(folders)].map(textOrEmpty);
  const settings = new Map<string, string>();
  // Each distribution builds in its own default, and shows it as a comment in the main file.
  const builtIn = /^#KillUserProcesses=(\w+)$/m.exec(texts[0] ?? "")?.[1];
  if (builtIn !== undefined) settings.set("KillUserProcesses", builtIn);
  for (const [, key = "", value = ""] of texts.join("\n").matchAll(/^\s*(Kill\w+) *=(.*)$/gm)) {
    const addsToList = key !== "KillUserProcesses" && value.trim() !== "";
    settings.set(key, `${addsToList ? (settings.get(key) ?? "") : ""} ${value}`.trim());
  }
  return settings;
}

/** In order of name. Of two with one name, that in the stronger folder counts. */
function dropIns(folders: string[]): string[] {
  const byName = new Map<string, string>();
  for (const folder of folders.map((parent) => join(parent, "logind.conf.d")).filter(existsSync)) {
    for (const name of readdirSync(folder)) {
      if (name.endsWith(".conf")) byName.set(name, join(folder, name));
    }
  }
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}
