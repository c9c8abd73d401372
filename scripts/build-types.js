// Writes the library's declarations to dist/types. The API's types are inferred from zod schemas,
// which tsc would publish as they are: in need of zod, and without the comments on their keys. So
// each such type is spelt out.
import { dirname, relative, resolve } from "node:path";
import ts from "typescript";

const SCHEMA_MODULE = /^zod$|\/schemas\//;

const { config } = ts.readConfigFile("tsconfig.types.json", ts.sys.readFile);
const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, resolve("."));
const program = ts.createProgram(fileNames, options);
const checker = program.getTypeChecker();

/** Where the exported objects and unions of the API and the core are declared. */
const named = new Map(
  program
    .getSourceFiles()
    .filter((file) => /^src\/(core\/|api\/(?!schemas|routes))/.test(relative(".", file.fileName)))
    .flatMap((file) => file.statements)
    .filter((node) => ts.isTypeAliasDeclaration(node) || ts.isInterfaceDeclaration(node))
    .filter((node) => ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Export)
    .map((node) => [checker.getTypeAtLocation(node), node])
    .filter(([type, node]) => type.flags & ts.TypeFlags.StructuredType && !node.typeParameters),
);

/** A type's name, as `file` can refer to it, or else its parts. */
function textOf(type, file, indent) {
  const declaration = named.get(type);
  if (declaration === undefined) return spelt(type, file, indent);
  const home = declaration.getSourceFile();
  if (home === file) return declaration.name.text;
  const path = relative(dirname(file.fileName), home.fileName).replace(/\.ts$/, ".js");
  return `import("${path.replace(/^(?!\.)/, "./")}").${declaration.name.text}`;
}

function spelt(type, file, indent) {
  const inner = (part) => textOf(part, file, indent);
  if (type.isUnion()) return unionText(type.types, inner);
  if (type.isIntersection()) return type.types.map(inner).join(" & ");
  if (checker.isTupleType(type)) return `[${checker.getTypeArguments(type).map(inner).join(", ")}]`;
  if (checker.isArrayType(type)) {
    return `${type.symbol.name}<${inner(checker.getTypeArguments(type)[0])}>`;
  }
  if (!(type.flags & ts.TypeFlags.Object)) return checker.typeToString(type);

  const deeper = `${indent}    `;
  const lines = type.getProperties().flatMap((key) => keyLines(key, file, deeper));
  for (const index of checker.getIndexInfosOfType(type)) {
    lines.push(`[key: ${inner(index.keyType)}]: ${textOf(index.type, file, deeper)};`);
  }
  return `{\n${lines.map((line) => `${deeper}${line}\n`).join("")}${indent}}`;
}

/** The compiler flattens `RunState | null`, so the members are matched with named unions again. */
function unionText(members, inner) {
  const isAbsent = (member) => member.flags & (ts.TypeFlags.Null | ts.TypeFlags.Undefined);
  const absent = members.filter(isAbsent);
  const present = members.filter((member) => !isAbsent(member));
  const parts = absent.length > 0 && present.length > 0 ? [checker.getUnionType(present)] : present;
  return [...parts, ...absent].map(inner).join(" | ").replace("false | true", "boolean");
}

function keyLines(key, file, indent) {
  const comment = ts.displayPartsToString(key.getDocumentationComment(checker));
  const text = textOf(checker.getTypeOfSymbol(key), file, indent);
  const isOptional = key.flags & ts.SymbolFlags.Optional;
  return [
    ...(comment === "" ? [] : [`/** ${comment.replaceAll("\n", " ")} */`]),
    isOptional ? `${key.name}?: ${text.replace(/ \| undefined$/, "")};` : `${key.name}: ${text};`,
  ];
}

function importsSchemas(node) {
  return ts.isImportDeclaration(node) && SCHEMA_MODULE.test(node.moduleSpecifier.text);
}

function usesSchemas(node) {
  if (!ts.isIdentifier(node)) return ts.forEachChild(node, usesSchemas);
  return ts.findAncestor(checker.getSymbolAtLocation(node)?.declarations?.[0], importsSchemas);
}

function withoutSchemas(declarations) {
  const file = ts.getOriginalNode(declarations);
  const statements = declarations.statements.flatMap((node) => {
    if (importsSchemas(node)) return [];
    const source = ts.getOriginalNode(node);
    if (!ts.isTypeAliasDeclaration(source) || !usesSchemas(source.type)) return node;
    const text = spelt(checker.getTypeAtLocation(source), file, "");
    const type = ts.factory.createTypeReferenceNode(text);
    return ts.factory.updateTypeAliasDeclaration(node, node.modifiers, node.name, undefined, type);
  });
  return ts.factory.updateSourceFile(declarations, statements);
}

// Only the files that the entries' declarations lead to are written.
const reached = new Set(fileNames);
for (const source of reached) {
  const write = (path, text) => {
    ts.sys.writeFile(path, text);
    for (const { fileName } of ts.preProcessFile(text).importedFiles) {
      if (fileName.startsWith("node:")) continue;
      if (!fileName.startsWith(".") || SCHEMA_MODULE.test(fileName)) {
        throw new Error(`${path} would need ${fileName}, which users do not have`);
      }
      reached.add(resolve(dirname(source), fileName.replace(/\.js$/, ".ts")));
    }
  };
  const transformers = { afterDeclarations: [() => withoutSchemas] };
  program.emit(program.getSourceFile(source), write, undefined, true, transformers);
}
