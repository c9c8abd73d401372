/** `{"default": N, "footprints": {"Name": ROW}}`, or the rows alone. */
import { z } from "zod";
import { blaming, excerpt } from "../../config/blame.js";
import { inodeCount, isTable } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import type { FootprintRow, Footprints } from "../../core/plans/costs.js";
import { checked, jsonOf, type InputFile } from "./input-file.js";

/** A mistyped hint must not pass for none. */
const ROW = z.strictObject({
  inodes: z.unknown().optional(),
  requires_real_disk: z.boolean().optional(),
  comment: z.string().optional(),
});

/** What `eb-stack stack footprints` writes beside the rows. */
const STAMPS = ["schema_version", "generated_at"];
const ORIGINS = ["ledgers", "tables", "sources"];

export function readFootprints(file: InputFile): Footprints {
  const json = jsonOf(file);
  return blaming(file.path, () => {
    if (!isTable(json)) throw new InputError('write an object such as {"Name": 120000}');
    const { default: fallback, footprints: nested, ...rest } = json;
    const ignored = nested === undefined ? STAMPS : [...STAMPS, ...ORIGINS];
    const flat = Object.fromEntries(Object.entries(rest).filter(([key]) => !ignored.includes(key)));
    if (nested !== undefined && !isTable(nested)) {
      throw new InputError('footprints: write an object such as {"Name": 120000}');
    }
    const beside = Object.keys(flat)[0];
    if (nested !== undefined && beside !== undefined) {
      throw new InputError(`unknown key "${excerpt(beside)}"; put rows under "footprints"`);
    }
    const entries = Object.entries(nested ?? flat);
    return {
      default: fallback === undefined || fallback === null ? null : rowOf("default", fallback),
      rows: new Map(entries.map(([name, raw]) => [name, rowOf(name, raw)])),
    };
  });
}

function rowOf(name: string, raw: unknown): FootprintRow {
  const row = blaming(excerpt(name), () => checked(ROW, isTable(raw) ? raw : { inodes: raw }));
  const stated =
    row.inodes === undefined
      ? null
      : blaming(excerpt(name), () => inodeCount.parse(row.inodes, ""));
  return { inodes: stated, requiresRealDisk: row.requires_real_disk ?? false };
}
