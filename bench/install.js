// Installs the peers, if they are missing or stale. It runs before they are there, in plain JavaScript.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

/**
 * @param {string} path
 * @returns {number}
 */
function modified(path) {
  return statSync(new URL(path, import.meta.url), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  console.error('Installing the peers...');
  const { status } = spawnSync('npm ci --ignore-scripts --loglevel=error', {
    shell: true,
    cwd: new URL('.', import.meta.url),
    // Standard output belongs to the command that follows.
    stdio: ['ignore', process.stderr, process.stderr],
  });
  process.exitCode = status ?? 1;
}
