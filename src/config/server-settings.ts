/** Every setting of the server. This table makes the flags, the `[server]` keys and the variables. */
import { SERVER_DEFAULTS, type ServerSettings } from "../api/defaults.js";
import { LIMITS } from "../api/limits.js";
import { argvOf, type CommandLine } from "../core/command-text.js";
import { InputError } from "../core/errors.js";
import { workerLabels } from "../core/queues/labels.js";
import { MEASURED_BY } from "../core/scheduler/attempt.js";
import { MAX_CPUS, parseSizeBytes } from "../core/sizing/request.js";
import { END_STATES, type EndState } from "../core/states.js";
import { formatBytes, formatMib, HOUR_MS, MIB } from "../core/units.js";
import { withoutPassword } from "../system/database-url.js";
import { commandLine } from "./command-line.js";
import * as kinds from "./kinds.js";
import { labels } from "./label-kinds.js";
import { hostAndPort, listenSettingsOf, type ListenConfig } from "./listen.js";
import type { SettingTable } from "./setting.js";

export interface ServerConfig extends ListenConfig {
  cpus: number;
  /** In MiB. */
  memory: number;
  limits: ServerSettings["limits"];
  launcher: ServerSettings["launcher"];
  label: string[];
  /** In milliseconds. */
  lease: number;
  /** In bytes. */
  log_max: number;
  keep_runs: number;
  /** In milliseconds. */
  keep_for: number;
  database: string;
  worker: boolean;
  on_end: CommandLine;
  on_end_states: EndState[];
  /** In milliseconds. */
  on_end_timeout: number;
}

const MAX_ON_END_MS = HOUR_MS;
const MAX_BYTES = 65_536 * 1024 * MIB;
const MIN_LOG_BYTES = 1024;
const MAX_LEASE_MS = 3600 * 1000;

/** Whatever its name, a worker cannot have another `id`, or alternatives. */
function parseWorkerLabels(raw: unknown, folder: string): string[] {
  const texts = labels.parse(raw, folder);
  workerLabels("any", texts);
  return texts;
}

function sizeBytes(text: string, minBytes: number): number {
  const bytes = parseSizeBytes(text);
  if (bytes >= minBytes && bytes <= MAX_BYTES) return Math.round(bytes);
  throw new InputError(`give a size from ${formatBytes(minBytes)} to ${formatBytes(MAX_BYTES)}`);
}

function sizeMib(text: string): number {
  return Math.round(sizeBytes(text, MIB) / MIB);
}

const databaseUrl: kinds.Kind<string> = {
  secret: true,
  show: withoutPassword,
  parse(raw) {
    const url = kinds.scalar(raw).trim();
    if (/^postgres(ql)?:\/\//.test(url) && URL.canParse(url) && !/%(?![\da-f]{2})/i.test(url))
      return url;
    throw new InputError(
      "give a URL like postgres://USER@HOST/NAME, with odd characters %-encoded",
    );
  },
};

export const SERVER_SETTINGS: SettingTable<ServerConfig> = {
  cpus: {
    kind: kinds.wholeNumber(1, MAX_CPUS),
    argument: "N",
    help: "CPUs to hand out, in place of those detected",
  },
  memory: {
    kind: { parse: (raw) => sizeMib(kinds.scalar(raw)), show: formatMib, unit: "mib" },
    otherKeys: { memory_gb: { parse: (raw) => sizeMib(`${kinds.scalar(raw)}G`) } },
    argument: "SIZE",
    help: "memory to hand out, in place of that detected",
  },
  limits: {
    kind: kinds.choice("auto", ...MEASURED_BY),
    argument: "HOW",
    builtIn: "auto",
    help: "cgroup2, cgroup1 or watchdog",
  },
  launcher: {
    kind: kinds.choice("auto", "keeper", "node"),
    argument: "WHICH",
    builtIn: "auto",
    help: "keeper or node",
  },
  label: {
    kind: { ...labels, parse: parseWorkerLabels },
    argument: "K=V",
    help: "a label that this machine has",
  },
  lease: {
    kind: kinds.duration(1000, MAX_LEASE_MS),
    argument: "DURATION",
    builtIn: SERVER_DEFAULTS.leaseMs,
    help: "how long a worker may be silent",
  },
  log_max: {
    kind: {
      parse: (raw) => sizeBytes(kinds.scalar(raw), MIN_LOG_BYTES),
      show: formatBytes,
      unit: "bytes",
    },
    argument: "SIZE",
    builtIn: SERVER_DEFAULTS.logMaxBytes,
    help: "the cap on each kept log",
  },
  keep_runs: {
    kind: kinds.wholeNumber(1, 1_000_000_000),
    argument: "N",
    builtIn: SERVER_DEFAULTS.keepRuns,
    help: "how many ended runs to keep",
  },
  keep_for: {
    kind: kinds.duration(1000, LIMITS.timeoutMs),
    argument: "DURATION",
    builtIn: SERVER_DEFAULTS.keepMs,
    help: "how long to keep ended runs",
  },
  listen: { kind: hostAndPort, argument: "ADDR", help: "HOST:PORT for workers and remote clients" },
  tls_cert: {
    kind: kinds.path(LIMITS.pathLength),
    argument: "FILE",
    help: "the port's certificate, in PEM format",
  },
  tls_key: { kind: kinds.path(LIMITS.pathLength), argument: "FILE", help: "its private key" },
  insecure: { kind: kinds.yesOrNo, builtIn: false, help: "listen beyond loopback without TLS" },
  database: {
    kind: databaseUrl,
    argument: "URL",
    help: "postgres://USER@HOST/NAME, in place of SQLite",
  },
  worker: { kind: kinds.yesOrNo, builtIn: true, help: "run nothing on this machine" },
  on_end: { kind: commandLine, argument: "TEXT", help: "a shell command to call when a run ends" },
  on_end_states: {
    kind: kinds.listOf(kinds.choice(...END_STATES), END_STATES.length, /[\s,]+/),
    flag: "--on-end-state",
    argument: "STATE",
    help: "call it only for such runs",
  },
  on_end_timeout: {
    kind: kinds.duration(1, MAX_ON_END_MS),
    argument: "DURATION",
    builtIn: SERVER_DEFAULTS.onEndTimeoutMs,
    help: "how long each call may take",
  },
};

function endHookOf(config: Partial<ServerConfig>): ServerSettings["onEnd"] {
  if (config.on_end === undefined) return null;
  return {
    argv: argvOf(config.on_end),
    states: config.on_end_states ?? END_STATES,
    timeoutMs: config.on_end_timeout ?? SERVER_DEFAULTS.onEndTimeoutMs,
  };
}

export function serverSettingsOf(config: Partial<ServerConfig>): ServerSettings {
  return {
    cpus: config.cpus ?? null,
    memoryMib: config.memory ?? null,
    limits: config.limits ?? "auto",
    launcher: config.launcher ?? "auto",
    labels: config.label ?? [],
    leaseMs: config.lease ?? SERVER_DEFAULTS.leaseMs,
    logMaxBytes: config.log_max ?? SERVER_DEFAULTS.logMaxBytes,
    keepRuns: config.keep_runs ?? SERVER_DEFAULTS.keepRuns,
    keepMs: config.keep_for ?? SERVER_DEFAULTS.keepMs,
    listen: listenSettingsOf(config),
    database: config.database ?? null,
    worker: config.worker ?? true,
    onEnd: endHookOf(config),
  };
}
