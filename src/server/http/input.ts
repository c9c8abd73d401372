/** Reads and checks what a call holds. */
import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { LIMITS } from "../../api/limits.js";
import { formatBytes } from "../../core/units.js";
import { excessOfJson } from "../../input/json.js";
import { nearest } from "../../system/suggest.js";
import { Refusal } from "../refusal.js";

/** Past this size a body could hold millions of faults, so its check ends at the first. */
const LARGE_BODY_BYTES = 100_000;
const FIRST_FAULT: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** A `timed` body that is too slow in coming loses its connection. */
export async function readBody<Input>(
  schema: z.ZodType<Input>,
  incoming: IncomingMessage,
  { timed }: { timed: boolean },
): Promise<Input> {
  const timer = timed ? setTimeout(() => incoming.destroy(), LIMITS.bodyMs) : undefined;
  const bytes = await readBytes(incoming).finally(() => clearTimeout(timer));
  return check(schema, parseJson(bytes), bytes.length > LARGE_BODY_BYTES ? FIRST_FAULT : undefined);
}

function parseJson(bytes: Buffer): unknown {
  const parts = LIMITS.bodyParts;
  // All that is counted is ASCII, so the count needs no decoding.
  if (bytes.length > parts && excessOfJson(bytes.toString("latin1"), { parts }) !== null) {
    throw invalid(`a body may have at most ${parts} objects, arrays and keys`);
  }
  try {
    return bytes.length === 0
      ? {}
      : JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw invalid(`the body is not JSON: ${(error as Error).message.replace(/\s+/g, " ")}`);
  }
}

async function readBytes(incoming: IncomingMessage): Promise<Buffer> {
  const tooLarge = `a body may be at most ${formatBytes(LIMITS.bodyBytes)}`;
  if (Number(incoming.headers["content-length"]) > LIMITS.bodyBytes) throw invalid(tooLarge);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming.iterator({
    destroyOnReturn: false,
  }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LIMITS.bodyBytes) throw invalid(tooLarge);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Refuses with one line about one fault. A misspelt key comes first, as it causes others. */
export function check<Input>(
  schema: z.ZodType<Input>,
  value: unknown,
  context?: z.core.ParseContext<z.core.$ZodIssue>,
): Input {
  const result = schema.safeParse(value, context);
  if (result.success) return result.data;
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  const place = issue?.path.length ? `${z.core.toDotPath(issue.path).slice(0, 200)}: ` : "";
  if (issue?.code !== "unrecognized_keys") throw invalid(`${place}${issue?.message}`);

  const key = (issue.keys[0] ?? "").slice(0, 100);
  const meant = nearest(key, keysAt(schema, issue.path));
  const hint = meant === null ? "" : `; did you mean "${meant}"?`;
  throw invalid(`${place}unknown key ${JSON.stringify(key)}${hint}`);
}

function keysAt(schema: unknown, path: PropertyKey[]): string[] {
  if (schema instanceof z.ZodOptional) return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return keysAt(schema.element, path.slice(1));
  if (!(schema instanceof z.ZodObject)) return [];
  const shape = schema.shape as Record<PropertyKey, unknown>;
  const [first, ...rest] = path;
  return first === undefined ? Object.keys(shape) : keysAt(shape[first], rest);
}

function invalid(message: string): Refusal {
  return new Refusal("invalid", message);
}
