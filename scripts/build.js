// Bundles the command, the Node launcher, the library and the dashboard into dist/.
import { chmodSync, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "rolldown";
import { buildWeb } from "./build-web.js";
import { writeLicences } from "./licences.js";

const shared = { platform: "node", external: ["@photostructure/sqlite", "pg-native"] };

// CommonJS starts faster than ES modules, and each command is a chunk of its own.
const output = {
  dir: "dist/cli",
  format: "cjs",
  entryFileNames: "[name].cjs",
  chunkFileNames: "[name]-[hash].cjs",
  dynamicImportInCjs: false,
};
const command = await build({
  ...shared,
  input: { main: "src/cli/main.ts", "node-keeper": "src/worker/node-keeper/main.ts" },
  output,
});
await import("./build-bytecode.js");
await build({ ...shared, input: { snug: "src/cli/start.ts" }, output });
// The command begins as a shell script, in a line that is a comment to Node.
const record = readFileSync("src/cli/record-caller.sh", "utf8").replace(/^#.*\n/gm, "");
const head = `#!/bin/sh\n':' //; ${record.replace(/\s+/g, " ")}exec node -- "$0" "$@"\n`;
writeFileSync("dist/cli/snug.cjs", `${head}${readFileSync("dist/cli/snug.cjs", "utf8")}`);
chmodSync("dist/cli/snug.cjs", 0o755);
copyFileSync("src/cli/record-caller.sh", "dist/cli/record-caller.sh");

// Bundled with the command, the hooks would split the code of `snug run` into shared chunks.
await build({ ...shared, input: { hook: "src/cli/integrations/hook.ts" }, output });
await build({ ...shared, input: { "scratch-warden": "src/cli/scratch-warden.ts" }, output });
await build({ ...shared, input: { "slurm-attempt": "src/slurm/node/main.ts" }, output });
await build({ ...shared, input: { "slurm-pilot": "src/agent/pilot.ts" }, output });
copyFileSync("src/cli/integrations/make/snug-sh", "dist/cli/snug-sh");
chmodSync("dist/cli/snug-sh", 0o755);

await build({ ...shared, input: "src/index.ts", output: { dir: "dist", format: "esm" } });
// Its chunks stay beside it, as it finds the command by a path from its own.
await build({
  ...shared,
  input: "src/sdk.ts",
  output: { dir: "dist", format: "esm", chunkFileNames: "sdk-[hash].js" },
});

writeLicences("dist/THIRD-PARTY-LICENSES.txt", [
  ...command.output.flatMap((chunk) => chunk.moduleIds ?? []),
  ...(await buildWeb()),
]);
await import("./build-keeper.js");
