// Lints all JavaScript in the repository. Paths are from its root: see tests/lint/node.sh.
import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["build/", "**/dist/", "**/.venv/"]),
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { ignores: ["client/console/**"], languageOptions: { globals: globals.node } },
  // Browser tests hand functions to the page, so they see both sets of globals.
  { files: ["client/console/**", "tests/**"], languageOptions: { globals: globals.browser } },
  { files: ["client/node/test/**/*.ts"], extends: [typescript.configs.recommended] },
  {
    files: ["client/node/src/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname },
    },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
);
