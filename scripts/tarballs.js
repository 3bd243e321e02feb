// npm run tarballs -- [package...] [-o folder] [--force]
// Packs the packages, all by default, with those that they need, and prints how to install them.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { packageNamed, PACKAGES, ROOT, tarballOf, withDependencies } from './workspace.js';

/** Puts all of the tarballs in `out`, or none. @param {typeof PACKAGES} packages @param {string} out */
function pack(packages, out) {
  mkdirSync(out, { recursive: true });
  const scratch = mkdtempSync(join(out, '.packing-'));
  try {
    const workspaces = packages.map(({ manifest }) => `--workspace ${manifest.name}`);
    execSync(`npm pack --silent --no-ignore-scripts ${workspaces.join(' ')}`, {
      cwd: ROOT,
      env: { ...process.env, npm_config_pack_destination: scratch },
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    for (const name of packages.map(tarballOf)) renameSync(join(scratch, name), join(out, name));
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

try {
  const { values, positionals } = parseArgs({
    options: { out: { type: 'string', short: 'o' }, force: { type: 'boolean' } },
    allowPositionals: true,
  });
  const out = resolve(process.env.INIT_CWD ?? '', values.out ?? join(ROOT, 'tarballs'));
  const wanted = positionals.length > 0 ? positionals.map(packageNamed) : PACKAGES;
  const packages = withDependencies(wanted);
  const files = packages.map((packed) => join(out, tarballOf(packed)));

  const taken = files.find(existsSync);
  if (taken && !values.force) throw new Error(`${taken} exists; pass --force to replace it.`);
  pack(packages, out);

  console.error(
    `Packed ${packages.length}. Keep them in one folder, and run this in your project:`,
  );
  // npm keeps what it has of a version unless the file is named, so an update has to name them all.
  console.log(`npm install ${files.map((file) => `"${file}"`).join(' ')}`);
} catch (error) {
  console.error(`error: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
