import type stringWidth from "string-width";

/** Characters that take one column whatever stands beside them: Latin, Greek, Cyrillic and some marks. */
const NARROW = /^[ -~\u00a0-\u00ac\u00ae-\u02ff\u0370-\u0482\u2010-\u2027\u2264\u2265]*$/;

let measure: typeof stringWidth | undefined;

/** How many columns of a terminal a text takes. */
export function widthOf(text: string): number {
  if (NARROW.test(text)) return text.length;
  // Its Unicode tables take about as long to load as Node takes to start.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  measure ??= (require("string-width") as { default: typeof stringWidth }).default;
  return measure(text);
}
