/** Finds the step that a word of a list, or of a table, names. */
import type { Graph, Step } from "./graph.js";

export class StepNames {
  private index: Map<string, string[]> | null = null;

  constructor(private readonly graph: Graph) {}

  /** The ids that a name may mean: none, one, or several if it is ambiguous. */
  find(name: string): string[] {
    if (this.graph.has(name)) return [name];
    this.index ??= indexOf(this.graph);
    const base = baseName(name);
    // A recipe's name says what it builds, wherever the file lies.
    const byRecipe = isRecipe(base) ? this.index.get(base) : undefined;
    return this.index.get(name.replace(/^\.\//, "")) ?? byRecipe ?? [];
  }

  /**
   * As `find`, but `Name-version.eb` may also mean a step called just `Name`: EasyBuild leaves the
   * versions out of a graph in which no name occurs twice.
   */
  findRoot(name: string): string[] {
    const found = this.find(name);
    if (found.length > 0 || !isRecipe(name)) return found;
    const base = baseName(name);
    const names = [...base.matchAll(/-(?=v?\d)/g)].map((dash) => base.slice(0, dash.index));
    return names.filter((id) => this.graph.has(id)).slice(-1);
  }
}

export function isRecipe(name: string): boolean {
  return name.endsWith(".eb");
}

/** Such a module's name leaves out the toolchain, which its recipe's name has. */
export function isBelowCompiler(module: string): boolean {
  return /^(Compiler|MPI|Toolchain)(\/[^/]+){4,}$/.test(module);
}

/** A module that is built for a GPU says so in its name, or in its version's suffix. */
export function isAcceleratorModule(module: string): boolean {
  return /(^|[-/])(CUDA|ROCm)(core)?[-/]/.test(module);
}

/** `Name/version` as `Name-version.eb`; null for an id that does not tell its recipe. */
export function recipeName(id: string): string | null {
  if (isBelowCompiler(id)) return null;
  const [, name, version] = /([^/]+)\/\.?([^/]+)$/.exec(id) ?? [];
  return name === undefined ? null : `${name}-${version}.eb`;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

function indexOf(graph: Graph): Map<string, string[]> {
  const index = new Map<string, string[]>();
  for (const step of graph.values()) {
    for (const name of new Set(otherNames(step))) {
      const ids = index.get(name);
      if (ids === undefined) index.set(name, [step.id]);
      else ids.push(step.id);
    }
  }
  return index;
}

function otherNames({ id, file, aliases }: Step): string[] {
  const files = file === null ? [] : [file.replace(/^\.\//, ""), baseName(file)];
  const recipe = recipeName(id);
  return [...files, ...aliases, ...(recipe === null ? [] : [recipe])];
}
