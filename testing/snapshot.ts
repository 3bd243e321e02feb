import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** A hash of every file under a folder, hidden ones too. With `times`, a rewrite shows as well. */
export function snapshot(folder: string, { times = false } = {}): Record<string, string> {
  const files: Record<string, string> = {};
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    const [path, stats] = [join(folder, name), statSync(join(folder, name))];
    if (stats.isDirectory()) continue;
    const hash = createHash('sha256').update(readFileSync(path)).digest('hex');
    files[name] = times ? `${hash} ${stats.ino} ${stats.mtimeMs}` : hash;
  }
  return files;
}
