// Compiles the AssemblyScript kernels and embeds them in src/generated, with the WGSL ones and the
// script of the wasm device's workers. As text, that asks nothing of a user's bundler.
import { join } from 'node:path';
import { build } from 'esbuild';
import { compile, OWN_SOURCE } from '../tools/compile.js';
import { emit } from '../tools/embed.js';

const { outputFiles } = await build({
  entryPoints: [join(OWN_SOURCE, 'backends/wasm/worker.ts')],
  bundle: true,
  minify: true,
  write: false,
  target: 'es2022',
});
emit(
  join(OWN_SOURCE, 'generated/worker.ts'),
  `export const WORKER_SCRIPT: string = ${JSON.stringify(outputFiles[0].text)};`,
);
await compile(OWN_SOURCE);
