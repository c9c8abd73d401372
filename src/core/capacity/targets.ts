/** The maintained map from nodes to targets. Patterns are matched, never expanded. */
import { InputError } from "../errors.js";
import { quoted } from "../safe-text.js";
import { DEFAULT_TARGET, type SnapshotNode } from "./snapshot.js";

/** For each target, host lists such as `cn[001-080],gpu*`, or `feature:NAME`. */
export type TargetMap = Record<string, string[]>;

type Candidate = Pick<SnapshotNode, "name" | "available_features">;
type NodeTest = (node: Candidate) => boolean;

const FEATURE_PREFIX = "feature:";
/** Matching takes time that grows with the power of their number. */
const MAX_WILDCARDS = 4;
const HOST_PATTERN = /^(?:[\w.*-]|\[\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*\](?!\[))+$/;

/** Gives every target whose patterns match a node, or else the default one. */
export function targetFinder(map: TargetMap): (node: Candidate) => string[] {
  const rules = Object.entries(map).map(([target, patterns]) => ({
    target,
    tests: patterns.map(parseNodePattern),
  }));
  return (node) => {
    const matching = rules.filter(({ tests }) => tests.some((matches) => matches(node)));
    return matching.length === 0 ? [DEFAULT_TARGET] : matching.map(({ target }) => target);
  };
}

export function parseNodePattern(pattern: string): NodeTest {
  if (pattern.startsWith(FEATURE_PREFIX)) {
    const feature = pattern.slice(FEATURE_PREFIX.length).trim();
    if (feature === "") throw new InputError("give a name after feature:");
    return (node) => node.available_features?.includes(feature) ?? false;
  }
  const commaOutsideBrackets = /,(?![^[]*\])/;
  const tests = pattern.split(commaOutsideBrackets).map((host) => hostTest(host.trim()));
  return (node) => tests.some((matches) => matches(node.name));
}

function hostTest(pattern: string): (name: string) => boolean {
  if (!HOST_PATTERN.test(pattern)) {
    throw new InputError(
      `${quoted(pattern)} is not a host list; give one such as cn[001-080], gpu* or feature:zen4`,
    );
  }
  if (pattern.split(/[*[]/).length - 1 > MAX_WILDCARDS) {
    throw new InputError(`${quoted(pattern)} has more than ${MAX_WILDCARDS} stars and brackets`);
  }
  const ranges = [...pattern.matchAll(/\[(.*?)\]/g)].map(([, inner = ""]) => inner.split(","));
  const source = pattern
    .replaceAll(".", "\\.")
    .replaceAll("*", ".*?")
    .replace(/\[.*?\]/g, "(\\d+)");
  const expression = new RegExp(`^${source}$`);
  return (name) => {
    const numbers = expression.exec(name)?.slice(1);
    if (numbers === undefined) return false;
    return numbers.every((digits, index) => ranges[index]?.some((range) => holds(range, digits)));
  };
}

/** As in Slurm, the lower end sets the width: `01-10` holds `02` but not `2`. */
function holds(range: string, digits: string): boolean {
  const [low = "", high = low] = range.split("-");
  const number = Number(digits);
  const sameWidth = String(number).padStart(low.length, "0") === digits;
  return sameWidth && number >= Number(low) && number <= Number(high);
}
