/** Settings with their sources, for people and for scripts. */
import { rowsOf, showValue, type Layer, type SettingTable } from "../../config/setting.js";
import { tableLines, type Cell } from "../../shell/output/table.js";

const BUILT_IN = "built-in";

export function settingsJson<Values>(
  table: SettingTable<Values>,
  layer: Layer<Values>,
): Record<string, { value: unknown; source: string; place: string | null }> {
  return Object.fromEntries(
    rowsOf(table).map(({ key, kind, builtIn }) => {
      const given = layer[key];
      const plain = given?.value ?? builtIn ?? null;
      const value = kind.secret && plain !== null ? showValue(kind, plain) : plain;
      const entry = { value, source: given?.source ?? BUILT_IN, place: given?.place ?? null };
      return [kind.unit === undefined ? key : `${key}_${kind.unit}`, entry];
    }),
  );
}

export function settingsLines<Values>(
  title: string,
  table: SettingTable<Values>,
  layer: Layer<Values>,
): string[] {
  const rows = rowsOf(table).map(({ key, kind, builtIn }): Cell[] => {
    const given = layer[key];
    const value = given?.value ?? builtIn;
    const shown = value === undefined ? null : showValue(kind, value);
    return [key, shown, given?.place ?? { text: BUILT_IN, style: "dim" }];
  });
  return tableLines([{ title }, { title: "VALUE", shrinks: true }, { title: "SOURCE" }], rows);
}
