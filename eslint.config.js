import { dirname, join, relative } from "node:path";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

const COMMON = ["core", "api", "wording", "system", "input"];
const CALLER = [...COMMON, "config", "client", "shell"];

/**
 * Imports point inward: each part of `src` may use itself and the parts listed for it. A file belongs
 * to the longest name that holds it, so `slurm` does not include `slurm/executor`.
 */
const MAY_IMPORT = {
  core: [],
  api: ["core"],
  wording: ["core", "api"],
  system: ["core"],
  input: ["core", "system"],
  library: ["core", "input"],
  config: COMMON,
  history: COMMON,
  inodes: COMMON,
  store: COMMON,
  client: COMMON,
  web: ["core", "api", "wording", "client"],
  "runner/keepers": [...COMMON, "runner"],
  scratch: [...COMMON, "config", "inodes", "runner/keepers"],
  runner: [...COMMON, "runner/keepers", "scratch"],
  slurm: [...COMMON, "runner", "runner/keepers"],
  worker: [...COMMON, "client", "runner", "runner/keepers"],
  "plans/format": COMMON,
  server: [...COMMON, "store", "runner", "runner/keepers", "plans/format"],
  "server/main.ts": [...COMMON, "store", "server", "slurm/executor"],
  "slurm/executor": [...COMMON, "store", "runner", "runner/keepers", "slurm", "server"],
  "client/sdk": [...COMMON, "config", "client", "runner"],
  shell: [...COMMON, "config", "client", "runner", "runner/keepers"],
  capacity: [...CALLER, "slurm"],
  plans: [...CALLER, "plans/format", "inodes", "capacity"],
  integrations: [...CALLER, "history", "slurm"],
  cli: [
    ...CALLER,
    "history",
    "inodes",
    "runner",
    "worker",
    "slurm",
    "capacity",
    "plans",
    "plans/format",
    "integrations",
  ],
};

const SOURCE = join(import.meta.dirname, "src");
const PARTS = Object.keys(MAY_IMPORT).sort((a, b) => b.length - a.length);

/** The library's entry points are in no part: they may import any, and none imports them. */
function partOf(path) {
  const name = relative(SOURCE, path).replace(/\.js$/, ".ts");
  return PARTS.find((part) => `${name}/`.startsWith(`${part}/`));
}

const inward = {
  create(context) {
    const part = partOf(context.filename);
    const check = ({ source }) => {
      if (part === undefined || !source?.value?.startsWith(".")) return;
      const allowed = [part, ...MAY_IMPORT[part]];
      if (allowed.includes(partOf(join(dirname(context.filename), source.value)))) return;
      context.report({ node: source, message: `This may import only from ${allowed.join(", ")}.` });
    };
    return {
      ":matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration)":
        check,
    };
  },
};

export default defineConfig(
  { ignores: ["dist", "test/fixtures"] },
  js.configs.recommended,
  tseslint.configs.strict,
  { rules: { "no-undef": "off", eqeqeq: "error" } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ["src/**/*.{ts,tsx}"],
    plugins: { snug: { rules: { inward } } },
    rules: { "snug/inward": "error" },
  },
  {
    files: ["src/**/*.{ts,tsx}"],
    ignores: ["src/api/routes.ts", "src/api/schemas/**", "src/server/**", "src/plans/**"],
    rules: {
      "@typescript-eslint/no-import-type-side-effects": "error",
      "@typescript-eslint/no-restricted-imports": [
        "error",
        {
          patterns: [
            {
              regex: "^zod|/schemas/|/routes\\.js$",
              allowTypeImports: true,
              message: "This would load zod, which slows every start. Use `import type`.",
            },
          ],
        },
      ],
    },
  },
  {
    files: ["src/core/**/*.ts"],
    rules: {
      "no-restricted-imports": [
        "error",
        { patterns: [{ regex: "^[^.]", message: "The core uses no package and no Node module." }] },
      ],
      "no-restricted-globals": ["error", "process", "Date", "performance", "setTimeout", "Buffer"],
      "no-restricted-properties": ["error", { object: "Math", property: "random" }],
    },
  },
  {
    files: ["src/{server,slurm,store}/**/*.ts"],
    ignores: ["src/server/engine/**"],
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: [
            "ImportDeclaration[source.value=/engine.journal/]",
            "MemberExpression[property.name='out']:matches([object.name='state'], [object.property.name='state'])",
          ].join(),
          message:
            "Only the engine records changes. Call one of its methods, or a handler of the core.",
        },
      ],
    },
  },
  {
    files: ["src/web/**/*.{ts,tsx}"],
    rules: { "no-restricted-globals": ["error", "process", "Buffer"] },
  },
  { files: ["test/**/*.ts"], rules: { "@typescript-eslint/no-non-null-assertion": "off" } },
);
