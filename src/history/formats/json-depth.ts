import { TokenType, type JSONParser } from "@streamparser/json";
import { HISTORY_LIMITS } from "../limits.js";

/** Makes `parser` throw past the limit on nesting, and gives a way to ask how deep it is. */
export function limitDepth(parser: JSONParser, tooDeep: () => Error): () => number {
  let depth = 0;
  parser.onToken = ({ token }) => {
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth += 1;
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth -= 1;
    if (depth > HISTORY_LIMITS.jsonDepth) throw tooDeep();
  };
  return () => depth;
}
