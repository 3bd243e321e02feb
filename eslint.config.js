import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';
import { publishedNamesOnly } from './examples/published-names.js';

/** The packages that each package may import. Imports run one way only. */
const MAY_IMPORT = {
  'core-tensor': ['core-tensor/kernels'],
  audio: [],
  pickle: [],
  smplx: ['pickle'],
  starter: [],
  metrics: ['audio'],
  'gaussian-splat': ['core-tensor'],
  speech: ['core-tensor', 'audio', 'pickle'],
  'rvq-vae': ['core-tensor', 'smplx'],
  dyaplex: ['core-tensor', 'audio', 'smplx', 'speech', 'rvq-vae'],
  'flow-dit': ['core-tensor', 'smplx', 'speech', 'rvq-vae'],
  dataset: ['audio', 'smplx'],
  avatar: ['audio', 'smplx', 'gaussian-splat'],
};

const nodeOnly = {
  regex: '^(node:|webgpu$|@dyad/[^/]+/node$)',
  message: 'Code that needs Node belongs behind the /node entry.',
};

const importDirections = Object.entries(MAY_IMPORT).flatMap(([name, allowed]) => {
  const direction = {
    regex: `^@dyad/(?!(${allowed.join('|')})(/|$))|^(\\.\\./)+[^./]+/(src|dist)/`,
    message: `@dyad/${name} may import ${allowed.join(', ') || 'no other package'}, by public name.`,
  };
  const source = `packages/${name}/src`;
  return [
    {
      files: [`${source}/**/*.ts`],
      ignores: ['**/*.cases.ts'],
      rules: { 'no-restricted-imports': ['error', { patterns: [direction, nodeOnly] }] },
    },
    {
      files: [`${source}/node.ts`, `${source}/node/**/*.ts`],
      rules: { 'no-restricted-imports': ['error', { patterns: [direction] }] },
    },
  ];
});

export default defineConfig(
  { ignores: ['**/dist', '**/generated', '.lavapipe', '.nx', '.venv', 'out', 'work'] },
  js.configs.recommended,
  ts.configs.strict,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ['packages/*/src/**/*.{ts,tsx}', '{examples,recipes}/**/*.ts'],
    ignores: ['**/*.as.ts', '**/*.cases.ts', '**/test/**'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
    },
  },
  importDirections,
  publishedNamesOnly,
);
