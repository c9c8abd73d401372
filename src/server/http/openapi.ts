/** The OpenAPI document, made from the routes' own schemas. */
import { z } from "zod";
import { VERSION } from "../../system/version.js";
import { NAMED } from "../../api/schemas/answers.js";
import type { Route } from "./route.js";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const JSON_TYPE = "application/json";
const NAMES = new Map<unknown, string>(
  Object.entries(NAMED).map(([name, schema]) => [schema, name]),
);

export function openApiDocument(routes: Route[]): Record<string, unknown> {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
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

function operationOf(route: Route): object {
  const input = inputSchema(route.input);
  const hasJsonBody = route.method === "POST" && !route.rawBody;
  const body = hasJsonBody
    ? { [JSON_TYPE]: { schema: input } }
    : { "application/octet-stream": {} };
  const contentType = "json" in route ? JSON_TYPE : route.contentType;
  return {
    summary: route.summary,
    "x-roles": route.roles,
    parameters: hasJsonBody ? undefined : parametersOf(route.path, input),
    requestBody: route.method === "POST" ? { content: body } : undefined,
    responses: {
      200: {
        description: "Done",
        content: { [contentType]: { schema: route.answer && answerSchema(route.answer) } },
      },
      default: {
        description: "Refused",
        content: { [JSON_TYPE]: { schema: answerSchema(NAMED.Refusal) } },
      },
    },
  };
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
