/** Turns DOT into steps. Each tool has its own way to name a step and to point an arrow. */
import { InputError } from "../errors.js";
import { parseDot, type DotGraph, type DotNode } from "./dot-syntax.js";
import { graphOf, newStep, type Graph, type Step } from "./graph.js";
import { isAcceleratorModule, isBelowCompiler, recipeName } from "./names.js";

/** In `needs`, `a -> b` says that a needs b. In `feeds` it says that b needs a. */
export const DIALECTS = ["easybuild", "spack", "cmake", "snakemake", "needs", "feeds"] as const;
export type Dialect = (typeof DIALECTS)[number];

const CMAKE_LEGEND = "clusterLegend";
const SPACK_HASH = /^[a-z2-7]{32}$/;
const SHORT_HASH_LENGTH = 7;
const MODULE = /^(Core\/)?[^/]+\/\.?v?\d[^/]*$/;
const EXTERNAL_MODULE = " (EXT)";

const STEP_OF: Record<Dialect, (node: DotNode) => Step> = {
  easybuild: easyBuildStep,
  spack: spackStep,
  cmake: cmakeStep,
  snakemake: snakemakeStep,
  needs: plainStep,
  feeds: plainStep,
};

export function graphFromDot(
  text: string,
  chosen: Dialect | null,
): { graph: Graph; dialect: Dialect } {
  const dot = parseDot(text);
  const dialect = chosen ?? dialectOf(dot);
  const nodes = dot.nodes.filter(({ subgraph }) => subgraph !== CMAKE_LEGEND);
  const steps = new Map(nodes.map((node) => [node, STEP_OF[dialect](node)]));
  tellApart(steps, dialect);
  const pointsToUser = dialect === "snakemake" || dialect === "feeds";
  for (const [node, tail] of steps) {
    for (const headNode of dialect === "cmake" ? pastInterfaces(node) : node.heads) {
      const head = steps.get(headNode);
      if (head === undefined) continue;
      if (pointsToUser) head.needs.push(tail.id);
      else tail.needs.push(head.id);
    }
  }
  return { graph: graphOf([...steps.values()]), dialect };
}

function dialectOf({ name, nodes }: DotGraph): Dialect {
  if (name === "snakemake_dag") return "snakemake";
  if (name === "graphname") return "easybuild";
  if (nodes.some(({ id }) => id === "legendNode0")) return "cmake";
  const allLabelled = nodes.every(({ attributes }) => attributes.label !== undefined);
  if (allLabelled && nodes.every(({ id }) => /^node\d+$/.test(id))) return "cmake";
  if (allLabelled && nodes.every(({ id }) => SPACK_HASH.test(id))) return "spack";
  return nodes.every(({ id }) => isModule(id)) ? "easybuild" : "needs";
}

function isModule(id: string): boolean {
  return MODULE.test(id) || isBelowCompiler(id) || id.endsWith(EXTERNAL_MODULE);
}

/** Labels need not be unique, so steps that would share an id get their node's id added. */
function tellApart(steps: Map<DotNode, Step>, dialect: Dialect): void {
  const uses = new Map<string, number>();
  for (const { id } of steps.values()) uses.set(id, (uses.get(id) ?? 0) + 1);
  for (const [node, step] of steps) {
    if (uses.get(step.id) === 1) continue;
    step.aliases.push(step.id);
    // Spack would read a dot as more of the version. Only the hash tells it which build is meant.
    if (dialect === "spack") step.argument = `/${node.id}`;
    step.id += dialect === "spack" ? `/${node.id.slice(0, SHORT_HASH_LENGTH)}` : `.${node.id}`;
  }
}

function labelLines({ id, attributes }: DotNode): [string, ...string[]] {
  const label = (attributes.label ?? id).replaceAll("\\N", () => id);
  const [first, ...rest] = label.split(/\\[nlr]|\n/).map((line) => line.trim());
  return [first || id, ...rest.filter((line) => line !== "")];
}

function plainStep(node: DotNode): Step {
  const { command = null, file = null, accelerator = "", label } = node.attributes;
  return newStep(node.id, {
    command,
    file,
    accelerator: /^(true|yes|1)$/i.test(accelerator),
    aliases: label === undefined ? [] : [labelLines(node)[0]],
  });
}

function easyBuildStep(node: DotNode): Step {
  const step = plainStep(node);
  if (node.id.endsWith(EXTERNAL_MODULE)) return { ...step, provided: true };
  if (isBelowCompiler(node.id) && step.file === null && step.command === null) {
    throw new InputError(
      `the hierarchical name ${node.id} does not tell its recipe; give --easyconfigs in place of --graph`,
    );
  }
  return {
    ...step,
    file: step.file ?? recipeName(node.id),
    software: node.id.split("/").at(-2) ?? null,
    accelerator: step.accelerator || isAcceleratorModule(node.id),
  };
}

/** Nodes are hashes, with labels like `zlib@1.3%gcc@13.2/abcdefg`. */
function spackStep(node: DotNode): Step {
  const id = labelLines(node)[0].replace(/\s+/g, "");
  const name = id.replace(/[@%/].*/, "");
  const versioned = id.replace(/[%/].*/, "").replace("@=", "@");
  const shortHash = node.id.slice(0, SHORT_HASH_LENGTH);
  const hashes = [node.id, `/${node.id}`, shortHash, `/${shortHash}`, `${name}/${shortHash}`];
  return newStep(id, { aliases: [name, versioned, ...hashes] });
}

/** A label is the target, then its aliases in brackets. Imported targets have `::` in their names. */
function cmakeStep(node: DotNode): Step {
  const [id, ...aliases] = labelLines(node);
  const isForeign = node.attributes.shape === "septagon" || id.includes("::");
  return newStep(id, {
    provided: isForeign || isInterface(node),
    aliases: aliases.map((alias) => alias.replace(/^\((.*)\)$/, "$1")),
  });
}

function isInterface(node: DotNode): boolean {
  return node.attributes.shape === "pentagon";
}

/** An interface library is never built, but whoever uses it needs what it needs. */
function pastInterfaces(node: DotNode): DotNode[] {
  const reached = new Set(node.heads);
  for (const head of reached) {
    if (isInterface(head)) for (const next of head.heads) reached.add(next);
  }
  return [...reached].filter((head) => !isInterface(head));
}

/** A label is the rule, then its wildcards. A job that is up to date is drawn dashed. */
function snakemakeStep(node: DotNode): Step {
  const [rule, ...wildcards] = labelLines(node);
  const values = wildcards.map((line) => line.replace(/:\s*/, "=")).join(",");
  return newStep(values === "" ? rule : `${rule}[${values}]`, {
    provided: node.attributes.style?.includes("dashed") ?? false,
    aliases: [rule],
  });
}
