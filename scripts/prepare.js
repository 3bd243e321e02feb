// Makes `npm install <git URL>` give the `dyad` command. npm clones the repository into its cache,
// runs this there, and installs the `files` of the root package.json. Anywhere else it does nothing.
import { exec } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { packageNamed, packagesIn, ROOT } from './workspace.js';

const CLI = packageNamed('cli');
/** `webgpu` holds 20 to 40 MB of Dawn for each platform. */
const OTHER_PLATFORMS = new RegExp(
  `webgpu.dist.(?!${process.platform}-(${process.arch}|universal))\\w+-\\w+$`,
);

/** @param {string} command @param {string} cwd */
async function npm(command, cwd = ROOT) {
  // The options of the user's own install arrive in the environment, `--global` among them.
  const line = `npm ${command} --no-global --location=project`;
  const env = { ...process.env, DYAD_SKIP_TYPES: '1' };
  return (await promisify(exec)(line, { cwd, env })).stdout;
}

/** @type {Map<string, Promise<unknown>>} */
const builds = new Map();

/**
 * Builds a package once, after those that it needs or bundles.
 * @param {import('./workspace.js').Package} target
 * @returns {Promise<unknown>}
 */
function build({ folder, manifest }) {
  const needed = packagesIn({ ...manifest.dependencies, ...manifest.devDependencies });
  const built =
    builds.get(folder) ?? Promise.all(needed.map(build)).then(() => npm('run build', folder));
  builds.set(folder, built);
  return built;
}

/**
 * Copies all that the command imports to `packages/node_modules`, where Node finds it and npm packs
 * it. What is installed then has no dependencies, so no registry is asked for an `@dyad` name.
 */
async function gatherDependencies() {
  const list = await npm(`ls --all --parseable --omit=dev --omit=peer -w ${CLI.manifest.name}`);
  for (const folder of list.trim().split(/\r?\n/)) {
    const path = relative(ROOT, folder);
    if (!path.startsWith('node_modules') || realpathSync(folder) === CLI.folder) continue;
    cpSync(folder, join(ROOT, 'packages', path), {
      recursive: true,
      dereference: true,
      filter: (source) => !OTHER_PLATFORMS.test(source),
    });
  }
}

/**
 * npm passes `--global` on to its own install in the clone, which then installs no tools, and puts a
 * link to the clone where the package is about to be unpacked. The clone is deleted right after.
 */
function undoGlobalLink() {
  const { npm_config_global_prefix: prefix = '', npm_package_name: name = '' } = process.env;
  const place = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (!existsSync(place) || realpathSync(place) !== realpathSync(ROOT)) return;
  unlinkSync(place);
  mkdirSync(place);
}

// npm runs this twice in the clone: within its own install there, which it marks, and then to pack.
if (/_cacache.tmp.git-clone/.test(ROOT) && !process.env._PACOTE_NO_PREPARE_) {
  undoGlobalLink();
  if (!existsSync(join(ROOT, 'node_modules', '.bin', 'tsup'))) {
    await npm('ci --ignore-scripts --include=dev --include=optional');
  }
  await build(CLI);
  await gatherDependencies();
}
