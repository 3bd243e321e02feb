// A release, from its changesets to a user's project.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { expectClose, launchChromium, needs } from '@dyad/testing';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { PACKAGES, ROOT } from '../../scripts/workspace.js';
import { writeInputs } from './consumer-inputs.js';
import { use } from './consumer/use.js';
import { elsewhere, readJson, shared } from './elsewhere.js';
import { brokenLinks, linksOf } from './links.js';
import { expectWholeStudio } from './served-studio.js';

vi.setConfig({ testTimeout: 900_000 });
const { scratch, requests, run, serve, emptyProject, copyRepository } = elsewhere();

const NAMES = PACKAGES.map(({ folder }) => basename(folder));
const ENTRIES = PACKAGES.flatMap(({ manifest: { name, exports } }) =>
  Object.keys(exports).map((path) => name + path.slice(1)),
).filter((entry) => entry !== '@dyad/cli/worker');
const BROWSER_ENTRIES = ENTRIES.filter((entry) => !/\/(node|cli|studio)$/.test(entry));
const TOOLS = ['vite-7@npm:vite@7', 'vite-8@npm:vite@8', 'typescript@7', '@types/node@20'];

/** A copy of the repository after two releases: what is pending, and then a change to the codec. */
const release = shared(async () => {
  const copy = await copyRepository();
  const changeset = join(ROOT, 'node_modules/@changesets/cli/bin.js');
  mkdirSync(join(copy, 'node_modules/.bin'), { recursive: true });
  symlinkSync(changeset, join(copy, 'node_modules/.bin/changeset'));
  const versions = () =>
    Object.fromEntries(
      NAMES.map((name) => [name, readJson(copy, 'packages', name, 'package.json').version]),
    );
  const isPending = readdirSync(join(copy, '.changeset')).some((name) => name.endsWith('.md'));
  if (isPending) await run(copy, 'node', changeset, 'version');
  const before = versions();
  writeFileSync(join(copy, '.changeset/codec.md'), "---\n'@dyad/rvq-vae': major\n---\n\nNew.\n");
  await run(copy, 'npm', 'run', 'bump');
  return { copy, before, after: versions() };
});

/** The path of each package's tarball, from plain `npm pack`. */
const tarballs = shared(async () => {
  const { copy, after } = await release();
  for (const path of NAMES.flatMap((name) => [`${name}/dist`, `${name}/src/generated`])) {
    const built = join(ROOT, 'packages', path);
    if (existsSync(built)) cpSync(built, join(copy, 'packages', path), { recursive: true });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'scripts/node_modules'), 'junction');
  const folder = join(scratch, 'tarballs');
  mkdirSync(folder);
  await run(copy, 'npm', 'pack', '--silent', '-w', 'packages', '--pack-destination', folder);
  return Object.fromEntries(
    NAMES.map((name) => [name, join(folder, `dyad-${name}-${after[name]}.tgz`)]),
  );
});

/** An empty project that has installed them all, and has been given `consumer/`. */
const consumer = shared(async () => {
  const project = emptyProject('consumer');
  await run(project, 'npm', 'install', ...Object.values(await tarballs()), ...TOOLS);
  cpSync(new URL('consumer', import.meta.url), project, { recursive: true });
  const exportAll = (entries) =>
    entries.map((entry, i) => `export * as entry${i} from '${entry}';\n`).join('');
  writeFileSync(join(project, 'entries.js'), exportAll(ENTRIES));
  writeFileSync(join(project, 'every-entry.ts'), exportAll(ENTRIES));
  writeFileSync(join(project, 'browser-entries.js'), exportAll(BROWSER_ENTRIES));
  await writeInputs(join(project, 'public'));
  return project;
});

/** What the consumer's program finds when it runs here, on the source. */
const foundInCheckout = shared(async () => {
  const inputs = join(await consumer(), 'public');
  return use((file) => readFile(file instanceof URL ? file : join(inputs, file)));
});

async function expectAsInCheckout(found) {
  const expected = await foundInCheckout();
  expect(Object.keys(found).sort()).toEqual(Object.keys(expected).sort());
  for (const name in expected) expectClose(found[name], expected[name], 1e-4, name);
}

test('a release moves only the changed package and those that need it', async () => {
  const { copy, before, after } = await release();
  const moved = NAMES.filter((name) => after[name] !== before[name]);
  expect(moved).toEqual(expect.arrayContaining(['rvq-vae', 'dyaplex', 'flow-dit', 'cli']));
  for (const name of ['audio', 'core-tensor', 'metrics', 'starter'])
    expect(moved).not.toContain(name);
  expect(after['rvq-vae']).toBe(`${parseInt(before['rvq-vae']) + 1}.0.0`);
  expect(after.dyaplex).toBe(before.dyaplex.replace(/\d+$/, (patch) => Number(patch) + 1));
  expect(await run(copy, 'git', 'status', '--short')).not.toMatch(/(examples|recipes).*CHANGELOG/);
});

describe.each(NAMES)('the tarball of %s', (name) => {
  test('passes publint', async () => {
    const tarball = new Uint8Array(readFileSync((await tarballs())[name])).buffer;
    const { messages, pkg } = await publint({ pack: { tarball }, level: 'warning' });
    expect(messages.map((message) => formatMessage(message, pkg))).toEqual([]);
  });

  test('has its licence, and a README whose links work', async () => {
    const installed = join(await consumer(), 'node_modules/@dyad', name);
    const files = readdirSync(installed, { recursive: true });
    expect(files).toEqual(expect.arrayContaining(['README.md', 'LICENSE', 'NOTICE']));
    const pages = files.filter((path) => !path.includes('node_modules'));
    expect(brokenLinks(installed, pages)).toEqual([]);
    const toPages = (folder) => linksOf(join(folder, 'README.md')).filter((to) => /\.md/.test(to));
    expect(toPages(installed).length).toBeGreaterThanOrEqual(
      toPages(join(ROOT, 'packages', name)).length,
    );
  });
});

describe('one tarball', () => {
  test('brings what it needs from its folder, also after the project has moved', async () => {
    const [project, moved] = [emptyProject('one'), join(scratch, 'moved')];
    const paths = await tarballs();
    cpSync(join(scratch, 'tarballs'), join(project, 'vendor'), { recursive: true });
    await run(project, 'npm', 'install', `./vendor/${basename(paths.dyaplex)}`);
    renameSync(project, moved);
    await run(moved, 'npm', 'ci');

    const ours = Object.keys(readJson(moved, 'package-lock.json').packages)
      .filter((path) => path.includes('@dyad'))
      .map((path) => path.replace('node_modules/@dyad/', ''));
    expect(ours).toEqual([
      'audio',
      'core-tensor',
      'dyaplex',
      'pickle',
      'rvq-vae',
      'smplx',
      'speech',
    ]);
    expect(readdirSync(join(moved, 'node_modules'))).not.toContain('webgpu');
    await run(moved, 'npm', 'ls', '--all');
    const program = "import('@dyad/dyaplex').then(({ DyaPlex }) => console.log(typeof DyaPlex))";
    expect(await run(moved, 'node', '-e', program)).toBe('function\n');
  });

  test('that is parted from the others names the missing file, and asks no registry', async () => {
    const project = emptyProject('parted');
    const { speech, audio } = await tarballs();
    cpSync(speech, join(project, 'speech.tgz'));
    await expect(run(project, 'npm', 'install', './speech.tgz')).rejects.toThrow(basename(audio));
  });

  test('would be caught if it did ask', async () => {
    await expect(run(scratch, 'npm', 'view', '@dyad/audio')).rejects.toThrow(/404/);
    expect(requests.splice(0)).toEqual(['/@dyad%2faudio']);
  });
});

test.for([
  ['5', 'NodeNext', 'NodeNext'],
  ['5', 'Bundler', 'ESNext'],
  ['7', 'NodeNext', 'NodeNext'],
  ['7', 'Bundler', 'ESNext'],
])('TypeScript %s checks every entry under %s', async ([version, moduleResolution, module]) => {
  const project = await consumer();
  const compilerOptions = {
    ...{ strict: true, skipLibCheck: false, skipDefaultLibCheck: true, noEmit: true },
    ...{ module, moduleResolution, target: 'ES2022', types: [] },
    lib: ['ES2022', 'DOM', 'ESNext.Float16'], // glTF-Transform's types name Float16Array.
  };
  const config = join(project, 'types.json');
  writeFileSync(config, JSON.stringify({ compilerOptions, files: ['every-entry.ts', 'typed.ts'] }));
  const tsc = join(version === '5' ? ROOT : project, 'node_modules/typescript/bin/tsc');
  expect(await run(project, 'node', tsc, '--project', config)).toBe('');
});

test('every entry loads in Node, and a program finds what it finds in the checkout', async () => {
  await expectAsInCheckout(JSON.parse(await run(await consumer(), 'node', 'main.js')));
});

test('the tarballs give the command, which serves the studio', async () => {
  const dyad = 'node_modules/.bin/dyad';
  await expectWholeStudio(await serve(await consumer(), dyad, 'studio', '--port', '0'));
});

describe.each(['vite-7', 'vite-8'])('with %s and no configuration', (tool) => {
  const vite = `node_modules/${tool}/bin/vite.js`;
  let browser;
  afterAll(() => browser?.close());

  async function expectWorkingPage(context, ...command) {
    needs(context, 'browser');
    const address = await serve(await consumer(), 'node', vite, ...command, '--host', '127.0.0.1');
    browser ??= await launchChromium();
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    const complaints = [];
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('console', (line) => {
      if (['warning', 'error'].includes(line.type())) complaints.push(line.text());
    });

    await page.goto(address, { timeout: 0 });
    expect(complaints).toEqual([]);
    await expectAsInCheckout(await page.evaluate('app.use()'));
    expect(await page.evaluate('app.firstStep()')).toEqual({
      frames: 2,
      quaternionLength: expect.closeTo(1),
    });
    expect(await page.evaluate("typeof customElements.get('dyad-splat')")).toBe('function');
    expect(complaints).toEqual([]);
  }

  test('the dev server serves a working page', async (context) => {
    const cache = join(await consumer(), 'node_modules/.vite');
    rmSync(cache, { recursive: true, force: true });
    await expectWorkingPage(context, 'dev');
    expect(readJson(cache, 'deps/_metadata.json').optimized).toHaveProperty(['@dyad/audio/decode']);
  });

  test('so does a build', async (context) => {
    await run(await consumer(), 'node', vite, 'build');
    await expectWorkingPage(context, 'preview');
  });
});
