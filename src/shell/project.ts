import { loadConfig, type Config } from "../config/config.js";
import { findProject, type Project } from "../config/project.js";
import { currentFolder } from "./encoding.js";

/** The project of the current folder. Its `folder` is what the API calls `project`. */
export function currentProject(): Project {
  return findProject(currentFolder(), process.env);
}

export function ignoredFileNotice(path: string): string {
  return `${path} is ignored, as anyone may write to its folder; see chmod o-w`;
}

/** The snug.toml files that hold for the current folder. */
export function currentConfig(): Promise<Config> {
  return loadConfig(currentProject(), currentFolder(), process.env);
}
