// The rules for all the project's JavaScript. Paths are from the repository's root.

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": ["error", { destructuring: "all" }] } },
  { ignores: ["gateway/console/**"], languageOptions: { globals: globals.node } },
  // The tests hand functions to the page.
  { files: ["gateway/console/**", "tests/console/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["gateway/console/**"],
    rules: {
      // Prettier leaves templates alone.
      "max-len": ["error", 120],
      "no-restricted-syntax": [
        "error",
        {
          selector: "Identifier[name=/(inner|outer|adjacent)HTML/i], TemplateElement[value.raw=/innerHTML/i]",
          message: "Text must stay text: build markup from `html` templates.",
        },
      ],
    },
  },
];
