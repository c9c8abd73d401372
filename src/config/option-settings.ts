/** From a table of the API's options to settings, and from those settings' values back to options. */
import type {
  CustomKey,
  OptionsOf,
  OptionTable,
  PlainOption,
  ValueOf,
} from "../api/option-table.js";
import * as kinds from "./kinds.js";
import type { Setting, SettingTable } from "./setting.js";

type SettingKey<Key> = Key extends `${infer Name}_ms` ? Name : Key;

type PlainValues<Table> = {
  [Key in Exclude<keyof Table, CustomKey<Table>> as SettingKey<Key>]: ValueOf<Table[Key]>;
};

/** A setting for each option that is not custom. */
export function settingsFor<Table extends OptionTable>(
  table: Table,
): SettingTable<PlainValues<Table>> {
  const entries = Object.entries(table).flatMap(([key, row]) =>
    row.type === "custom" ? [] : [[settingKey(key), settingOf(row)]],
  );
  return Object.fromEntries(entries) as SettingTable<PlainValues<Table>>;
}

/** The options that have a value, in the table's order. */
export function optionsFrom<Table extends OptionTable>(
  table: Table,
  settings: Record<string, unknown>,
  custom: { [Key in CustomKey<Table>]: ValueOf<Table[Key]> | undefined },
): OptionsOf<Table> {
  const entries = Object.entries(table).map(([key, { type }]) => [
    key,
    type === "custom" ? custom[key as CustomKey<Table>] : settings[settingKey(key)],
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as OptionsOf<Table>;
}

function settingKey(optionKey: string): string {
  return optionKey.replace(/_ms$/, "");
}

function settingOf(row: PlainOption): Setting<unknown> {
  const { help, flag, builtIn, maxItems } = row;
  const { kind: item, argument } = itemOf(row);
  const separator = row.type === "text" ? undefined : /[\s,]+/;
  const kind = maxItems === undefined ? item : kinds.listOf(item, maxItems, separator);
  return { kind, argument, help, flag, builtIn };
}

function itemOf(row: PlainOption): Pick<Setting<unknown>, "kind" | "argument"> {
  switch (row.type) {
    case "boolean":
      return { kind: kinds.yesOrNo };
    case "integer":
      return { kind: kinds.wholeNumber(row.min, row.max), argument: "N" };
    case "duration":
      return { kind: kinds.duration(row.min, row.max), argument: "DURATION" };
    case "fraction":
      return { kind: kinds.fraction(row.max), argument: "SHARE" };
    case "text":
      return { kind: kinds.text(row.maxLength), argument: "TEXT" };
    case "choice":
      return { kind: kinds.choice(...row.words), argument: row.argument };
  }
}
