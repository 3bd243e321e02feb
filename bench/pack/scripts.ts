// Bundles the parts from the packages' source, so that the pack needs no other file of the checkout.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { build, type Metafile, type Plugin } from 'esbuild';
import { PARTS } from './parts.js';

const own = (name: string): string => join(import.meta.dirname, `${name}.ts`);

/** Vite's `import.meta.glob`, by which a test finds every operation's cases. */
const eagerGlobs: Plugin = {
  name: 'eager globs',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.test\.ts$/ }, ({ path }) => {
      const imports: string[] = [];
      const text = readFileSync(path, 'utf8').replace(
        /import\.meta\.glob.*?\('(.+?)', \{ eager: true \}\)/g,
        (_call, pattern: string) => {
          const base = pattern.slice(0, pattern.indexOf('*'));
          const wanted = new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '[^/]*')}$`);
          const members = readdirSync(join(dirname(path), base), { recursive: true })
            .map((file) => `${base}${file}`)
            .filter((file) => wanted.test(file))
            .sort()
            .map((file) => {
              const name = `globbed${imports.length}`;
              imports.push(`import * as ${name} from '${file}';`);
              return `'${file}': ${name}`;
            });
          return `{ ${members.join(', ')} }`;
        },
      );
      return { contents: `${imports.join('')}${text}`, loader: 'ts' };
    }),
};

export async function bundleScripts(folder: string): Promise<Metafile> {
  const entries = ['main', 'adapter', 'tests'].map((name) => ({ in: own(name), out: name }));
  for (const [name, part] of Object.entries(PARTS)) {
    if ('script' in part) entries.push({ in: part.script, out: name });
    if ('tests' in part)
      entries.push(
        ...part.tests.map((test) => ({ in: test, out: join(name, basename(test, '.ts')) })),
      );
  }
  const { metafile } = await build({
    entryPoints: entries,
    outdir: folder,
    bundle: true,
    splitting: true,
    metafile: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    conditions: ['@dyad/source'],
    alias: { vitest: own('vitest') },
    // Only Dawn is carried. The others are what tests of pages use, which the bundles leave out.
    external: ['webgpu', 'playwright-core', 'esbuild'],
    banner: {
      js: "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);",
    },
    plugins: [eagerGlobs],
  });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }\n');
  return metafile;
}
