// For all of the repository's scripts: `check lint` runs it from the root.

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  js.configs.recommended,
  typescript.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      // The compiler knows the globals.
      "no-undef": "off",
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
  {
    // The relay joins these into one script.
    files: ["relay-server/**/*.js"],
    languageOptions: { sourceType: "script" },
  },
);
