import { blaming, excerpt } from "./blame.js";
import type { Kind } from "./kinds.js";

/** One row of a table of settings. Its key in the table is its key in snug.toml. */
export interface Setting<Value> {
  kind: Kind<Value>;
  help: string;
  /** What the flag's value is called in help. Without it the flag is a switch. */
  argument?: string;
  /** The flag, where it is not the key with dashes. Null for none. */
  flag?: string | null;
  short?: string;
  /** For a list: the help of its `--no-` flag, which empties it. */
  emptyHelp?: string;
  /** The heading under which help lists its flag, if not the first. */
  heading?: string;
  builtIn?: Value;
  /** Further keys that give the same setting in another form. */
  otherKeys?: Record<string, Kind<Value>>;
}

export type SettingTable<Values> = { [Key in keyof Values]-?: Setting<NonNullable<Values[Key]>> };

/** The values of a table that is declared without a type. */
export type ValuesOf<Table extends Record<string, Setting<unknown>>> = {
  [Key in keyof Table]: ReturnType<Table[Key]["kind"]["parse"]>;
};

/** The values that one source gives, each with the place where it gives it. */
export type Layer<Values> = { [Key in keyof Values]?: Sourced<NonNullable<Values[Key]>> };

export interface Sourced<Value> {
  value: Value;
  source: "flag" | "job" | "defaults" | "server" | "environment";
  /** Like `--memory`, `/src/snug.toml:4` or `SNUG_DEFAULT_MEMORY`. */
  place: string;
}

export interface Row<Values> extends Setting<unknown> {
  key: keyof Values & string;
}

export function rowsOf<Values>(table: SettingTable<Values>): Row<Values>[] {
  return Object.entries<Setting<unknown>>(table).map(([key, setting]) => ({
    ...setting,
    key: key as keyof Values & string,
  }));
}

export function flagOf<Values>(row: Row<Values>): string | null {
  return row.flag === undefined ? `--${row.key.replaceAll("_", "-")}` : row.flag;
}

/** Every key that a table accepts, with its row and the kind that reads it. */
export function keysOf<Values>(
  table: SettingTable<Values>,
): Map<string, { key: keyof Values & string; kind: Kind<unknown> }> {
  const keys = new Map<string, { key: keyof Values & string; kind: Kind<unknown> }>();
  for (const { key, kind, otherKeys = {} } of rowsOf(table)) {
    keys.set(key, { key, kind });
    for (const [other, otherKind] of Object.entries(otherKeys)) {
      keys.set(other, { key, kind: otherKind });
    }
  }
  return keys;
}

export function showValue<Value>(kind: Kind<Value>, value: Value): string {
  return kind.show?.(value) ?? String(value);
}

/** The settings given as variables named `prefix` plus the key in capitals. */
export function environmentLayer<Values>(
  table: SettingTable<Values>,
  prefix: string,
  env: NodeJS.ProcessEnv,
  folder: string,
): Layer<Values> {
  if (!Object.keys(env).some((name) => name.startsWith(prefix))) return {};
  const layer: Record<string, Sourced<unknown>> = {};
  for (const [name, { key, kind }] of keysOf(table)) {
    const place = prefix + name.toUpperCase();
    const raw = env[place];
    if (raw === undefined || raw === "") continue;
    const value = blaming(`${place}=${excerpt(raw)}`, () => kind.parse(raw, folder));
    layer[key] ??= { value, source: "environment", place };
  }
  return layer as Layer<Values>;
}

/** Each setting from the first layer that has it. */
export function mergeLayers<Values>(
  table: SettingTable<Values>,
  strongestFirst: (Layer<Values> | undefined)[],
): Layer<Values> {
  const merged: Record<string, Sourced<unknown>> = {};
  const given = new Set(strongestFirst.flatMap((layer) => Object.keys(layer ?? {})));
  for (const key of Object.keys(table) as (keyof Values & string)[]) {
    if (!given.has(key)) continue;
    const { kind } = table[key] as Setting<unknown>;
    for (const layer of strongestFirst) {
      const weaker = layer?.[key];
      const stronger = merged[key];
      if (weaker === undefined) continue;
      if (stronger === undefined) merged[key] = weaker;
      else if (kind.merge) {
        const value = kind.merge(stronger.value, weaker.value);
        merged[key] = { ...stronger, value, place: `${stronger.place}, ${weaker.place}` };
      }
    }
  }
  return merged as Layer<Values>;
}

/** The values alone. A setting that no source gave is absent. */
export function valuesOf<Values>(layer: Layer<Values>): Partial<Values> {
  const entries = Object.entries(layer as Record<string, Sourced<unknown>>);
  return Object.fromEntries(entries.map(([key, { value }]) => [key, value])) as Partial<Values>;
}
