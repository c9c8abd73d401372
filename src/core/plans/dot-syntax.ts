/** Reads the nodes and edges of a Graphviz DOT file, and drops all that only concerns drawing. */
import { InputError } from "../errors.js";
import { DotTokens } from "./dot-tokens.js";
import { STORAGE_LIMITS } from "./limits.js";

export type Attributes = Partial<Record<string, string>>;

export interface DotNode {
  id: string;
  attributes: Attributes;
  /** The nodes that its arrows point to. */
  heads: DotNode[];
  /** The name of the subgraph that first mentions it, or "". */
  subgraph: string;
}

export interface DotGraph {
  name: string;
  nodes: DotNode[];
}

interface Scope {
  name: string;
  depth: number;
  nodeDefaults: Attributes;
  edgeDefaults: Attributes;
}

export function parseDot(text: string): DotGraph {
  return new DotParser(new DotTokens(text)).graph();
}

class DotParser {
  private readonly nodes = new Map<string, DotNode>();
  private edges = 0;

  constructor(private readonly tokens: DotTokens) {}

  graph(): DotGraph {
    const { tokens } = this;
    tokens.take("strict");
    if (tokens.at("graph")) tokens.fail("this graph has no directions; write digraph and ->");
    tokens.expect("digraph");
    const name = tokens.at("{") ? "" : tokens.name();
    this.block({ name: "", depth: 0, nodeDefaults: {}, edgeDefaults: {} });
    tokens.take(";");
    if (!tokens.atEnd()) tokens.fail("more follows the graph's last }; keep one graph in a file");
    return { name, nodes: [...this.nodes.values()] };
  }

  /** Returns the nodes that the block mentions, for an arrow may start or end at all of them. */
  private block(scope: Scope): DotNode[] {
    const { tokens } = this;
    if (scope.depth > STORAGE_LIMITS.dotDepth) {
      tokens.fail(`subgraphs nest deeper than the limit of ${STORAGE_LIMITS.dotDepth}`);
    }
    const mentioned = new Set<DotNode>();
    tokens.expect("{");
    while (!tokens.take("}")) {
      if (tokens.take(";") || tokens.take(",")) continue;
      for (const node of this.statement(scope)) mentioned.add(node);
    }
    return [...mentioned];
  }

  private statement(scope: Scope): DotNode[] {
    const { tokens } = this;
    if (tokens.take("graph")) this.attributes();
    else if (tokens.take("node")) Object.assign(scope.nodeDefaults, this.attributes());
    else if (tokens.take("edge")) Object.assign(scope.edgeDefaults, this.attributes());
    else return this.nodesOrEdges(scope);
    return [];
  }

  private nodesOrEdges(scope: Scope): DotNode[] {
    const ends = [this.end(scope)];
    while (this.tokens.take("->")) ends.push(this.end(scope));
    const attributes = this.attributes();
    if (ends.length === 1) {
      for (const node of ends.flat()) Object.assign(node.attributes, attributes);
    } else if (!(attributes.style ?? scope.edgeDefaults.style)?.includes("invis")) {
      ends.forEach((tails, index) => this.connect(tails, ends[index + 1] ?? []));
    }
    return ends.flat();
  }

  private connect(tails: DotNode[], heads: DotNode[]): void {
    this.edges += tails.length * heads.length;
    if (this.edges > STORAGE_LIMITS.edges) {
      throw new InputError(`has more edges than the limit of ${STORAGE_LIMITS.edges}`);
    }
    for (const tail of tails) for (const head of heads) tail.heads.push(head);
  }

  /** One end of an arrow: a subgraph, or nodes between commas. A graph's attribute gives none. */
  private end(scope: Scope): DotNode[] {
    const { tokens } = this;
    if (tokens.take("subgraph") || tokens.at("{")) {
      return this.block({
        name: tokens.at("{") ? scope.name : tokens.name(),
        depth: scope.depth + 1,
        nodeDefaults: { ...scope.nodeDefaults },
        edgeDefaults: { ...scope.edgeDefaults },
      });
    }
    const nodes: DotNode[] = [];
    do {
      const id = tokens.name();
      if (tokens.take("=")) {
        tokens.name();
        break;
      }
      // Ports only say where on a node an arrow is drawn.
      while (tokens.take(":")) tokens.name();
      nodes.push(this.node(id, scope));
    } while (tokens.take(",") && !tokens.at("}"));
    return nodes;
  }

  private node(id: string, scope: Scope): DotNode {
    let node = this.nodes.get(id);
    if (node === undefined) {
      node = { id, attributes: { ...scope.nodeDefaults }, heads: [], subgraph: scope.name };
      this.nodes.set(id, node);
    }
    return node;
  }

  private attributes(): Attributes {
    const { tokens } = this;
    const attributes: Attributes = {};
    while (tokens.take("[")) {
      while (!tokens.take("]")) {
        if (tokens.take(",") || tokens.take(";")) continue;
        const key = tokens.name();
        attributes[key] = tokens.take("=") ? tokens.name() : "true";
      }
    }
    return attributes;
  }
}
