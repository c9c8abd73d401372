import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";

const CORE = join(import.meta.dirname, "../../src/core");

/** Type-only imports and re-exports count too. */
function importsOf(file: string) {
  const found = readFileSync(join(CORE, file), "utf8").matchAll(/"(\.\.?\/[^"]+)\.js"/g);
  return [...found].map(([, path]) => join(dirname(file), `${path}.ts`));
}

it("the core has no import cycle", () => {
  const cycles: string[] = [];
  const seen = new Set<string>();
  const visit = (file: string, way: string[]) => {
    if (way.includes(file)) cycles.push([...way.slice(way.indexOf(file)), file].join(" > "));
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of importsOf(file)) visit(next, [...way, file]);
  };
  for (const file of readdirSync(CORE, { recursive: true, encoding: "utf8" })) {
    if (file.endsWith(".ts")) visit(file, []);
  }
  expect(seen).toContain("scheduler/dispatch.ts");
  expect(cycles).toEqual([]);
});
