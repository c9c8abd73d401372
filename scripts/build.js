// Bundles the command, the Node launcher, the library and the dashboard into dist/.
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "rolldown";
import { saveBytecode } from "./build-bytecode.js";
import { packChunks } from "./build-chunks.js";
import { copySqlite } from "./build-sqlite.js";
import { buildWeb } from "./build-web.js";
import { commandHead, NODE_ON_PATH } from "./command-head.js";
import { writeLicences } from "./licences.js";

const bundled = [];
const shared = {
  platform: "node",
  external: ["pg-native"],
  resolve: { alias: { "node-gyp-build": resolve("src/system/sqlite-addon.ts") } },
  plugins: [{ name: "licences", renderChunk: (_, chunk) => void bundled.push(...chunk.moduleIds) }],
};

// CommonJS starts faster than ES modules, and each command is a chunk of its own.
const output = {
  dir: "dist/cli",
  format: "cjs",
  entryFileNames: "[name].cjs",
  chunkFileNames: "[name]-[hash].cjs",
  dynamicImportInCjs: false,
};

// A library that is packed under its own name loads only where a `require` of it is reached.
// Each is given with the file that asks for it so, as other libraries may bring another version.
const LATE_LIBRARIES = { "string-width": /src\/shell\/output\/width\.ts$/ };

async function buildLibrary(name) {
  const built = await build({
    ...shared,
    input: name,
    write: false,
    output: { format: "cjs", exports: "named" },
  });
  return { name, code: built.output[0].code };
}

// The package may be replaced under a running process, so no chunk is left as a file of its own.
async function buildChunked(program, bundle, input) {
  const external = (name, importer) =>
    shared.external.includes(name) ||
    (Object.hasOwn(LATE_LIBRARIES, name) && LATE_LIBRARIES[name].test(importer));
  const built = await build({
    ...shared,
    external,
    input: { [bundle]: input },
    // The entry's text is read at every start, which is quicker if it is short and all ASCII.
    output: { ...output, charset: "ascii", comments: { jsdoc: false } },
  });
  const libraries = await Promise.all(Object.keys(LATE_LIBRARIES).map(buildLibrary));
  packChunks(bundle, built.output, libraries);
  saveBytecode(bundle, built.output, libraries);
  const transform = { define: { BUNDLE: JSON.stringify(bundle) } };
  await build({ ...shared, input: { [program]: "src/cli/start.ts" }, transform, output });
}

function buildWhole(input, place = output) {
  return build({ ...shared, input, output: { ...place, codeSplitting: false } });
}

await buildChunked("snug", "main", "src/cli/main.ts");
const head = commandHead(NODE_ON_PATH);
writeFileSync("dist/cli/snug.cjs", `${head}${readFileSync("dist/cli/snug.cjs", "utf8")}`);
chmodSync("dist/cli/snug.cjs", 0o755);
copyFileSync("src/cli/record-caller.sh", "dist/cli/record-caller.sh");

// Bundled with the command, the hooks would split the code of `snug run` into shared chunks.
await buildChunked("hook", "tools", "src/integrations/hook.ts");
await buildWhole({ "node-keeper": "src/runner/node-keeper/main.ts" });
await buildWhole({ "scratch-warden": "src/scratch/main.ts" });
await buildWhole({ "slurm-attempt": "src/slurm/node/main.ts" });
await buildWhole({ "slurm-pilot": "src/worker/pilot.ts" });
copyFileSync("src/integrations/make/snug-sh", "dist/cli/snug-sh");
chmodSync("dist/cli/snug-sh", 0o755);
copyFileSync("src/integrations/shims/srun.sh", "dist/cli/srun.sh");
copyFileSync("src/plans/easybuild/describe_recipes.py", "dist/cli/describe_recipes.py");

// A worker puts these shims on the PATH of its batch jobs.
await buildWhole({ shims: "scripts/build-shims.ts" });
await import("../dist/cli/shims.cjs");
rmSync("dist/cli/shims.cjs");

await buildWhole("src/index.ts", { dir: "dist", format: "esm" });
await buildWhole("src/sdk.ts", { dir: "dist", format: "esm" });

writeLicences("dist/THIRD-PARTY-LICENSES.txt", [...bundled, ...(await buildWeb())]);
copySqlite();
await import("./build-keeper.js");
