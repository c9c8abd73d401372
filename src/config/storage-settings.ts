/** The keys of `[domains.NAME]` and `[execution]`. */
import { LIMITS } from "../api/limits.js";
import { argvOf, type CommandLine } from "../core/command-text.js";
import { InputError } from "../core/errors.js";
import {
  QUOTA_FORMATS,
  ROOT_ROLES,
  type Domain,
  type Execution,
  type QuotaFormat,
} from "../core/inodes/domain.js";
import { DEFAULT_MARGIN_INODES, STORAGE_LIMITS } from "../core/plans/limits.js";
import { MINUTE_MS } from "../core/units.js";
import { commandLine } from "./command-line.js";
import * as kinds from "./kinds.js";
import { mergeLayers, valuesOf, type Layer, type SettingTable } from "./setting.js";

/** A path that may hold `$NAME`. It is expanded on the host that uses it, and only then. */
type SitePath = (env: NodeJS.ProcessEnv) => string;

export interface DomainSettings {
  path: SitePath;
  scope: Domain["scope"];
  margin_inodes: number;
  quota: QuotaFormat;
  quota_command: CommandLine;
  writers_command: CommandLine;
  writer_inodes: number;
  ledger: SitePath;
  /** In milliseconds. */
  lease: number;
  scratch: boolean;
}

export interface ExecutionSettings {
  build_root: SitePath;
  temporary_root: SitePath;
  source_index_root: SitePath;
  home_root: SitePath;
  other_roots: SitePath[];
  host_target: string;
  route: string;
  compile_target_command: CommandLine;
  partitions: string[];
  features: string[];
  declared_disks: SitePath[];
}

/** The storage tables of one snug.toml. */
export interface StorageTables {
  domains: Map<string, Layer<DomainSettings>>;
  execution: Layer<ExecutionSettings>;
}

const LEDGER_FILE = ".snug-ledger";
const DEFAULT_LEASE_MS = 5 * MINUTE_MS;
const MAX_ITEMS = 100;

const sitePath: kinds.Kind<SitePath> = {
  parse(raw, folder) {
    const typed = kinds.text(LIMITS.pathLength).parse(raw, folder);
    return (env) => {
      const expanded = typed.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced?: string, bare = "") => {
        const name = braced ?? String(bare);
        const value = env[name];
        if (!value) throw new InputError(`the path ${typed} needs the variable ${name}; set it`);
        return value;
      });
      return kinds.path(LIMITS.pathLength).parse(expanded, folder);
    };
  },
};

const label = kinds.text(LIMITS.nameLength);

export const DOMAIN_SETTINGS: SettingTable<DomainSettings> = {
  path: { kind: sitePath, help: "the folder that the budget covers" },
  scope: { kind: kinds.choice("shared", "node-local"), help: "whether other hosts write to it" },
  margin_inodes: { kind: kinds.inodeCount, help: "inodes that are never handed out" },
  quota: { kind: kinds.choice(...QUOTA_FORMATS), help: "the kind of quota to ask" },
  quota_command: { kind: commandLine, help: "in place of that kind's usual command" },
  writers_command: { kind: commandLine, help: "prints one live writer a line" },
  writer_inodes: { kind: kinds.inodeCount, help: "what a writer with no reservation counts for" },
  ledger: { kind: sitePath, help: "the file that holds the reservations" },
  lease: {
    kind: kinds.duration(STORAGE_LIMITS.shortestLeaseMs, STORAGE_LIMITS.leaseMs),
    help: "how long a silent holder lasts",
  },
  scratch: { kind: kinds.yesOrNo, help: "whether --scratch may use it" },
};

export const EXECUTION_SETTINGS: SettingTable<ExecutionSettings> = {
  build_root: { kind: sitePath, help: "where steps build" },
  temporary_root: { kind: sitePath, help: "where their TMPDIR is" },
  source_index_root: { kind: sitePath, help: "where they keep indexes of sources" },
  home_root: { kind: sitePath, help: "where their HOME is" },
  other_roots: { kind: kinds.listOf(sitePath, MAX_ITEMS), help: "other folders they write to" },
  host_target: { kind: label, help: "the label of this kind of host" },
  route: { kind: label, help: "how steps run here, such as native" },
  compile_target_command: { kind: commandLine, help: "prints the compile target" },
  partitions: { kind: kinds.listOf(label, MAX_ITEMS), help: "this host's, outside Slurm" },
  features: { kind: kinds.listOf(label, MAX_ITEMS), help: "this host's, outside Slurm" },
  declared_disks: { kind: kinds.listOf(sitePath, MAX_ITEMS), help: "mounts that are local disks" },
};

/** Refuses a table whose keys do not go together. */
export function checkDomain(layer: Layer<DomainSettings>): void {
  if (layer.path === undefined) throw new InputError("a domain needs a path");
  if (layer.quota?.value === "plain" && layer.quota_command === undefined) {
    throw new InputError('quota = "plain" needs a quota_command');
  }
  if ((layer.writers_command === undefined) !== (layer.writer_inodes === undefined)) {
    throw new InputError("give both writers_command and writer_inodes, or neither");
  }
}

export function domainOf(
  name: string,
  path: string,
  settings: Partial<DomainSettings>,
  env: NodeJS.ProcessEnv,
): Domain {
  const { quota_command, writers_command, writer_inodes = 0 } = settings;
  const format = settings.quota ?? (quota_command === undefined ? null : "plain");
  return {
    name,
    path,
    scope: settings.scope ?? "shared",
    marginInodes: settings.margin_inodes ?? DEFAULT_MARGIN_INODES,
    quota: format && { format, argv: quota_command ? argvOf(quota_command) : null },
    writers: writers_command ? { argv: argvOf(writers_command), inodesEach: writer_inodes } : null,
    ledgerPath: settings.ledger?.(env) ?? `${path}/${LEDGER_FILE}`,
    leaseMs: settings.lease ?? DEFAULT_LEASE_MS,
  };
}

/** Every declared domain. Of two with one name, the stronger file's counts, whole. */
export function domainsOf(
  strongestFirst: StorageTables[],
  env: NodeJS.ProcessEnv,
  isWanted: (name: string) => boolean = () => true,
): Domain[] {
  const layers = new Map(strongestFirst.toReversed().flatMap((file) => [...file.domains]));
  return [...layers].flatMap(([name, layer]) =>
    layer.path && isWanted(name)
      ? [domainOf(name, layer.path.value(env), valuesOf(layer), env)]
      : [],
  );
}

/** The domains that may hold the scratch of runs. */
export function scratchDomainsOf(
  strongestFirst: StorageTables[],
  env: NodeJS.ProcessEnv,
): Domain[] {
  const layerOf = (name: string): Layer<DomainSettings> | undefined =>
    strongestFirst.find((file) => file.domains.has(name))?.domains.get(name);
  const domains = domainsOf(strongestFirst, env, (name) => layerOf(name)?.scratch?.value ?? true);
  if (domains.length <= STORAGE_LIMITS.scratchDomains) return domains;
  throw new InputError(
    `--scratch chooses among at most ${STORAGE_LIMITS.scratchDomains} domains; give the others scratch = false`,
  );
}

export function executionOf(strongestFirst: StorageTables[], env: NodeJS.ProcessEnv): Execution {
  const layers = strongestFirst.map((file) => file.execution);
  const settings = valuesOf(mergeLayers(EXECUTION_SETTINGS, layers));
  const { compile_target_command: command } = settings;
  return {
    roots: Object.fromEntries(ROOT_ROLES.map((role) => [role, settings[`${role}_root`]?.(env)])),
    otherRoots: (settings.other_roots ?? []).map((path) => path(env)),
    hostTarget: settings.host_target ?? null,
    route: settings.route ?? null,
    compileTargetArgv: command === undefined ? null : argvOf(command),
    partitions: settings.partitions ?? [],
    features: settings.features ?? [],
    declaredDisks: (settings.declared_disks ?? []).map((path) => path(env)),
  };
}
