import { resolve } from "node:path";
import { compiled } from "./compiled.js";

/** The path of `hog MIB [HOLD_MS] [OPTION...]`, which hog.c describes. Compiles it if need be. */
export function hogPath() {
  return compiled(resolve(import.meta.dirname, "hog.c"));
}
