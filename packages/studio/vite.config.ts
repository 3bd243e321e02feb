import { readFileSync } from 'node:fs';
import { defaultClientConditions, defineConfig, type Plugin } from 'vite';

/** The site holds other people's meshes, fonts and code, so their notices go wherever it does. */
const credits: Plugin = {
  name: 'credits',
  generateBundle() {
    const source = ['../../NOTICE', '../../LICENSE']
      .map((path) => readFileSync(new URL(path, import.meta.url), 'utf8'))
      .join('\n');
    this.emitFile({ type: 'asset', fileName: 'credits.txt', source });
  },
};

export default defineConfig({
  root: 'src/page',
  base: './',
  logLevel: 'error',
  plugins: [credits],
  resolve: { conditions: ['@dyad/source', ...defaultClientConditions] },
  esbuild: { jsx: 'automatic', jsxImportSource: 'preact' },
  worker: { format: 'es' },
  build: {
    outDir: '../../dist/site',
    emptyOutDir: true,
    target: 'es2023',
    reportCompressedSize: false,
  },
});
