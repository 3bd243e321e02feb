// Writes the benchmark to a folder in which `node main.js` runs it: `tsx bench/bundle.ts <folder>`.
// It needs only the package `webgpu`, in a `node_modules` there or above.
import { copyFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build, type Metafile } from 'esbuild';
import { ASSETS, assetPath } from './peers/assets.js';

export async function bundleBench(folder: string): Promise<Metafile> {
  const { metafile } = await build({
    entryPoints: {
      main: join(import.meta.dirname, 'main.ts'),
      child: join(import.meta.dirname, 'harness/child.ts'),
    },
    outdir: folder,
    bundle: true,
    // A peer is then loaded only by its own process, after its globals are set.
    splitting: true,
    metafile: true,
    minifyWhitespace: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    conditions: ['@dyad/source'],
    external: ['webgpu'],
    // For the peers that are CommonJS.
    banner: {
      js: `import { createRequire as requireAt } from 'node:module';
        const [require, __filename, __dirname] = [requireAt(import.meta.url), import.meta.filename, import.meta.dirname];`,
    },
  });
  for (const asset of Object.values(ASSETS))
    copyFileSync(assetPath(asset), join(folder, basename(asset)));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }\n');
  return metafile;
}

if (process.argv[1] === import.meta.filename) {
  if (process.argv.length === 3) await bundleBench(process.argv[2]);
  else {
    console.error('error: name one folder to write the benchmark to.');
    process.exitCode = 1;
  }
}
