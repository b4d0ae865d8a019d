import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      // The type check knows the browser's globals, and finds undefined names.
      "no-undef": "off",
      eqeqeq: ["error", "smart"],
      "no-shadow": "error",
      "prefer-const": "error",
    },
  },
];
