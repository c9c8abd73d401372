/** How far each kind of amount is trusted, and how memory may grow with it. */
import { MIB } from "../../units.js";
import { amountParts } from "../facts.js";

export interface KindRules {
  /** Amounts far below this all count as about the same. */
  unit: number;
  /** Memory grows with this power of it at most. */
  mostPower: number;
  /** Two runs may give a curve. Any two that differ fit one, so it needs a likely cause. */
  likely: boolean;
  /** Peaks that differ by less than this show no trend. */
  leastSpanMib: number;
  /** Far above the amounts seen, memory may grow by this much for each unit of the amount. */
  mostMibPerUnit: number;
}

const NUMBER: KindRules = {
  unit: 1,
  mostPower: 3,
  likely: false,
  leastSpanMib: 12,
  mostMibPerUnit: 0,
};
const STATED: KindRules = {
  unit: MIB,
  mostPower: 1,
  likely: true,
  leastSpanMib: 0,
  mostMibPerUnit: Infinity,
};
const FILE: KindRules = {
  unit: 1024,
  mostPower: 1,
  likely: true,
  leastSpanMib: 2,
  mostMibPerUnit: 16 / 1024,
};
const KINDS = new Map<string, KindRules>([
  ["input", STATED],
  ["request", { ...STATED, leastSpanMib: NUMBER.leastSpanMib }],
  ["file", FILE],
  ["files", FILE],
  ["step", { ...NUMBER, unit: MIB, mostPower: 1, mostMibPerUnit: Infinity }],
  ["took", { ...NUMBER, unit: 1000, mostPower: 1, mostMibPerUnit: Infinity }],
]);

export function rulesFor(name: string): KindRules {
  return KINDS.get(amountParts(name).kind) ?? NUMBER;
}
