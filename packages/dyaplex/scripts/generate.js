// Embeds the live agent's worker and worklet as text. Started from blob: URLs, they need nothing of
// the user's bundler, and also load when the package comes from another origin.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { emit } from '../../core-tensor/tools/embed.js';

/** @param {string} path */
const inSource = (path) => fileURLToPath(new URL(`../src/${path}`, import.meta.url));

/** @param {string} name @param {string} entry */
async function embed(name, entry = name) {
  const { outputFiles } = await build({
    entryPoints: [inSource(`live/${entry}.ts`)],
    bundle: true,
    minify: true,
    write: false,
    target: 'es2022',
    conditions: ['@dyad/source'],
  });
  return `export const ${name}: string = ${JSON.stringify(outputFiles[0].text)};`;
}

emit(inSource('generated/scripts.ts'), `${await embed('worker')}\n${await embed('worklet')}`);
// A module of its own, which only the entry `/towers` imports.
emit(inSource('generated/towers-worker.ts'), await embed('worker', 'towers-worker'));
