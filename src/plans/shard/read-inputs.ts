/** Reads what `snug shard` is given, as far as the steps that must be built and what they cost. */
import { InputError } from "../../core/errors.js";
import { closureOf, faultsText, waitForRebuilds, type Needed } from "../../core/plans/closure.js";
import type { CostSources, StepHistory } from "../../core/plans/costs.js";
import type { Dialect } from "../../core/plans/dot-graph.js";
import type { Graph, ListLine } from "../../core/plans/graph.js";
import { StepNames } from "../../core/plans/names.js";
import { count } from "../../core/units.js";
import { sha256 } from "../../system/sha256.js";
import { recipeGraph, type RecipeGraph } from "../easybuild/recipe-graph.js";
import { findRoots, readBuildList, type BuildLine, type Listed } from "../inputs/build-list.js";
import { readFootprints } from "../inputs/footprints.js";
import { isEasyBuildFormat, readGraph, type GraphFormat } from "../inputs/graph-file.js";
import { readInput, type InputFile } from "../inputs/input-file.js";
import { installedInFolder, installedInList, installedTest } from "../inputs/installed.js";
import { readWeights } from "../inputs/weights.js";
import { stepLines, type StepLines } from "./step-lines.js";

export interface InputPaths {
  buildList: string;
  /** Without it, EasyBuild is asked about the recipes in `easyconfigs`. */
  graph?: string;
  easyconfigs?: string[];
  dialect?: Dialect;
  installed?: string | string[];
  installedModulesDir?: string | string[];
  weights?: string;
  footprints?: string;
}

export interface Inputs {
  lines: BuildLine[];
  /** The lines that are left out, as installed. */
  installedLines: BuildLine[];
  installedCount: number;
  order: Needed[];
  stepLines: StepLines;
  costs: CostSources;
  format: GraphFormat;
  recipes: RecipeGraph | null;
  /** Null for an input that was not given. */
  digests: Record<string, string | null>;
  /** Things that the user may not have meant. */
  notices: string[];
}

interface Files {
  buildList: InputFile;
  graph: InputFile | null;
  installed: InputFile[];
  weights: InputFile | null;
  footprints: InputFile | null;
  /** The names found in the folders of installed modules. */
  modules: string[] | null;
}

interface Wanted extends Pick<Inputs, "format" | "recipes"> {
  graph: Graph;
  listed: Listed[];
}

const NAMES_SHOWN = 5;
const NO_FOOTPRINTS: CostSources["footprints"] = { default: null, rows: new Map() };

export function readInputs(paths: InputPaths, wholeHistory: StepHistory): Inputs {
  const files = readFiles(paths);
  const footprints = files.footprints ? readFootprints(files.footprints) : NO_FOOTPRINTS;
  const { graph, listed, format, recipes } = readWanted(files, paths);
  const names = new StepNames(graph);
  const isEasyBuild = isEasyBuildFormat(format);
  const installed = files.installed
    .flatMap((file) => installedInList(file, isEasyBuild))
    .concat(files.modules ?? []);
  const isListedInstalled = installedTest(installed, names, isEasyBuild);
  const isInstalled = (id: string): boolean => graph.get(id)?.provided || isListedInstalled(id);
  const list = findRoots(listed, { graph, names, known: recipes?.roots ?? new Map(), isInstalled });
  const rebuilt = new Set(list.lines.map(({ root }) => root).filter(isInstalled));
  const staysInstalled = (id: string): boolean => !rebuilt.has(id) && isInstalled(id);
  const whole = list.variants.size === 0 ? graph : new Map([...graph, ...list.variants]);
  waitForRebuilds(whole, rebuilt, staysInstalled);
  const { order, faults } = closureOf(whole, list.lines, staysInstalled);
  if (list.faults.length + faults.length > 0) {
    throw new InputError(`${files.buildList.path}: ${faultsText([...list.faults, ...faults])}`);
  }

  const lines = stepLines(order, list.lines, format);
  const weights = files.weights && readWeights(files.weights, names);
  const history = historyOf(order, wholeHistory);
  const leftOut = list.installed.map(({ root }) => root).filter(staysInstalled);
  const needs = new Set(recipes && order.flatMap(({ step }) => step.needs));
  const presumed = [...needs].filter((id) => graph.get(id)?.provided && !isListedInstalled(id));
  const notices = [
    ...(recipes?.notices ?? []),
    ...naming("taken to be installed, as a toolchain without a recipe", presumed),
    ...naming("left out, as already installed", leftOut),
    ...naming("listed in different ways, and run as first listed", listedTwice(list.lines)),
    ...naming("needed from different commits, and built from the first listed", lines.contested),
    ...naming("weighed, but not in the graph", weights?.unused ?? []),
  ];
  const saysInstalled = files.installed.length > 0 || files.modules !== null;
  if (saysInstalled && ![...graph.keys()].some(isListedInstalled)) {
    notices.push(`of ${count(installed.length, "installed name")}, none is in the graph`);
  }
  return {
    lines: list.lines,
    installedLines: list.installed,
    installedCount: new Set(installed).size,
    order,
    stepLines: lines,
    costs: { weights: weights?.byStep ?? new Map(), footprints, history },
    format,
    recipes,
    digests: digestsOf(files, history),
    notices,
  };
}

function readFiles(paths: InputPaths): Files {
  const folders = [paths.installedModulesDir ?? []].flat();
  return {
    buildList: readInput(paths.buildList),
    graph: readIfGiven(paths.graph),
    installed: [paths.installed ?? []].flat().map((path) => readInput(path)),
    weights: readIfGiven(paths.weights),
    footprints: readIfGiven(paths.footprints),
    modules: folders.length === 0 ? null : folders.flatMap(installedInFolder),
  };
}

function readWanted(files: Files, { dialect, easyconfigs = [] }: InputPaths): Wanted {
  if (files.graph === null) {
    const listed = readBuildList(files.buildList, true);
    const recipes = recipeGraph(listed, easyconfigs);
    return { graph: recipes.graph, listed, format: "easyconfigs", recipes };
  }
  const { graph, format } = readGraph(files.graph, dialect ?? null);
  const listed = readBuildList(files.buildList, format === "easybuild");
  return { graph, listed, format, recipes: null };
}

function historyOf(order: Needed[], wholeHistory: StepHistory): StepHistory {
  const measured = order.flatMap(({ step: { id } }) => {
    const measurements = wholeHistory.get(id);
    return measurements === undefined ? [] : [[id, measurements] as const];
  });
  return new Map(measured);
}

function digestsOf(files: Files, history: StepHistory): Inputs["digests"] {
  const lists = files.installed.map((file) => file.sha256);
  return {
    build_list_sha256: files.buildList.sha256,
    graph_sha256: files.graph?.sha256 ?? null,
    installed_sha256: lists.length > 1 ? sha256(lists.join()) : (lists[0] ?? null),
    installed_modules_sha256: files.modules && sha256(JSON.stringify(files.modules)),
    weights_sha256: files.weights?.sha256 ?? null,
    footprints_sha256: files.footprints?.sha256 ?? null,
    measurements_sha256: history.size === 0 ? null : sha256(JSON.stringify([...history])),
  };
}

function readIfGiven(path: string | undefined): InputFile | null {
  return path === undefined ? null : readInput(path);
}

function listedTwice(lines: ListLine[]): string[] {
  const lastText = new Map(lines.map(({ root, text }) => [root, text]));
  const differing = lines.filter(({ root, text }) => lastText.get(root) !== text);
  return [...new Set(differing.map(({ root }) => root))];
}

function naming(what: string, names: string[]): string[] {
  if (names.length === 0) return [];
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  return [`${what}: ${names.slice(0, NAMES_SHOWN).join(", ")}${more}`];
}
