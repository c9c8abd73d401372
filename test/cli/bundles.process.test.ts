/** Loading zod takes tens of milliseconds, so only what checks outside data may do it. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { COMMANDS } from "../../src/cli/command-table.js";

const DIST = join(import.meta.dirname, "../../dist");
const ZOD = "$ZodType";
/** A `require` that is not at the top level is made only when it is needed. */
const REQUIRED_AT_ONCE = /^(?:const [\w$]+ = )?require\("(\.\/[^"]+)"\);$/gm;

function chunksOfMain() {
  const bytes = readFileSync(join(DIST, "cli/main.chunks"));
  const index = JSON.parse(bytes.toString("utf8", 0, bytes.indexOf("\n")));
  return new Map(
    Object.entries<[number, number]>(index).map(([name, [start, length]]) => [
      name,
      bytes.toString("utf8", start, start + length),
    ]),
  );
}

it.each(["sdk.js", "index.js", "web/app.js", "cli/main.cjs", "cli/tools.cjs", "cli/tools.chunks"])(
  "keeps zod out of dist/%s",
  (name) => expect(readFileSync(join(DIST, name), "utf8").split(ZOD)).toHaveLength(1),
);

/** The commands that load a library, which is known by a text of its own. */
function commandsLoading(library: string) {
  const chunks = chunksOfMain();
  const loads = (command: string) => {
    const own = new RegExp(`^\\./${command}-[\\w-]{8}\\.cjs$`);
    const loaded = new Set([...chunks.keys()].filter((name) => own.test(name)));
    for (const name of loaded) {
      for (const [, next] of chunks.get(name)?.matchAll(REQUIRED_AT_ONCE) ?? []) loaded.add(next);
    }
    return [...loaded].some((name) => chunks.get(name)?.includes(library));
  };
  return COMMANDS.map(({ name }) => name).filter(loads);
}

it("loads zod only for the commands that read plans", () => {
  expect(commandsLoading(ZOD)).toEqual(["shard", "plan", "stack"]);
});

it.each(["ansi-escapes", "wrap-ansi"])("loads %s only for top", (name) => {
  const library = `node_modules/${name}/`;
  expect(commandsLoading(library)).toEqual(["top"]);
  expect(readFileSync(join(DIST, "cli/main.cjs"), "utf8").split(library)).toHaveLength(1);
});

it("loads string-width at once only for top", () => {
  const library = "RGI_Emoji";
  expect(commandsLoading(library)).toEqual(["top"]);
  expect(readFileSync(join(DIST, "cli/main.cjs"), "utf8").split(library)).toHaveLength(1);
});
