import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';

/** The licence of every library that went into the bundles, as one text. */
export function licencesOf(bundles: Metafile[]): string {
  const folders = bundles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const texts = [...new Set(folders)].sort().map((folder) => {
    const { name, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((file) => /^licen[sc]e/i.test(file));
    const text = file
      ? readFileSync(join(folder, file), 'utf8')
      : `It ships no licence file; see NOTICE, or its own repository.\n`;
    return `== ${name} (${license})\n\n${text}`;
  });
  return [...new Set(texts)].join('\n');
}
