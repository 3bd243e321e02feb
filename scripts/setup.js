// Installs and builds whatever is missing or stale, so that every npm script works on a fresh
// clone. It runs before anything is installed, so it is plain JavaScript with no dependencies.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

/**
 * @param {string} path
 * @returns {number}
 */
function modified(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/**
 * Standard output belongs to the command that follows, so a step prints only when it fails.
 * @param {string} command
 */
function run(command) {
  const { status, stdout, stderr } = spawnSync(command, { shell: true, encoding: 'utf8' });
  if (status === 0) return;
  console.error(`${stdout}${stderr}\n\`${command}\` failed.`);
  process.exit(1);
}

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  console.error('Installing dependencies...');
  run('npm ci --include=dev --loglevel=error');
}
if (!process.argv.includes('--no-build')) {
  if (!modified('packages/cli/dist')) console.error('Building the packages...');
  run('npx nx run-many --target build');
}
