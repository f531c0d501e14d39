import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script" },
    // tsc knows the browser's names, and those that the scripts share.
    rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" },
  },
];
