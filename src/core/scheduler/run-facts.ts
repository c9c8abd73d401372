/** What a run's command says of it before it starts. Sizing tells a job's runs apart by this. */
import { placedWords, type PlacedWord } from "../placed-words.js";
import { shortDigest } from "../queues/hash.js";
import {
  amountName,
  FILES,
  REQUEST,
  VALUES,
  type Amounts,
  type RunFacts,
} from "../sizing/facts.js";
import { readBatchJob, savedScript, scriptArgv } from "../tool-commands.js";
import { MIB } from "../units.js";
import { cwdOf, stdinOf, type Run } from "./run.js";
import type { Settings } from "./settings.js";

const MOST_NUMBERS = 8;
const NUMBER = /^((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?:([kmgt])(?:i?b)?)?$/i;
const NUMBER_LENGTH = 32;
/** A line is compared with only 50 others, and all are written again after each run. */
const LINE_LENGTH = 10;
/** A variable, a command or a pattern, which only a shell could work out. */
const EXPANDS = /[$`*]/;

const known = new WeakMap<Run, RunFacts>();
const variableDigests = new WeakMap<Settings, string>();

/** Made when first needed. A run always gives the same object, as sizing keeps its figures by that. */
export function factsOf(run: Run): RunFacts {
  let facts = known.get(run);
  if (facts === undefined) known.set(run, (facts = readFacts(run)));
  return facts;
}

function readFacts(run: Run): RunFacts {
  const { argv, inputBytes, foundBytes } = run;
  const { settings } = run.spec;
  const { guess } = settings.rules;
  const own = ownArgv(argv, settings);
  const words = placedWords(own);
  const amounts = {
    ...filesOf(foundBytes ?? {}, words),
    ...numbersOf(words),
    ...(guess && { [REQUEST]: guess.mib * MIB }),
    ...run.earlierSteps,
  };
  const facts: RunFacts =
    Object.keys(amounts).length === 0 ? { inputBytes } : { inputBytes, amounts };
  // Where its inputs were not looked at, the same line may be other work each time.
  const measured = foundBytes !== undefined || inputBytes !== null;
  if (!measured || own.some((word) => EXPANDS.test(word))) return facts;
  const digest = shortDigest([argv, cwdOf(run), stdinOf(run), variablesDigest(settings)]);
  facts.line = digest.slice(0, LINE_LENGTH);
  return facts;
}

/** A lone file is its own total, so that it compares with runs that name it elsewhere, or more. */
function filesOf(found: Amounts, words: PlacedWord[]): Amounts {
  const [only, ...others] = Object.values(found);
  if (only === undefined) return found;
  const total = others.length === 0 && { [FILES]: only };
  return { ...found, ...total, [VALUES]: words.length };
}

/** A batch job's script stands for the launcher around it. Nextflow's script is only another wrapper. */
function ownArgv(argv: string[], { extraEnv }: Readonly<Settings>): string[] {
  const job = readBatchJob(argv);
  if (job === null) return argv;
  return job.label.origin === "nextflow" ? [] : scriptArgv(savedScript(extraEnv), job.args);
}

function numbersOf(words: PlacedWord[]): Amounts {
  const numbers = words.flatMap(({ place, text, isOutput }): [string, number][] => {
    const value = isOutput ? NaN : numberOf(text);
    return value <= Number.MAX_SAFE_INTEGER ? [[amountName("number", place), value]] : [];
  });
  return Object.fromEntries(numbers.slice(0, MOST_NUMBERS));
}

/** Units are binary, as in snug's own sizes. NaN for any other word. */
function numberOf(text: string): number {
  const [, digits, unit = " "] = (text.length <= NUMBER_LENGTH && NUMBER.exec(text)) || [];
  return Number(digits) * 1024 ** " kmgt".indexOf(unit.toLowerCase());
}

/** `--env` is part of a command line, and a batch job's whole script travels in those variables. */
function variablesDigest(settings: Readonly<Settings>): string {
  let digest = variableDigests.get(settings);
  if (digest === undefined) {
    digest = shortDigest(settings.extraEnv);
    variableDigests.set(settings, digest);
  }
  return digest;
}
