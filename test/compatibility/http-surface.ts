/** The routes and their keys: the OpenAPI document, without its prose and limits. */
import { STATUS_CODES } from "../../src/api/access.js";
import { openApiDocument } from "../../src/server/http/openapi.js";

export function httpBlocks() {
  const document = JSON.stringify(openApiDocument());
  const { paths, components } = JSON.parse(document);
  // The workers' protocol has a version of its own.
  const publicPaths = sorted(paths).filter(([path]) => !path.startsWith("/v1/worker/"));
  const operations = publicPaths.flatMap(([path, methods]) =>
    sorted(methods).map(([method, operation]) =>
      operationLines(operation).map((line) => `${method.toUpperCase()} ${path} ${line}`),
    ),
  );
  return [
    ...operations,
    ...sorted(components.schemas).map(([name, schema]) => schemaLines(name, schema)),
    sorted(STATUS_CODES).map(([code, status]) => `refusal ${code}: ${status}`),
  ];
}

function operationLines({ "x-roles": roles, parameters = [], requestBody, responses }) {
  const contentLines = (name: string, content = {}) =>
    sorted(content).flatMap(([type, { schema }]) => [
      ...(type === "application/json" ? [] : [`${name} is ${type}`]),
      ...(schema === undefined ? [] : schemaLines(name, schema)),
    ]);
  return [
    `roles: ${["owner", ...roles].join(", ")}`,
    ...parameters.flatMap(({ in: place, name, required, schema }) =>
      schemaLines(`${place}.${name}`, schema, required),
    ),
    ...contentLines("body", requestBody?.content),
    ...contentLines("answer", responses[200].content),
  ];
}

function schemaLines(root: string, rootSchema, isRequired = true) {
  const lines = new Set<string>();
  const add = (path: string, schema, required: boolean) =>
    lines.add(`${path}${required ? "" : "?"}: ${text(schema, path)}`);

  function text(schema, path: string): string {
    const members = schema.anyOf ?? schema.oneOf;
    if (members) {
      return [...new Set(members.map((member) => text(member, path + tagOf(member))))].join(" | ");
    }
    if (schema.$ref) return schema.$ref.split("/").at(-1);
    if (schema.items) return `Array<${text(schema.items, `${path}[]`)}>`;
    const values = "const" in schema ? [schema.const] : schema.enum;
    if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
    for (const [key, inner] of sorted(schema.properties ?? {})) {
      add(`${path}.${key}`, inner, schema.required?.includes(key));
    }
    if (schema.additionalProperties) add(`${path}.*`, schema.additionalProperties, true);
    return [schema.type ?? "unknown"].flat().join(" | ");
  }

  add(root, rootSchema, isRequired);
  const all = [...lines];
  return [all.pop()!, ...all.sort()];
}

/** Tells a union's members apart, as in `{kind=later}`. */
function tagOf({ properties = {} }) {
  const tag = Object.entries(properties).find(([, schema]) => typeof schema.const === "string");
  return tag === undefined ? "" : `{${tag[0]}=${tag[1].const}}`;
}

function sorted(table: object) {
  return Object.entries(table).sort(([a], [b]) => (a < b ? -1 : 1));
}
