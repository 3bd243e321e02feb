// Embeds the live agent's worker and worklet as text. Started from blob: URLs, they need nothing of
// the user's bundler, and also load when the package comes from another origin.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { emit } from '../../core-tensor/tools/embed.js';

/** @param {string} path */
const inSource = (path) => fileURLToPath(new URL(`../src/${path}`, import.meta.url));

const scripts = ['worker', 'worklet'].map(async (name) => {
  const { outputFiles } = await build({
    entryPoints: [inSource(`live/${name}.ts`)],
    bundle: true,
    minify: true,
    write: false,
    target: 'es2022',
    conditions: ['@dyad/source'],
  });
  return `export const ${name}: string = ${JSON.stringify(outputFiles[0].text)};`;
});

emit(inSource('generated/scripts.ts'), (await Promise.all(scripts)).join('\n'));
