/** The graph of a build list's recipes, as EasyBuild describes them. */
import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { InputError } from "../../core/errors.js";
import { groupBy } from "../../core/group-by.js";
import {
  argumentOf,
  graphOf,
  newStep,
  usersOf,
  type Graph,
  type Step,
} from "../../core/plans/graph.js";
import { isAcceleratorModule, isRecipe, recipeName } from "../../core/plans/names.js";
import { systemCause } from "../../system/system-error.js";
import type { Listed } from "../inputs/build-list.js";
import { askEasyBuild, NoAnswer, type Answer } from "./ask.js";

export interface RecipeGraph {
  graph: Graph;
  /** By line number: the module that the line builds, or why EasyBuild cannot tell. */
  roots: Map<number, Answer["recipes"][number]>;
  /** Where EasyBuild looked for recipes, in turn. */
  robotPaths: string[];
  filterDeps: string[];
  /** Of each recipe, by what `eb` is given for it. */
  digests: Map<string, string>;
  notices: string[];
}

type Module = Answer["modules"][string];

/** A recipe in a later one of `folders` replaces one in an earlier. */
export function recipeGraph(listed: Listed[], folders: string[]): RecipeGraph {
  const searched = folders.map(recipeFolder).reverse();
  const notices: string[] = [];
  const asked = alikeLines(listed).map((lines) => {
    const answer = answerFor(lines, searched, notices);
    return { answer, results: lines.map((line, index) => [line, answer.recipes[index]] as const) };
  });

  const steps = new Map<string, Step>();
  const digests = new Map<string, string>();
  const roots: RecipeGraph["roots"] = new Map();
  const add = (id: string, { modules, downloads }: Answer, line?: Listed): void => {
    const module = modules[id];
    const earlier = steps.get(id);
    if (module === undefined || (earlier !== undefined && argumentOf(earlier) !== null)) return;
    const step = stepOf(id, module, downloads, line);
    steps.set(id, step);
    if ("sha256" in module) digests.set(argumentOf(step) ?? id, module.sha256);
  };
  // The recipe that a line names comes before one that EasyBuild finds for the same module.
  for (const { answer, results } of asked) {
    for (const [line, result] of results) {
      if (result === undefined) continue;
      if (isRecipe(line.name) || "module" in result) roots.set(line.number, result);
      if ("module" in result) add(result.module, answer, line);
    }
  }
  for (const { answer } of asked) for (const id of Object.keys(answer.modules)) add(id, answer);

  const graph = graphOf([...steps.values()]);
  markAcceleratorUsers(graph);
  const robotPaths = [...new Set(asked.flatMap(({ answer }) => answer.robot_paths))];
  const filterDeps = asked[0]?.answer.filter_deps ?? [];
  return { graph, roots, robotPaths, filterDeps, digests, notices };
}

function recipeFolder(folder: string): string {
  const path = resolve(folder);
  try {
    if (path.includes(":")) throw new Error("EasyBuild's robot path cannot hold a colon");
    if (!statSync(path).isDirectory()) throw new Error("is not a folder");
  } catch (error) {
    throw new InputError(`--easyconfigs ${folder}: ${systemCause(error)}`);
  }
  return path;
}

/** Hooks and easyblocks last as long as EasyBuild's process, so each set of options takes one. */
function alikeLines(listed: Listed[]): Listed[][] {
  return [...groupBy(listed, ({ options }) => [JSON.stringify(options.reading)]).values()];
}

/** The host that plans may lack a line's hooks, or a way to its commit, which the builders have. */
function answerFor(lines: Listed[], folders: string[], notices: string[]): Answer {
  const recipes = lines.map(({ name }) => (isRecipe(name) ? name : (recipeName(name) ?? name)));
  const options = lines[0]?.options.reading ?? [];
  try {
    return askEasyBuild({ folders, recipes, options });
  } catch (error) {
    if (!(error instanceof NoAnswer) || options.length === 0) throw error;
    const answer = askEasyBuild({ folders, recipes, options: [] });
    const cause = `without ${options.join(" ")}, with which ${error.message}`;
    notices.push(`planned ${lines.map(({ name }) => name).join(", ")} ${cause}`);
    const explained = answer.recipes.map((result) =>
      "error" in result ? { error: `${result.error} ${cause}` } : result,
    );
    return { ...answer, recipes: explained };
  }
}

function stepOf(id: string, module: Module, downloads: string, line: Listed | undefined): Step {
  const flatName = `${module.name}/${module.version}`;
  const fields = { software: module.name, aliases: [flatName] };
  if ("provided" in module) return newStep(id, { ...fields, provided: true });
  if ("error" in module) {
    return newStep(id, { ...fields, fault: `${id}, which no --installed names: ${module.error}` });
  }
  const { file, needs } = module;
  // EasyBuild downloads a recipe again for the build only if it is given the bare name.
  const isListedForDownload = line?.name === basename(file) && line.options.source !== null;
  const isDownloaded = isListedForDownload || file.startsWith(downloads);
  return newStep(id, {
    ...fields,
    ...(isDownloaded ? { argument: basename(file) } : { file }),
    needs,
    accelerator: isAcceleratorModule(flatName),
  });
}

/** A module loads all that it needs, so the users of a GPU's software are accelerator steps too. */
function markAcceleratorUsers(graph: Graph): void {
  const users = usersOf(graph);
  const marked = new Set([...graph.values()].filter(({ accelerator }) => accelerator));
  for (const step of marked) {
    step.accelerator = true;
    for (const user of users.get(step.id) ?? []) marked.add(user);
  }
}
