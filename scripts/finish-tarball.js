// Runs in a package after `npm pack`, and fits the tarball for life outside the checkout. Changing
// the tarball, and not the files before they are packed, means that a failed pack leaves no trace.
import { existsSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { create, extract } from 'tar';
import { carryDocs } from './carry-docs.js';
import { packageNamed, packagesIn, tarballOf } from './workspace.js';

/** The date that npm gives every file, so that the same contents make the same bytes. */
const MTIME = new Date('1985-10-26T08:15:00Z');

/**
 * The `@dyad` names are not ours on npm, so a version range would send npm to a stranger. It looks
 * for a tarball's relative dependency beside that tarball, and nowhere else. `file:` means the same,
 * but publint refuses it, as it expects a package to travel alone.
 * @param {import('./workspace.js').Manifest} manifest
 */
function packedManifest(manifest) {
  const dependencies = { ...manifest.dependencies };
  for (const sibling of packagesIn(dependencies)) {
    dependencies[sibling.manifest.name] = `./${tarballOf(sibling)}`;
  }
  return { ...manifest, dependencies, devDependencies: undefined, scripts: undefined };
}

/** @param {import('./workspace.js').Package} packed @param {string} file @param {string} scratch */
function finish({ folder, manifest }, file, scratch) {
  extract({ file, cwd: scratch, sync: true });
  const unpacked = join(scratch, 'package');
  if (!Object.values(manifest.exports).every(({ types }) => existsSync(join(unpacked, types)))) {
    throw new Error(`${manifest.name} is not built; run \`npm run setup\` first.`);
  }
  const json = JSON.stringify(packedManifest(manifest), null, 2);
  writeFileSync(join(unpacked, 'package.json'), `${json}\n`);
  carryDocs(folder, unpacked);

  const files = readdirSync(scratch, { recursive: true, encoding: 'utf8' })
    .filter((name) => statSync(join(scratch, name)).isFile())
    .sort();
  create({ file, cwd: scratch, sync: true, gzip: true, portable: true, mtime: MTIME }, files);
}

const { env } = process;
// `npm publish` and a dry run write no file.
if (env.npm_command === 'pack' && env.npm_config_dry_run !== 'true') {
  const packed = packageNamed(env.npm_package_name ?? '');
  const file = resolve(
    env.INIT_CWD ?? '',
    env.npm_config_pack_destination ?? '',
    tarballOf(packed),
  );
  const scratch = mkdtempSync(join(tmpdir(), 'dyad-'));
  try {
    finish(packed, file, scratch);
  } catch (error) {
    rmSync(file, { force: true });
    console.error(`error: ${/** @type {Error} */ (error).message}`);
    process.exitCode = 1;
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
