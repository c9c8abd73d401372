/** From a phase's steps to the commands that build them. */
import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { argvOf, shellQuote } from "../core/command-text.js";
import { InputError } from "../core/errors.js";
import { wordsOf } from "../input/words.js";
import { barePlaceholdersIn } from "../shell/map/placeholders.js";
import { compileTemplate } from "../shell/map/template.js";
import { PLAN, type PlanDocument, type PlanPhase, type PlanStep } from "./format/plan-file.js";
import { documentOf, type InputFile } from "./inputs/input-file.js";
import { stepKey } from "./progress.js";

export interface OpenPlan {
  /** Both are absolute, with links to the folder resolved. */
  path: string;
  folder: string;
  sha256: string;
  document: PlanDocument;
  steps: Map<string, PlanStep>;
}

export interface Task {
  id: string;
  argv: string[];
  /** Marks it as finished. */
  key: string;
  copy: { path: string; sha256: string } | null;
  variables: Record<string, string>;
}

/** Holds the place of a line's words in shell text, where no user's text can contain it. */
const WORDS = "\0";

export function openPlan(file: InputFile): OpenPlan {
  const folder = realpathSync(dirname(file.path));
  const document = documentOf(file, PLAN);
  const steps = new Map(document.steps.map((step) => [step.id, step]));
  const path = join(folder, basename(file.path));
  return { path, folder, sha256: file.sha256, document, steps };
}

/** `template` is shell text that replaces each step's own command. */
export function tasksOf(plan: OpenPlan, phase: PlanPhase, template: string | null): Task[] {
  if (template?.trim() === "") throw new InputError("--command is empty; give one like 'eb {}'");
  const fill = template === null ? null : compileTemplate(template, barePlaceholdersIn);
  const pattern = fill?.({ values: [WORDS], number: 1 });
  return phase.modules.map((id) => {
    const step = plan.steps.get(id);
    if (step === undefined) throw new InputError(`${plan.path}: steps has no ${id}; plan again`);
    const [first = id, ...options] = wordsOf(step.line);
    const { copy_sha256: sha256 } = step;
    const copy = sha256 === undefined ? null : { path: join(plan.folder, first), sha256 };
    const words = [copy?.path ?? first, ...options].map(shellQuote).join(" ");
    const argv = pattern?.map((part) => part.replaceAll(shellQuote(WORDS), () => words));
    const chosen = argv ?? stepCommand(step);
    const variables = variablesOf(plan.document, step);
    return { id, argv: chosen, key: stepKey(plan.sha256, id, chosen), copy, variables };
  });
}

/** EasyBuild reads the recipes of a step's toolchain and dependencies too, to name their modules. */
function variablesOf({ robot_paths: paths }: PlanDocument, step: PlanStep): Task["variables"] {
  if (paths === undefined) return {};
  return { EASYBUILD_ROBOT_PATHS: [step.recipe_folder ?? [], paths].flat().join(":") };
}

function stepCommand({ id, command }: PlanStep): string[] {
  if (command !== null) return argvOf(command);
  throw new InputError(`the step ${id} has no command; give one for all, as --command 'eb {}'`);
}
