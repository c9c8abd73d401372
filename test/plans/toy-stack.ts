import { delimiter, join } from "node:path";
import { chmodSync } from "node:fs";
import type { Folder } from "../support/folder.js";

const GCC = "{'name': 'GCCcore', 'version': '1.0'}";

/** A recipe that downloads nothing, and installs a program that prints the recipe's name. */
export function writeRecipe(folder: Folder, path: string, settings = "") {
  const [, name, version, toolchain, suffix] = /([^/-]+)-([^/-]+)(-GCCcore-1\.0)?([^/]*)\.eb$/.exec(
    path,
  )!;
  const program = `%(installdir)s/bin/${name}`;
  return folder.write(
    path,
    `easyblock = 'Bundle'
name = '${name}'
version = '${version}'
versionsuffix = '${suffix}'
homepage = 'https://example.org'
description = 'A toy'
toolchain = ${toolchain ? GCC : "SYSTEM"}
postinstallcmds = ['mkdir %(installdir)s/bin', 'echo echo ${name} ${version} > ${program}', 'chmod +x ${program}']
${settings}
`,
  );
}

export const SOLVER = "solver-2.0-GCCcore-1.0-CUDA-1.0.eb";
export const VIEWER = "viewer-3.0-GCCcore-1.0.eb";

/** In a hierarchy, the two builds of `base` have one short name. */
export function writeToyStack(folder: Folder) {
  const write = (file, settings?) =>
    writeRecipe(folder, `recipes/${file.split("-")[0]}/${file}`, settings);
  write("base-1.0.eb");
  write("CUDA-1.0.eb");
  write("GCCcore-1.0.eb", "builddependencies = [('base', '1.0')]\nmoduleclass = 'compiler'");
  write("base-1.0-GCCcore-1.0.eb");
  write(SOLVER, "dependencies = [('base', '1.0'), ('CUDA', '1.0', '', SYSTEM)]");
  write(VIEWER, "dependencies = [('base', '1.0')]");
  folder.write("list", `${SOLVER}\n${VIEWER}\n`);
}

const FINDS_EASYBUILD =
  /^(PATH|PYTHONPATH|EB_.*|LMOD_CMD|MODULES_CMD|EASYBUILD_MODULE(S_TOOL|_SYNTAX))$/;

/** Keeps a real EasyBuild to the test's folder, and off the network. */
export function siteVariables(folder: Folder, scheme = "EasyBuildMNS") {
  return {
    ...Object.fromEntries(
      Object.entries(process.env).filter(([name]) => FINDS_EASYBUILD.test(name)),
    ),
    HOME: folder.path("user"),
    https_proxy: "http://127.0.0.1:9",
    EASYBUILD_ROBOT_PATHS: folder.path("site"),
    EASYBUILD_MODULE_NAMING_SCHEME: scheme,
    EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES: "1",
  };
}

/** A PATH on which `eb` is eb-recorder.js. */
export function recorderPath(folder: Folder, recording: string, mode: "real" | "recorded") {
  const script = join(import.meta.dirname, "eb-recorder.js");
  const file = join(import.meta.dirname, "../fixtures/planning/easybuild", `${recording}.json`);
  const chosen = mode === "real" && process.env.SNUG_TEST_RECORD ? "record" : mode;
  const call = `exec node '${script}' ${chosen} '${file}' '${folder.path("")}' "$@"`;
  chmodSync(folder.write("recorder/eb", `#!/bin/sh\nPATH=\${PATH#*:}\n${call}\n`), 0o755);
  return folder.path("recorder") + delimiter + process.env.PATH;
}
