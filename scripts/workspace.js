// The packages and what they need of each other. It runs before anything is installed.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/**
 * @typedef {object} Manifest
 * @property {string} name
 * @property {string} version
 * @property {Record<string, { types: string }>} exports
 * @property {Record<string, string>} [scripts]
 * @property {Record<string, string>} [dependencies]
 * @property {Record<string, string>} [devDependencies]
 *
 * @typedef {{ folder: string, manifest: Manifest }} Package
 */

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** @type {Package[]} */
export const PACKAGES = readdirSync(join(ROOT, 'packages'))
  .map((name) => join(ROOT, 'packages', name))
  .filter((folder) => existsSync(join(folder, 'package.json')))
  .map((folder) => ({
    folder,
    manifest: JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')),
  }));

/** @param {string} name With or without `@dyad/`. */
export function packageNamed(name) {
  const found = PACKAGES.find(({ manifest }) => [name, `@dyad/${name}`].includes(manifest.name));
  if (found) return found;
  const names = PACKAGES.map(({ manifest }) => manifest.name.replace('@dyad/', ''));
  throw new Error(`There is no package "${name}"; choose from ${names.join(', ')}.`);
}

/** Those of our packages that a list of dependencies names. @param {Record<string, string>} [list] */
export function packagesIn(list = {}) {
  return PACKAGES.filter(({ manifest }) => manifest.name in list);
}

/** The packages, and all of ours that they need at run time. @param {Package[]} wanted */
export function withDependencies(wanted) {
  const all = new Set(wanted);
  for (const { manifest } of all) {
    for (const dependency of packagesIn(manifest.dependencies)) all.add(dependency);
  }
  return [...all];
}

/** The name that `npm pack` gives the file. @param {Package} packed */
export function tarballOf({ manifest }) {
  return `${manifest.name.replace('@dyad/', 'dyad-')}-${manifest.version}.tgz`;
}
