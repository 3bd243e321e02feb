// What can be known about installing without the network.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { extract } from 'tar';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../scripts/workspace.js';
import { readJson, sourceFiles } from './elsewhere.js';
import { brokenLinks } from './links.js';

test('every @dyad name in the repository is locked to its own folder', () => {
  const { packages } = readJson(ROOT, 'package-lock.json');
  const ours = Object.keys(packages).filter((path) => /node_modules\/(@dyad\/|dyad$)/.test(path));
  expect(ours).toContain('node_modules/@dyad/cli');
  expect(ours.filter((path) => !packages[path].link)).toEqual([]);

  // Outside the workspaces, `npm install` would ask a registry.
  const outsiders = sourceFiles()
    .filter((path) => path.endsWith('/package.json') && !(dirname(path) in packages))
    .filter((path) => readFileSync(join(ROOT, path), 'utf8').includes('"@dyad/'));
  expect(outsiders).toEqual([]);
});

test('the links of every page work in the checkout', () => {
  expect(brokenLinks(ROOT, sourceFiles())).toEqual([]);
});

describe('in a workspace of three small packages', () => {
  const manifest = (name, needs) =>
    JSON.stringify({
      name: `@dyad/${name}`,
      version: '1.2.3',
      exports: { '.': { types: './index.d.ts' } },
      scripts: { postpack: 'node ../../scripts/finish-tarball.js' },
      dependencies: needs && { [`@dyad/${needs}`]: '^1.0.0' },
    });
  const FILES = {
    'package.json': '{ "type": "module", "workspaces": ["packages/*"] }',
    LICENSE: 'MIT',
    NOTICE: 'Credits',
    'docs/guide.md': '# Use\n![A plot](plot.png) [Back](../packages/top) [Credits](../NOTICE)',
    'docs/plot.png': 'pixels',
    'docs/unlinked.md': '',
    'packages/top/package.json': manifest('top', 'base'),
    'packages/top/index.d.ts': '',
    'packages/top/README.md':
      '[`use`](../../docs/guide.md#use) [base](../base) [code](../base/index.d.ts) ' +
      '[web](https://example.com) `a[0](b)`',
    'packages/base/package.json': manifest('base'),
    'packages/base/index.d.ts': '',
    'packages/base/README.md': '',
    'packages/cli/package.json': manifest('cli', 'top'),
  };

  function workspace() {
    const root = mkdtempSync(join(tmpdir(), 'dyad two words-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    for (const [path, text] of Object.entries(FILES)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
    cpSync(join(ROOT, 'scripts'), join(root, 'scripts'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(root, 'scripts', 'node_modules'), 'junction');
    const env = { ...process.env, INIT_CWD: root };
    const script = (name, ...args) =>
      spawnSync(process.execPath, [`scripts/${name}`, ...args], {
        cwd: root,
        env,
        encoding: 'utf8',
      });
    return { root, script };
  }

  test('a package is packed with what it needs and the pages that it leads to', () => {
    const { root, script } = workspace();
    const { stdout } = script('tarballs.js', 'top', '-o', 'vendor');
    const file = join(root, 'vendor', 'dyad-top-1.2.3.tgz');
    expect(stdout).toBe(`npm install "${file}" "${file.replace('dyad-top', 'dyad-base')}"\n`);
    expect(readdirSync(dirname(file))).toEqual(['dyad-base-1.2.3.tgz', 'dyad-top-1.2.3.tgz']);

    extract({ file, cwd: root, sync: true });
    const read = (path) => readFileSync(join(root, 'package', path), 'utf8');
    expect(JSON.parse(read('package.json')).dependencies).toEqual({
      '@dyad/base': './dyad-base-1.2.3.tgz',
    });
    expect(read('README.md')).toBe(
      '[`use`](docs/guide.md#use) [base](docs/packages/base/README.md) code ' +
        '[web](https://example.com) `a[0](b)`',
    );
    expect(read('docs/guide.md')).toBe(
      '# Use\n![A plot](plot.png) [Back](../README.md) [Credits](../NOTICE)',
    );
    expect(readdirSync(join(root, 'package/docs'))).toEqual(['guide.md', 'packages', 'plot.png']);
  });

  test('a tarball is replaced only by force, and comes out the same each time', () => {
    const { root, script } = workspace();
    const file = join(root, 'tarballs', 'dyad-base-1.2.3.tgz');
    script('tarballs.js', 'base');
    const first = readFileSync(file);
    writeFileSync(file, 'mine');
    expect(script('tarballs.js', 'top')).toMatchObject({
      status: 1,
      stderr: `error: ${file} exists; pass --force to replace it.\n`,
    });
    expect(readFileSync(file, 'utf8')).toBe('mine');
    script('tarballs.js', '@dyad/base', '--force');
    expect(readFileSync(file)).toEqual(first);
  });

  test('an unknown or unbuilt package is refused, and no tarball is left', () => {
    const { root, script } = workspace();
    expect(script('tarballs.js', 'tip')).toMatchObject({
      status: 1,
      stderr: 'error: There is no package "tip"; choose from base, cli, top.\n',
    });
    expect(script('tarballs.js', 'base', 'cli')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('@dyad/cli is not built; run `npm run setup` first.'),
    });
    expect(readdirSync(join(root, 'tarballs'))).toEqual([]);
  });

  test("`prepare` does nothing outside npm's own clone", () => {
    const { root, script } = workspace();
    expect(script('prepare.js')).toMatchObject({ status: 0, stdout: '', stderr: '' });
    expect(readdirSync(root)).not.toContain('node_modules');
  });
});
