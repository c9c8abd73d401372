import { InputError } from "../errors.js";

const SKIPPED = /\s+|\/\/.*|#.*|\/\*[^]*?\*\//y;
const SYMBOL = /->|--|[{}[\];,=:+]/y;
const QUOTED = /"[^"\\]*(?:\\[^][^"\\]*)*"/y;
/** Wider than DOT's own rule, since people leave `zlib-1.3` and `src/a.c` unquoted. */
const BARE = /(?:[\w.@%\u00A1-\u2017\u201F-\uFFFF]|\/(?![/*])|-(?![->]))+/y;
const KEYWORDS = new Set(["strict", "graph", "digraph", "subgraph", "node", "edge"]);
/** Tools print their progress to the same stream before the graph. */
const START = /^[ \t]*(?:strict\s+)?(?:di)?graph\b[^{\n]*\s*\{/im;

interface Token {
  kind: "symbol" | "name" | "end";
  text: string;
  offset: number;
}

export function looksLikeDot(text: string): boolean {
  return START.test(text);
}

/** The words and symbols of DOT text, one at a time. Keywords count as symbols. */
export class DotTokens {
  private offset: number;
  private token: Token;

  constructor(private readonly text: string) {
    this.offset = START.exec(text)?.index ?? 0;
    this.token = this.scan();
  }

  at(symbol: string): boolean {
    return this.token.kind === "symbol" && this.token.text === symbol;
  }

  atEnd(): boolean {
    return this.token.kind === "end";
  }

  take(symbol: string): boolean {
    if (!this.at(symbol)) return false;
    this.token = this.scan();
    return true;
  }

  expect(symbol: string): void {
    if (!this.take(symbol)) this.unexpected(symbol);
  }

  name(): string {
    let name = "";
    do {
      if (this.token.kind !== "name") this.unexpected("a name");
      name += this.token.text;
      this.token = this.scan();
    } while (this.take("+"));
    return name;
  }

  fail(cause: string, offset = this.token.offset): never {
    throw new InputError(`line ${this.text.slice(0, offset).split("\n").length}: ${cause}`);
  }

  private unexpected(wanted: string): never {
    if (this.atEnd()) this.fail("the graph ends before its last }; is the file cut short?");
    if (this.at("--")) this.fail("-- has no direction; write ->");
    this.fail(`expected ${wanted}, not ${this.token.text.slice(0, 40)}`);
  }

  private scan(): Token {
    while (this.match(SKIPPED) !== null) continue;
    const { offset } = this;
    if (offset === this.text.length) return { kind: "end", text: "", offset };
    const symbol = this.match(SYMBOL);
    if (symbol !== null) return { kind: "symbol", text: symbol, offset };
    const quoted = this.match(QUOTED);
    if (quoted !== null) {
      const text = quoted.slice(1, -1).replaceAll("\\\n", "").replaceAll('\\"', '"');
      return { kind: "name", text, offset };
    }
    if (this.text[offset] === "<") return { kind: "name", text: this.markup(), offset };
    const bare = this.match(BARE) ?? this.refuseCharacter();
    const keyword = bare.toLowerCase();
    return KEYWORDS.has(keyword)
      ? { kind: "symbol", text: keyword, offset }
      : { kind: "name", text: bare, offset };
  }

  private refuseCharacter(): never {
    const character = this.text.charAt(this.offset);
    const cause =
      character === '"'
        ? "a quote is never closed"
        : `unexpected ${character}; put such a name in straight double quotes`;
    this.fail(cause, this.offset);
  }

  /** An HTML-like label, whose angle brackets nest. */
  private markup(): string {
    const start = this.offset;
    let depth = 0;
    do {
      if (this.offset === this.text.length) this.fail("a < is never closed", start);
      const character = this.text[this.offset];
      if (character === "<") depth += 1;
      if (character === ">") depth -= 1;
      this.offset += 1;
    } while (depth > 0);
    return this.text.slice(start + 1, this.offset - 1);
  }

  private match(pattern: RegExp): string | null {
    pattern.lastIndex = this.offset;
    const found = pattern.exec(this.text)?.[0] ?? null;
    this.offset += found?.length ?? 0;
    return found;
  }
}
