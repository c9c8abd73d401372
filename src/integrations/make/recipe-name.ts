/** Names the job of a recipe line. */
import { relative, resolve } from "node:path";
import { jobNameOf } from "../../config/job-name.js";
import { currentFolder } from "../../shell/encoding.js";
import { currentProject } from "../../shell/project.js";

const OUTPUT_OPTION = /\s-o\s+([\w./+@][\w./+@-]*)(?=[\s;&|)]|$)/;
const REDIRECTION = /(?<![02-9>])>\s*(?!\/dev\/)([\w./+@-]+)(?=[\s;&|)]|$)/;

/**
 * `TARGET: PROGRAM`, so that a target's `mkdir` and its `cc` do not share a history. Where make has
 * not named the target, it is the file that the line writes; failing that, the line is its own name.
 */
export function recipeName(text: string, given: string | undefined): string {
  const target = given || (OUTPUT_OPTION.exec(text) ?? REDIRECTION.exec(text))?.[1];
  if (target === undefined) return text;
  const here = currentFolder();
  return `${relative(currentProject().folder || here, resolve(here, target))}: ${jobNameOf(text)}`;
}

export function callsMake(text: string): boolean {
  return jobNameOf(text)
    .split(" + ")
    .some((name) => /^g?make( |$)/.test(name));
}
