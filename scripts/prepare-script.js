// Takes `prepare` out of package.json while `npm pack` runs, and puts it back. An install from git or
// from a folder is built by that script. One from a tarball never runs it, yet npm 11 warns of it.
import { readFileSync, writeFileSync } from "node:fs";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
manifest.scripts.prepare = process.argv[2] === "restore" ? manifest.scripts.build : undefined;
writeFileSync("package.json", `${JSON.stringify(manifest, null, 2)}\n`);
