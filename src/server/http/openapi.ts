/** The OpenAPI document, made from the routes' own schemas. */
import { z } from "zod";
import * as answers from "../../api/schemas/answers.js";
import { VERSION } from "../../core/version.js";
import { ENDPOINTS, type Endpoint } from "./route.js";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const JSON_TYPE = "application/json";
/** The answers that the document defines once, by name. */
const NAMED = {
  Attempt: answers.attempt,
  Run: answers.run,
  Job: answers.job,
  Queue: answers.queue,
  Worker: answers.worker,
  Token: answers.token,
  Refusal: answers.refusal,
};
const NAMES = new Map<unknown, string>(
  Object.entries(NAMED).map(([name, schema]) => [schema, name]),
);

export function openApiDocument(): Record<string, unknown> {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of ENDPOINTS) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  const schemas = Object.entries(NAMED).map(
    ([name, schema]) => [name, answerSchema(schema, name)] as const,
  );
  return {
    openapi: "3.1.0",
    info: {
      title: "snug",
      version: VERSION,
      description:
        "`x-roles` lists the tokens that may make each call. On the Unix socket none is needed.",
    },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: Object.fromEntries(schemas),
    },
  };
}

function operationOf(route: Endpoint): object {
  const input = inputSchema(route.input);
  const hasJsonBody = route.method === "POST" && !route.rawBody;
  const body = hasJsonBody
    ? { [JSON_TYPE]: { schema: input } }
    : { "application/octet-stream": {} };
  const answer = answerOf(route);
  return {
    summary: route.summary,
    "x-roles": route.roles,
    parameters: hasJsonBody ? undefined : parametersOf(route.path, input),
    requestBody: route.method === "POST" ? { content: body } : undefined,
    responses: {
      200: {
        description: "Done",
        content: { [route.contentType]: { schema: answer && answerSchema(answer) } },
      },
      default: {
        description: "Refused",
        content: { [JSON_TYPE]: { schema: answerSchema(NAMED.Refusal) } },
      },
    },
  };
}

/** Its JSON, or each line of its stream. Plain bytes have none. */
function answerOf(route: Endpoint): z.ZodType | undefined {
  if ("answer" in route) return route.answer;
  if ("pages" in route) return route.pages.array();
  return "lines" in route ? route.lines : undefined;
}

function parametersOf(path: string, input: JsonSchema): object[] {
  return Object.entries(input.properties ?? {}).map(([name, schema]) => ({
    name,
    in: path.split("/").includes(`:${name}`) ? "path" : "query",
    required: input.required?.includes(name) ?? false,
    schema,
  }));
}

function inputSchema(schema: z.ZodType): JsonSchema {
  return { ...z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }), $schema: undefined };
}

/** Named answers become references, except the one that is being defined. */
function answerSchema(schema: z.ZodType, defining?: string): JsonSchema {
  const converted = z.toJSONSchema(schema, {
    // As an input, an object may have further keys, which a later release may add.
    io: "input",
    override({ zodSchema, jsonSchema }) {
      if (jsonSchema.format === "date-time") delete jsonSchema.pattern;
      const name = NAMES.get(zodSchema);
      if (name === undefined || name === defining) return;
      for (const key of Object.keys(jsonSchema)) Reflect.deleteProperty(jsonSchema, key);
      jsonSchema.$ref = `#/components/schemas/${name}`;
    },
  });
  return { ...converted, $schema: undefined };
}
