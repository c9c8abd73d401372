/**
 * Reads what src/cli/record-caller.sh noted before Node started: the soft limit on open files, which
 * Node raises, and the environment, which the shell that noted it has changed.
 */
const PREFIX = "SNUG_CALLER_";

export interface Caller {
  /** As `ulimit` prints it. */
  openFiles: string | null;
  /** As in /proc/PID/environ. */
  environment: Buffer | null;
}

export const caller: Caller = { openFiles: null, environment: null };

/** The Node options that this process runs under, which need not be its caller's. */
export const OWN_NODE_OPTIONS = process.env.NODE_OPTIONS;

/** Makes `process.env` what the caller gave. It must come before any other use of that. */
export function restoreCaller(): void {
  const { env } = process;
  const parts: string[] = [];
  for (let part; (part = env[PREFIX + parts.length]) !== undefined; parts.push(part)) {
    Reflect.deleteProperty(env, PREFIX + parts.length);
  }
  caller.openFiles = parts.shift() ?? null;
  if (parts.length === 0) return;
  caller.environment = Buffer.from(parts.join(""), "base64");

  const given = new Map<string, string>();
  for (const entry of caller.environment.toString().split("\0")) {
    const equals = entry.indexOf("=");
    if (equals > 0) given.set(entry.slice(0, equals), entry.slice(equals + 1));
  }
  for (const name of Object.keys(env)) if (!given.has(name)) Reflect.deleteProperty(env, name);
  for (const [name, value] of given) if (env[name] !== value) env[name] = value;
}
