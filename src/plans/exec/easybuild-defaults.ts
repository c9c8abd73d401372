/**
 * Two of EasyBuild's defaults are wrong in a phase: it installs under a HOME that is private, and
 * compiles with every CPU that it sees. They are corrected by a configuration file that all other
 * settings outrank. An `EASYBUILD_` variable would outrank the site's files, and a link in the
 * private home would leave that home's path in every module.
 */
import { constants, existsSync } from "node:fs";
import { copyFile, mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { errorCode } from "../../system/system-error.js";

/** Within a home. */
export const USER_CONFIG = ".config/easybuild/config.cfg";
const USUAL_CONFIG_DIRS = "/etc/xdg";
/** EasyBuild 4 reads this folder, but only while `XDG_CONFIG_DIRS` is unset. */
const OLD_SITE_CONFIG = "/etc/easybuild.d";

export interface BuildDefaults {
  /** Null unless HOME is private. */
  realHome: string | null;
  /** Null if the phase may use all that it sees. */
  cpus: number | null;
}

/** Writes the file beneath `folder`, and returns the variables that lead EasyBuild to it. */
export async function writeEasyBuildDefaults(
  folder: string,
  { realHome, cpus }: BuildDefaults,
  env: NodeJS.ProcessEnv,
): Promise<Record<string, string>> {
  if (realHome === null && cpus === null) return {};
  if (env.XDG_CONFIG_DIRS === undefined && existsSync(OLD_SITE_CONFIG)) return {};
  // Of two sections that set one option the later wins, whatever their files, and MAIN is the first.
  const lines = ["[MAIN]"];
  if (cpus !== null) lines.push(`parallel = ${cpus}`);
  if (realHome !== null) {
    const home = realHome.replaceAll("%", "%%");
    const prefix = join(home, ".local/easybuild");
    lines.push(`prefix = ${prefix}`);
    // Other files may refer to these, as in `installpath = %(HOME)s/software`.
    lines.push("[DEFAULT]", `HOME = ${home}`, `DEFAULT_REPOSITORYPATH = ${prefix}/ebfiles_repo`);
  }
  await mkdir(join(folder, "easybuild.d"));
  await writeFile(join(folder, "easybuild.d/snug.cfg"), `${lines.join("\n")}\n`);
  return { XDG_CONFIG_DIRS: `${env.XDG_CONFIG_DIRS || USUAL_CONFIG_DIRS}:${folder}` };
}

/** A private home would hide the user's file. It gets a copy, so that no step alters the original. */
export async function copyEasyBuildConfig(realHome: string, privateHome: string): Promise<void> {
  const [original, copy] = [join(realHome, USER_CONFIG), join(privateHome, USER_CONFIG)];
  if (!existsSync(original)) return;
  await mkdir(dirname(copy), { recursive: true });
  await copyFile(original, copy, constants.COPYFILE_EXCL).catch((error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error;
  });
}
