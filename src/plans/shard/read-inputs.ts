/** Reads what `snug shard` is given, as far as the steps that must be built and what they cost. */
import { InputError } from "../../core/errors.js";
import { closureOf, faultsText, type Needed } from "../../core/plans/closure.js";
import type { CostSources, StepHistory } from "../../core/plans/costs.js";
import type { Dialect } from "../../core/plans/dot-graph.js";
import type { ListLine } from "../../core/plans/graph.js";
import { StepNames } from "../../core/plans/names.js";
import { count } from "../../core/units.js";
import { sha256 } from "../../system/sha256.js";
import { readBuildList } from "../inputs/build-list.js";
import { readFootprints } from "../inputs/footprints.js";
import { readGraph, type GraphInput } from "../inputs/graph-file.js";
import { readInput, type InputFile } from "../inputs/input-file.js";
import { installedInFolder, installedInList, installedTest } from "../inputs/installed.js";
import { readWeights } from "../inputs/weights.js";

export interface InputPaths {
  buildList: string;
  graph: string;
  dialect?: Dialect;
  installed?: string;
  installedModulesDir?: string;
  weights?: string;
  footprints?: string;
}

export interface Inputs {
  lines: ListLine[];
  order: Needed[];
  costs: CostSources;
  format: GraphInput["format"];
  /** Null for an input that was not given. */
  digests: Record<string, string | null>;
  /** Things that the user may not have meant. */
  notices: string[];
}

interface Files {
  buildList: InputFile;
  graph: InputFile;
  installed: InputFile | null;
  weights: InputFile | null;
  footprints: InputFile | null;
  /** The names found in the folder of installed modules. */
  modules: string[] | null;
}

const NAMES_SHOWN = 5;
const NO_FOOTPRINTS: CostSources["footprints"] = { default: null, rows: new Map() };

export function readInputs(paths: InputPaths, wholeHistory: StepHistory): Inputs {
  const files = readFiles(paths);
  const { graph, format } = readGraph(files.graph, paths.dialect ?? null);
  const names = new StepNames(graph);
  const installed = installedNames(files);
  const isListedInstalled = installedTest(installed ?? [], names);
  const isInstalled = (id: string): boolean => graph.get(id)?.provided || isListedInstalled(id);
  const list = readBuildList(files.buildList, graph, names, isInstalled);
  const { order, faults } = closureOf(graph, list.lines, isInstalled);
  if (list.faults.length + faults.length > 0) {
    throw new InputError(`${files.buildList.path}: ${faultsText([...list.faults, ...faults])}`);
  }

  const weights = files.weights && readWeights(files.weights, names);
  const history = historyOf(order, wholeHistory);
  const notices = [
    ...naming("left out, as already installed", list.installed),
    ...naming("listed in different ways, and run as first listed", listedTwice(list.lines)),
    ...naming("weighed, but not in the graph", weights?.unused ?? []),
  ];
  if (installed !== null && ![...graph.keys()].some(isListedInstalled)) {
    notices.push(`of ${count(installed.length, "installed name")}, none is in the graph`);
  }
  const footprints = files.footprints ? readFootprints(files.footprints) : NO_FOOTPRINTS;
  const costs: CostSources = { weights: weights?.byStep ?? new Map(), footprints, history };
  return { lines: list.lines, order, format, costs, digests: digestsOf(files, history), notices };
}

function readFiles(paths: InputPaths): Files {
  const { installedModulesDir: modulesFolder } = paths;
  return {
    buildList: readInput(paths.buildList),
    graph: readInput(paths.graph),
    installed: readIfGiven(paths.installed),
    weights: readIfGiven(paths.weights),
    footprints: readIfGiven(paths.footprints),
    modules: modulesFolder === undefined ? null : installedInFolder(modulesFolder),
  };
}

/** Null if nothing says what is installed. */
function installedNames({ installed, modules }: Files): string[] | null {
  return installed === null ? modules : [...installedInList(installed), ...(modules ?? [])];
}

function historyOf(order: Needed[], wholeHistory: StepHistory): StepHistory {
  const measured = order.flatMap(({ step: { id } }) => {
    const measurements = wholeHistory.get(id);
    return measurements === undefined ? [] : [[id, measurements] as const];
  });
  return new Map(measured);
}

function digestsOf(files: Files, history: StepHistory): Inputs["digests"] {
  return {
    build_list_sha256: files.buildList.sha256,
    graph_sha256: files.graph.sha256,
    installed_sha256: files.installed?.sha256 ?? null,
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
