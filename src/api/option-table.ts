/** How an option is declared, and the types that follow from a table of such declarations. */

type Form =
  | { type: "boolean"; builtIn: boolean }
  /** The key of a duration ends in `_ms`. Its flag and its key in snug.toml do not. */
  | { type: "integer" | "duration"; min: number; max: number; builtIn?: number }
  | { type: "fraction"; max: number; builtIn?: number }
  | { type: "text"; maxLength: number; builtIn?: string }
  | { type: "choice"; words: readonly string[]; argument: string; builtIn?: string };

/** Plain data, from which the flag, the key of snug.toml and the API's schema are all made. */
export type PlainOption = Form & {
  help: string;
  /** It takes a list of at most this many values. */
  maxItems?: number;
  /** The flag, where it is not the key with dashes. Null for none. */
  flag?: string | null;
};

/** An option that fits no form. The compiler asks for its schema, and for the settings that give it. */
export interface CustomOption<Value> {
  type: "custom";
  /** Never set: it only carries the type. */
  value?: Value;
}

export type OptionTable = Record<string, PlainOption | CustomOption<unknown>>;

export function custom<Value>(): CustomOption<Value> {
  return { type: "custom" };
}

type ItemOf<Row extends PlainOption> = Row extends { words: readonly (infer Word)[] }
  ? Word
  : Row["type"] extends "boolean"
    ? boolean
    : Row["type"] extends "text"
      ? string
      : number;

export type ValueOf<Row> = Row extends PlainOption
  ? Row extends { maxItems: number }
    ? ItemOf<Row>[]
    : ItemOf<Row>
  : Row extends CustomOption<infer Value>
    ? Value
    : never;

export type OptionsOf<Table> = { -readonly [Key in keyof Table]?: ValueOf<Table[Key]> };

export type CustomKey<Table> = {
  [Key in keyof Table]: Table[Key] extends PlainOption ? never : Key;
}[keyof Table];
