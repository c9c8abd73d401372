/** Spells a type out as one line for each key, such as `RunView.attempts[].outcome: string`. */
import ts from "typescript";

const HIDDEN = ts.ModifierFlags.Private | ts.ModifierFlags.Protected;
const OBJECT = ts.TypeFlags.Object | ts.TypeFlags.Intersection;
const LARGE_KEYS = 4;

export class TypeLines {
  private readonly checker: ts.TypeChecker;
  private lines: string[] = [];
  /** Where each large object was first spelt out. */
  private readonly places = new Map<ts.Type, string>();

  /** Types in `names` are only named. Others are spelt out, so renaming them changes nothing. */
  constructor(
    private readonly program: ts.Program,
    private readonly names: Map<ts.Type, string>,
  ) {
    this.checker = program.getTypeChecker();
  }

  of(path: string, type: ts.Type) {
    this.lines = [];
    this.places.clear();
    const text = this.names.get(type) === path ? this.spelt(type, path) : this.text(type, path);
    return [`${path}: ${text}`, ...[...new Set(this.lines)].sort()];
  }

  private text(type: ts.Type, path: string): string {
    const name = this.names.get(type);
    if (name !== undefined) return name;
    const place = this.places.get(type);
    return place === undefined ? this.spelt(type, path) : `(as ${place})`;
  }

  private spelt(type: ts.Type, path: string) {
    const { checker } = this;
    if (type.isUnion()) return this.union(type, path);
    if (!(type.flags & OBJECT)) {
      return checker.typeToString(type);
    }
    const items = (suffix: (index: number) => string) =>
      (type.objectFlags & ts.ObjectFlags.Reference ? checker.getTypeArguments(type) : [])
        .map((item, index) => this.text(item, path + suffix(index)))
        .filter((text) => text !== "any")
        .join(", ");
    if (checker.isTupleType(type)) return `[${items((index) => `[${index}]`)}]`;
    if (checker.isArrayType(type)) return `Array<${items(() => "[]")}>`;
    const isInstanceOfNamed = type.target !== type && this.names.has(type.target);
    const isBuiltIn = type.symbol?.flags & ts.SymbolFlags.Interface && this.isForeign(type.symbol);
    if (isInstanceOfNamed || isBuiltIn) {
      return `${type.symbol.name}<${items(() => "")}>`.replace("<>", "");
    }
    const calls = [
      ...type.getCallSignatures().map((call) => this.signature(call, path)),
      ...type.getConstructSignatures().map((call) => `new ${this.signature(call, path)}`),
    ];
    this.addKeys(type, path);
    return calls.length > 0 ? calls.join(" & ") : "object";
  }

  private union(type: ts.UnionType, path: string) {
    const objects = type.types.filter((member) => member.flags & OBJECT);
    // The compiler's own order depends on what it met first.
    const texts = type.types
      .map((member) => ({ member, tag: objects.length > 1 ? this.tagOf(member) : "" }))
      .sort((a, b) => Number(a.tag > b.tag) - Number(a.tag < b.tag))
      .map(({ member, tag }) => this.text(member, path + tag));
    const isBoolean = texts.includes("true") && texts.includes("false");
    const merged = texts.map((text) =>
      isBoolean && /^(true|false)$/.test(text) ? "boolean" : text,
    );
    return [...new Set(merged)].sort().join(" | ");
  }

  /** Tells a union's members apart, as in `{kind=later}`. */
  private tagOf(member: ts.Type) {
    for (const key of member.getProperties()) {
      const type = this.checker.getTypeOfSymbol(key);
      if (type.isStringLiteral()) return `{${key.name}=${type.value}}`;
    }
    return "";
  }

  private signature(call: ts.Signature, path: string) {
    const given = call.parameters.flatMap((parameter) => this.parametersIn(parameter));
    const parameters = given.map(({ declared, type }) => {
      const name = ts.isIdentifier(declared.name) ? declared.name.text : "options";
      const mark = this.checker.isOptionalParameter(declared) ? "?" : "";
      const text = this.text(type, `${path}(${name})`);
      return `${name}${mark}: ${text.replace(" | undefined", "")}`;
    });
    return `(${parameters.join(", ")}) => ${this.text(call.getReturnType(), `${path}()`)}`;
  }

  /** A rest parameter whose type is another function's parameters stands for those. */
  private parametersIn(parameter: ts.Symbol) {
    const declared = parameter.valueDeclaration as ts.ParameterDeclaration;
    const type = this.checker.getTypeOfSymbol(parameter);
    const labels = declared.dotDotDotToken && type.target?.labeledElementDeclarations;
    if (!labels) return [{ declared, type }];
    const types = this.checker.getTypeArguments(type);
    return labels.map((label, place) => ({ declared: label, type: types[place] }));
  }

  private addKeys(type: ts.Type, path: string) {
    for (const index of this.checker.getIndexInfosOfType(type)) {
      this.lines.push(`${path}.*: ${this.text(index.type, `${path}.*`)}`);
    }
    const keys = type.getProperties().filter((key) => this.isPublic(key));
    if (keys.length >= LARGE_KEYS) this.places.set(type, path);
    for (const key of keys.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const keyPath = `${path}.${key.name}`;
      const text = this.text(this.checker.getTypeOfSymbol(key), keyPath);
      const isOptional = key.flags & ts.SymbolFlags.Optional;
      this.lines.push(
        isOptional ? `${keyPath}?: ${text.replace(/ \| undefined$/, "")}` : `${keyPath}: ${text}`,
      );
    }
  }

  private isPublic(key: ts.Symbol) {
    if (key.name === "prototype" || this.isForeign(key)) return false;
    // The build leaves these out of the declarations.
    if (key.getJsDocTags().some(({ name }) => name === "internal")) return false;
    const declared = key.valueDeclaration;
    return declared === undefined || !(ts.getCombinedModifierFlags(declared) & HIDDEN);
  }

  private isForeign(symbol: ts.Symbol) {
    const file = symbol.declarations?.[0]?.getSourceFile();
    return file !== undefined && !this.program.getRootFileNames().includes(file.fileName);
  }
}
