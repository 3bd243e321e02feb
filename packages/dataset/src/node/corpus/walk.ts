import { readdir, stat } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import pMap from 'p-map';
import { naming, reasonOf } from '../errors.js';
import { error } from './problems.js';
import { StoredFile } from './stored-file.js';
import type { Problem } from './types.js';

/** Enough to hide the delay of a network's file system. */
export const PARALLEL_READS = 16;

export interface Tree {
  root: string;
  /** Those nearer the root first, then by name. */
  files: StoredFile[];
  /** What could not be looked into. */
  problems: Problem[];
}

/** A path within the corpus, spelt alike on every system. */
export const within = (root: string, path: string): string =>
  relative(root, path).replaceAll(sep, '/') || path;

/** The files down to `depth` folders below `root`, or `root` if it is a file. Hidden ones are passed over. */
export async function walk(root: string, depth = Infinity): Promise<Tree> {
  await naming(root, () => stat(root));
  const tree: Tree = { root, files: [], problems: [] };

  // Links are followed, but not back into a folder that they lie in.
  const visit = async ({ path, above }: Step, level: number): Promise<StoredFile | Step[]> => {
    try {
      const stats = await stat(path, { bigint: true });
      if (stats.isFile()) return new StoredFile(path, Number(stats.size));
      const identity = `${stats.dev}/${stats.ino}`;
      if (!stats.isDirectory() || level > depth || above.includes(identity)) return [];
      const chain = [...above, identity];
      const names = (await readdir(path)).filter((name) => !name.startsWith('.')).sort();
      return names.map((name) => ({ path: join(path, name), above: chain }));
    } catch (cause) {
      tree.problems.push(error(within(root, path), reasonOf(cause)));
      return [];
    }
  };
  for (let level = 0, steps: Step[] = [{ path: root, above: [] }]; steps.length > 0; level++) {
    const found = await pMap(steps, (step) => visit(step, level), { concurrency: PARALLEL_READS });
    for (const file of found) if (file instanceof StoredFile) tree.files.push(file);
    steps = found.flatMap((inside) => (inside instanceof StoredFile ? [] : inside));
  }
  return tree;
}

interface Step {
  path: string;
  above: string[];
}
