/** The parts of the surface that only the compiler knows whole: exports, and what `--json` prints. */
import { join } from "node:path";
import ts from "typescript";
import { COMMANDS } from "../../src/cli/command-table.js";
import { PACKAGE } from "./stored-home.js";
import { TypeLines } from "./type-lines.js";

const COMMAND_FOLDERS = ["cli", "shell", "plans", "integrations", "capacity"];
const ENTRIES = { main: "src/index.ts", client: "src/sdk.ts" };
/** A function such as `adviceJson(...): object` would hide its keys, so they are inferred instead. */
const LOOSE_RETURN = /(function \w+Json\([^)]*\)): (object|Record<.*>) \{/g;

const { config } = ts.readConfigFile(join(PACKAGE, "tsconfig.json"), ts.sys.readFile);
const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, PACKAGE);
const host = ts.createCompilerHost(options);
host.readFile = (path) => ts.sys.readFile(path)?.replace(LOOSE_RETURN, "$1 {");
const program = ts.createProgram(fileNames, options, host);
const checker = program.getTypeChecker();

const exportLines = linesNaming(Object.values(ENTRIES));
/** The library's types are spelt out here, so that exporting one changes no line of a command's. */
const typeLines = linesNaming([ENTRIES.client]);

function linesNaming(entries: string[]) {
  const publicTypes = entries
    .flatMap(exportsOf)
    .filter(({ symbol }) => symbol.flags & ts.SymbolFlags.Type)
    .map(({ name, symbol }) => [checker.getDeclaredTypeOfSymbol(symbol), name] as const)
    .filter(([type]) => type.flags & ts.TypeFlags.StructuredType);
  return new TypeLines(program, new Map(publicTypes));
}

export function exportBlocks(entry: keyof typeof ENTRIES) {
  return exportsOf(ENTRIES[entry]).map(({ name, symbol, isTypeOnly }) => {
    const isValue = symbol.flags & ts.SymbolFlags.Value && !isTypeOnly;
    const isType = symbol.flags & ts.SymbolFlags.Type;
    return [
      ...(isValue ? exportLines.of(`export ${name}`, checker.getTypeOfSymbol(symbol)) : []),
      ...(isType ? exportLines.of(name, checker.getDeclaredTypeOfSymbol(symbol)) : []),
    ];
  });
}

/** A block for each shape that a command or its sub-commands can print, or write to a file. */
export function jsonBlocks() {
  const printers = ["printJson", "printJsonArray"].map(
    (name) => exportNamed("src/shell/output/print.ts", name).valueDeclaration,
  );
  return COMMANDS.flatMap(({ name }) => {
    const define = exportNamed(`src/cli/commands/${name}.ts`, "define");
    const shapes = valuesReached(define.declarations!, printers).map((value) =>
      typeLines.of(name, printedType(value)).join("\n"),
    );
    return [...new Set(shapes)].sort().map((shape) => shape.split("\n"));
  });
}

/** Pages are printed as one array of their own type. */
function printedType(value: ts.Node) {
  const type = checker.getTypeAtLocation(value);
  const isPages = type.symbol?.name === "AsyncGenerator";
  return isPages ? checker.getTypeArguments(type as ts.TypeReference)[0] : type;
}

/** The server answers the scheduler's own reason for a wait, with its keys in snake case. */
export function reasonLines() {
  const reason = exportNamed("src/core/scheduler/explain.ts", "Reason");
  return typeLines
    .of("why.reason", checker.getDeclaredTypeOfSymbol(reason))
    .map((line) => line.replace(/(?<=\.\w+)[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
}

/**
 * What is given to a printer, and each document that has a `schema_version`: in the starting
 * declarations, and in all of a command's own process that they name.
 */
function valuesReached(start: ts.Node[], printers: unknown[]) {
  const reached = new Set(start);
  const values: ts.Node[] = [];
  const visit = (node: ts.Node) => {
    if (ts.isTypeNode(node)) return;
    ts.forEachChild(node, visit);
    if (!ts.isIdentifier(node)) return;
    const { parent } = node;
    if (ts.isPropertyAssignment(parent) && parent.name === node) {
      const holder = parent.parent.parent;
      const isPart = ts.isCallExpression(holder) || ts.isPropertyAssignment(holder);
      if (node.text === "schema_version" && !isPart) values.push(parent.parent);
      return;
    }
    if (ts.isPropertyAccessExpression(parent) && parent.name === node) return;
    const symbol = checker.getSymbolAtLocation(node);
    const declared = symbol && original(symbol).valueDeclaration;
    if (printers.includes(declared)) values.push((parent as ts.CallExpression).arguments[0]);
    else if (declared && isCommandCode(declared)) reached.add(declared);
  };
  for (const declaration of reached) visit(declaration);
  return values;
}

/** The table of commands is left out, as it leads to every one of them. */
function isCommandCode(node: ts.Node) {
  const { fileName } = node.getSourceFile();
  const isOwn = COMMAND_FOLDERS.some((name) =>
    fileName.startsWith(join(PACKAGE, "src", name, "/")),
  );
  return isOwn && !fileName.endsWith("command-table.ts");
}

function exportsOf(file: string) {
  const module = checker.getSymbolAtLocation(program.getSourceFile(join(PACKAGE, file))!)!;
  const values = checker.getTypeOfSymbol(module).getProperties();
  return checker
    .getExportsOfModule(module)
    .map((symbol) => ({
      name: symbol.name,
      symbol: original(symbol),
      isTypeOnly:
        !values.some(({ name }) => name === symbol.name) ||
        symbol.declarations!.some(ts.isTypeOnlyExportDeclaration),
    }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function exportNamed(file: string, name: string) {
  return exportsOf(file).find((entry) => entry.name === name)!.symbol;
}

function original(symbol: ts.Symbol) {
  return symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}
