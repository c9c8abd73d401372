// Writes dist/shims. scripts/build.js bundles this and runs it.
import { relocatable, writeGenerated } from "../src/integrations/generated-files.js";
import { shimFiles } from "../src/integrations/shims/files.js";

const files = Object.entries(shimFiles()).map(
  ([name, text]) => [name, text && relocatable(text)] as const,
);
writeGenerated("dist/shims", Object.fromEntries(files));
