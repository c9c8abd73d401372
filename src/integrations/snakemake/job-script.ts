/** What a Snakemake job script says about its job. */
import { basename, dirname, relative } from "node:path";
import { InputError } from "../../core/errors.js";

export interface SnakemakeJob {
  rule: string;
  snakefile: string | null;
  inputs: string[];
  threads: number;
  /** Null also where the figure is Snakemake's default. */
  memoryMb: number | null;
  runtimeMinutes: number | null;
  gpus: number | null;
  partition: string | null;
  account: string | null;
}

const PROPERTIES = /^# properties = (.*)$/m;
const SNAKEFILE = /\s--snakefile[ =](?:'([^']*)'|"([^"]*)"|(\S+))/;
/** Python writes these three into JSON, which has none of them. */
const STRING_OR_NON_NUMBER = /"(?:[^"\\]+|\\.)*"|NaN|-?Infinity/g;
const GENERATED_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export function parseJobScript(text: string): SnakemakeJob {
  const properties = propertiesOf(text);
  const resources = tableOf(properties.resources);
  const { rule, groupid: group, input } = properties;
  const named = typeof group === "string" && !GENERATED_ID.test(group) ? `group ${group}` : "group";
  const snakefile = SNAKEFILE.exec(text.replace(PROPERTIES, ""));
  const inputs = Array.isArray(input) ? input.filter((path) => typeof path === "string") : [];
  return {
    rule: typeof rule === "string" ? rule : named,
    snakefile: snakefile?.[1] ?? snakefile?.[2] ?? snakefile?.[3] ?? null,
    inputs,
    threads: amountOf(properties.threads) ?? 1,
    memoryMb: hasDefaultMemory(resources, inputs) ? null : amountOf(resources.mem_mb),
    runtimeMinutes: amountOf(resources.runtime),
    gpus: amountOf(resources.gpu ?? resources.gpus ?? resources.nvidia_gpu),
    partition: nameOf(resources.slurm_partition),
    account: nameOf(resources.slurm_account),
  };
}

/** The project's own workflow has plain rule names, as `snug import` gives them; others a prefix. */
export function ruleJobName({ rule, snakefile }: SnakemakeJob, project: string): string {
  if (snakefile === null) return rule;
  const workflow = snakefile.replace(/(\/workflow)?\/[Ss]nakefile$/, "");
  const prefix = relative(project || dirname(workflow), workflow);
  if (prefix === "") return rule;
  return `${prefix.startsWith("..") ? basename(workflow) : prefix}: ${rule}`;
}

/**
 * Snakemake's defaults for memory and disk are both twice the input, and at least 1,000 MB. Later
 * versions hold memory to 8,000 MB, and give a rule without input a disk of 50,000 MB.
 */
function hasDefaultMemory(resources: Record<string, unknown>, inputs: string[]): boolean {
  const { mem_mb: memoryMb, disk_mb: diskMb } = resources;
  if (typeof diskMb !== "number") return false;
  return memoryMb === diskMb || memoryMb === (inputs.length > 0 ? Math.min(diskMb, 8000) : 1000);
}

function propertiesOf(text: string): Record<string, unknown> {
  const json = PROPERTIES.exec(text)?.[1];
  if (json === undefined) throw new InputError('has no line "# properties = {properties}"');
  const strict = json.replace(STRING_OR_NON_NUMBER, (token) => (token[0] === '"' ? token : "null"));
  try {
    return tableOf(JSON.parse(strict));
  } catch {
    throw new InputError("its properties are not JSON");
  }
}

function tableOf(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}

function nameOf(value: unknown): string | null {
  return typeof value === "string" && value !== "" ? value : null;
}

function amountOf(value: unknown): number | null {
  return typeof value === "number" && value > 0 ? Math.ceil(value) : null;
}
