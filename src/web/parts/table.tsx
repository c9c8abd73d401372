import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { safeText } from "../../core/safe-text.js";
import { numberText } from "../format.js";

export interface Column<Row> {
  title: string;
  /** A `number` is aligned right, and `long` text wraps in the room that is left. */
  kind?: "number" | "long";
  cell(row: Row): ComponentChildren;
}

const ROWS_AT_ONCE = 100;

export function Table<Row>(props: {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  /** Keeps the keyboard's focus on its row when rows come and go. */
  keyOf?: (row: Row) => string | number;
}): JSX.Element {
  const { label, columns, rows, keyOf } = props;
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  return (
    <>
      <div class="scroller" role="group" aria-label={label} tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map(({ title, kind }) => (
                <th scope="col" class={kind}>
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, shown).map((row, index) => (
              <tr key={keyOf?.(row) ?? index}>
                {columns.map((column) => {
                  const cell = column.cell(row);
                  return (
                    <td class={column.kind} data-title={column.title}>
                      {typeof cell === "string" ? safeText(cell) : cell}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > shown && (
        <p class="pager">
          <span class="muted">
            {numberText(shown)} of {numberText(rows.length)}
          </span>
          <button onClick={() => setShown(shown + ROWS_AT_ONCE)}>Show more</button>
        </p>
      )}
    </>
  );
}
