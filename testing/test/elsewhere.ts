// What the tests of installing share: a place outside the checkout, and a watch on the registry.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync } from 'node:fs';
import { realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, beforeEach, expect, inject, onTestFinished } from 'vitest';
import { ROOT } from '../../scripts/workspace.js';

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** The paths that a commit of the working tree would hold. */
export function sourceFiles() {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  return execFileSync('git', args, { cwd: ROOT, encoding: 'utf8' })
    .split('\0')
    .filter((path) => path && existsSync(join(ROOT, path)));
}

/** Calls `make` once, for the first test that asks. */
export function shared(make) {
  let made;
  return () => (made ??= make());
}

/**
 * Gives a test file a temporary folder, and a user's shell in it. The `@dyad` scope leads to a server
 * on loopback, and a test fails if that hears a request. Only `npm run test:all` runs the file.
 */
export function elsewhere() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'dyad-')));
  const requests = [];
  const registry = createServer((request, response) => {
    requests.push(request.url);
    response.writeHead(404).end();
  });

  // `npm run` would lend a user its tools and settings.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_)|npm_config_\w*prefix|NODE_ENV|VITEST|TEST$)/.test(name),
    ),
  );
  env.PATH = env.PATH.split(delimiter)
    .filter((folder) => !folder.endsWith(join('node_modules', '.bin')))
    .join(delimiter);
  Object.assign(env, {
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    NO_COLOR: '1',
  });

  beforeAll(async () => {
    await once(registry.listen(0, '127.0.0.1'), 'listening');
    env['npm_config_@dyad:registry'] = `http://127.0.0.1:${registry.address().port}/`;
  });
  beforeEach((context) => {
    if (!inject('skipNothing'))
      context.skip('installing needs the network and minutes (`npm run test:all` does it)');
  });
  afterEach(() => expect(requests.splice(0), 'names asked of a registry').toEqual([]));
  afterAll(() => {
    registry.close();
    rmSync(scratch, { recursive: true });
  });

  async function run(cwd, command, ...args) {
    try {
      return (await promisify(execFile)(command, args, { cwd, env })).stdout;
    } catch (error) {
      error.message += error.stdout;
      throw error;
    }
  }

  return {
    scratch,
    requests,
    run,

    /** Starts a server for the rest of the test, and gives the address that it prints. */
    serve(cwd, command, ...args) {
      const server = spawn(command, args, { cwd, env });
      const closed = once(server, 'close');
      onTestFinished(async () => {
        server.kill();
        await closed;
      });
      let output = '';
      return new Promise((resolve, reject) => {
        closed.then(() => reject(new Error(output)), reject);
        for (const stream of [server.stdout, server.stderr]) {
          stream.on('data', (text) => {
            const [address] = /http:\/\/\S+(?=\s)/.exec((output += text)) ?? [];
            if (address) resolve(address);
          });
        }
      });
    },

    emptyProject(name) {
      const project = join(scratch, name);
      mkdirSync(project);
      writeFileSync(join(project, 'package.json'), '{ "private": true, "type": "module" }');
      return project;
    },

    /** A new repository, whose one commit is the working tree. */
    async copyRepository() {
      const copy = join(scratch, 'repository');
      for (const path of sourceFiles()) cpSync(join(ROOT, path), join(copy, path));
      await run(copy, 'git', 'init', '--initial-branch=main');
      await run(copy, 'git', '-c', 'core.compression=0', 'add', '.');
      const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
      await run(copy, 'git', ...author, 'commit', '--no-gpg-sign', '--no-verify', '-qm', 'Copy');
      return copy;
    },
  };
}
