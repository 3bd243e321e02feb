import { createCipheriv } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { fetchModel, filesOf, openModel } from '@dyad/speech/node';
import { needs, seeded, withPage } from '@dyad/testing';
import { COMMIT, etagOf, serveHub } from '@dyad/testing/hub';
import { expect, onTestFinished, test, vi } from 'vitest';

const MIB = 2 ** 20;
const bytesOf = (seed, size) =>
  createCipheriv('aes-128-ctr', Buffer.alloc(16, seed), Buffer.alloc(16)).update(
    Buffer.alloc(size),
  );
const [CONFIG, WEIGHTS] = [Buffer.from('{"heads":2}'), bytesOf(1, 300_000)];
const read = async (files, name, start = 0, end = Infinity) =>
  Buffer.from(await (await files.open(name)).slice(start, end).arrayBuffer());
const failure = (work) =>
  work.then(
    () => expect.unreachable(),
    (error) => error,
  );

async function setUp(more = {}) {
  const hub = await serveHub({
    'lab/voice': {
      'config.json': CONFIG,
      'model.safetensors': WEIGHTS,
      'unused.safetensors': WEIGHTS.subarray(9),
      ...more,
    },
  });
  const home = mkdtempSync(join(tmpdir(), 'dyad-hub-'));
  onTestFinished(() => (hub.close(), rmSync(home, { recursive: true })));
  const open = ({ env, id = 'lab/voice', ...options } = {}) =>
    openModel(id, { retries: 0, ...options, env: { HF_HOME: home, HF_ENDPOINT: hub.url, ...env } });
  const cached = (...names) => join(home, 'hub/models--lab--voice', ...names);
  const downloads = () =>
    hub.requests.filter(({ host }) => host === 'storage').map(({ range }) => range);
  return { hub, home, open, cached, downloads };
}

test("only what is read is downloaded, into Hugging Face's layout, and it then needs no network", async () => {
  const { hub, open, cached } = await setUp();
  const progress = [];
  const files = await open({ onProgress: (step) => progress.push(step) });
  expect([await files.has('unused.safetensors'), await files.has('voices.tgz')]).toEqual([
    true,
    false,
  ]);
  expect(await read(files, 'config.json')).toEqual(CONFIG);
  expect(await read(files, 'model.safetensors', 5, 9)).toEqual(WEIGHTS.subarray(5, 9));
  expect(progress.at(-1)).toEqual({ name: 'model.safetensors', loaded: 300_000, total: 300_000 });
  await expect(files.open('voices.tgz')).rejects.toThrow(/^lab\/voice has no voices.tgz;/);

  const blobs = [etagOf('config.json', CONFIG), etagOf('model.safetensors', WEIGHTS)];
  expect(readdirSync(cached('blobs')).sort()).toEqual(blobs.toSorted());
  expect(readFileSync(cached('refs/main'), 'utf8')).toBe(COMMIT);
  expect(readlinkSync(cached('snapshots', COMMIT, 'model.safetensors'))).toBe(
    `../../blobs/${blobs[1]}`,
  );

  hub.requests.length = 0;
  const again = await open();
  expect((await read(again, 'model.safetensors')).equals(WEIGHTS)).toBe(true);
  expect([await again.has('voices.tgz'), hub.requests]).toEqual([false, []]);
  await expect(
    read(await open({ env: { HF_HUB_OFFLINE: '1' } }), 'unused.safetensors'),
  ).rejects.toThrow(/unset HF_HUB_OFFLINE/);
  expect(hub.requests).toEqual([]);

  // Other tools do not record which files there are not.
  rmSync(cached('.no_exist'), { recursive: true });
  hub.close();
  const offline = await open();
  expect([await offline.has('voices.tgz'), await read(offline, 'config.json')]).toEqual([
    false,
    CONFIG,
  ]);
  await expect(offline.open('unused.safetensors')).rejects.toThrow(/the connection failed/);
});

test('a download goes on where it stopped, and no file is there until it is whole and right', async () => {
  const { hub, open, cached, downloads } = await setUp();
  const blob = cached('blobs', etagOf('model.safetensors', WEIGHTS));
  hub.spoil = (bytes) => bytes.subarray(0, bytes.length === WEIGHTS.length ? 1000 : 0);
  await expect(read(await open(), 'model.safetensors')).rejects.toThrow(
    /^model.safetensors of lab\/voice: the connection failed.*try again/,
  );
  expect([existsSync(blob), existsSync(cached('snapshots'))]).toEqual([false, false]);
  const kept = statSync(`${blob}.partial`).size;
  expect(kept).toBe(1000);

  hub.spoil = (bytes) => bytes.map((byte, i) => byte ^ Number(i === 7));
  await expect(read(await open(), 'model.safetensors')).rejects.toThrow(/came damaged/);
  expect(downloads().at(-1)).toBe(`bytes=${kept}-299999`);
  await expect(read(await open(), 'config.json')).rejects.toThrow(/came damaged/);
  expect(readdirSync(cached('blobs'))).toEqual([]);

  // One retry is enough for any number of breaks, while each attempt gets further.
  hub.spoil = (bytes) => bytes.subarray(0, 110_000);
  expect((await read(await open({ retries: 1 }), 'model.safetensors')).equals(WEIGHTS)).toBe(true);

  rmSync(blob);
  writeFileSync(`${blob}.partial`, WEIGHTS.subarray(0, 999));
  Object.assign(hub, { spoil: undefined, ignoresRanges: true });
  expect((await read(await open(), 'model.safetensors')).equals(WEIGHTS)).toBe(true);
});

test('ranks that start together download a file once, and a header alone downloads nothing', async () => {
  const large = bytesOf(2, 17 * MIB);
  const { open, cached, downloads } = await setUp({ 'large.safetensors': large });
  expect(await read(await open(), 'large.safetensors', 8, 40)).toEqual(large.subarray(8, 40));
  expect([downloads(), existsSync(cached('blobs'))]).toEqual([[`bytes=0-${MIB - 1}`], false]);

  const ranks = await Promise.all(
    [0, 1, 2].map(async () => read(await open(), 'large.safetensors')),
  );
  expect(ranks.map((bytes) => bytes.equals(large))).toEqual([true, true, true]);
  expect(downloads().slice(1)).toEqual([`bytes=0-${large.length - 1}`]);
});

test.for([{ HF_HOME: '~' }, { HF_HOME: '', HF_HUB_CACHE: '~/hub' }])(
  'a ~ that no shell expanded is the home folder: %j',
  async (env) => {
    const { home, open, cached } = await setUp();
    const before = process.cwd();
    process.chdir(home);
    vi.stubEnv('HOME', home);
    onTestFinished(() => (process.chdir(before), void vi.unstubAllEnvs()));
    await read(await open({ env }), 'config.json');
    expect(readdirSync(home)).toEqual(['hub']);
    expect(readdirSync(cached('blobs'))).toEqual([etagOf('config.json', CONFIG)]);
  },
);

test('an endpoint that is no address is named as the fault, and not quoted', async () => {
  const { hub, open } = await setUp();
  for (const start of ['', 'http://me:secret@', 'http://[']) {
    const error = await failure(open({ endpoint: hub.url.replace('http://', start) }));
    expect(error.message).toMatch(/HF_ENDPOINT\) must be an address/);
    expect(inspect(error)).not.toContain('secret');
  }
});

test('a gated repository says what to do, and the token goes to the hub alone and into no message', async () => {
  const { hub, home, open } = await setUp();
  hub.token = 'hf_right';
  const refusal = (options) =>
    failure(open(options).then((files) => read(files, 'model.safetensors')));
  expect((await refusal()).message).toBe(
    `lab/voice is gated: accept its licence at ${hub.url}/lab/voice and set HF_TOKEN to a token of yours.`,
  );
  for (const [token, message] of [
    ['hf_wrong', /accept its licence .* the account that your token/],
    ['hf_wr\nong', /odd characters/],
  ]) {
    const error = await refusal({ env: { HF_TOKEN: token } });
    expect(error.message).toMatch(message);
    expect(inspect(error, { depth: 9 })).not.toContain('hf_wr');
  }
  expect((await refusal({ id: 'lab/typo' })).message).toMatch(/not a folder, nor a repository/);

  // As `hf auth login` saves it.
  writeFileSync(join(home, 'token'), 'hf_right\n');
  expect((await refusal({ id: 'lab/voice@v9' })).message).toMatch(/no revision "v9"/);
  hub.requests.length = 0;
  const files = await open();
  expect((await read(files, 'model.safetensors')).equals(WEIGHTS)).toBe(true);
  expect(inspect(files, { depth: 9 })).not.toContain('hf_right');
  expect(hub.requests.map(({ host, authorization }) => [host, authorization])).toEqual([
    ['hub', 'Bearer hf_right'],
    ['hub', 'Bearer hf_right'],
    ['storage', undefined],
  ]);
});

test("mutants of a hub's answer end in the file or in one line, and write nothing outside the cache", async () => {
  const { hub, home, open } = await setUp();
  const random = seeded(1);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const good = {
    'x-repo-commit': COMMIT,
    'x-linked-etag': etagOf('model.safetensors', WEIGHTS),
    'x-linked-size': '300000',
  };
  const odd = [
    '',
    '../../../x',
    '-1',
    '0',
    '12',
    '1e99',
    '9007199254740991',
    'abc',
    'f'.repeat(64),
    'f'.repeat(300),
    'http://[',
  ];
  let whole = 0;
  for (let mutant = 0; mutant < 80; mutant++) {
    const headers = { ...good, [pick([...Object.keys(good), 'location'])]: pick(odd) };
    if (random() < 0.2) delete headers['x-linked-size'];
    const status = pick([200, 200, 302, 302, 302, 400, 404, 503]);
    hub.intercept = ({ method }, response) =>
      method === 'HEAD' && !!response.writeHead(status, headers).end();
    const outcome = await read(await open(), 'model.safetensors').catch((error) => error);
    const label = JSON.stringify([status, headers]);
    if (outcome instanceof Error) {
      expect(outcome.message, label).toMatch(/^.*lab\/voice.*$/);
      expect(outcome.name, label).toBe('Error');
    } else {
      expect(outcome.equals(WEIGHTS), label).toBe(true);
      whole++;
    }
    expect(readdirSync(home).filter((name) => name !== 'hub')).toEqual([]);
    rmSync(join(home, 'hub'), { recursive: true, force: true });
  }
  expect(whole).toBeGreaterThan(0);
});

test('a folder goes before a hub id, and files at hand are found by name', async () => {
  const { home, hub } = await setUp();
  mkdirSync(join(home, 'model/voices'), { recursive: true });
  writeFileSync(join(home, 'model/config.json'), CONFIG);
  const options = { env: { HF_HOME: home, HF_ENDPOINT: hub.url } };
  const files = await openModel(join(home, 'model'), options);
  expect([await read(files, 'config.json'), await files.has('voices')]).toEqual([CONFIG, false]);
  await expect(openModel(join(home, 'model/config.json'), options)).rejects.toThrow(
    /is a file; name the folder/,
  );
  await expect(openModel('./nowhere', options)).rejects.toThrow(/not a folder, nor a hub id/);
  expect(hub.requests).toEqual([]);

  const inFolder = Object.assign(new File([WEIGHTS], 'b.pt'), {
    webkitRelativePath: 'model/voices/b.pt',
  });
  const picked = filesOf([new File([CONFIG], 'config.json'), inFolder]);
  expect([await read(picked, 'config.json'), await picked.has('voices/b.pt')]).toEqual([
    CONFIG,
    true,
  ]);
});

test('any range of a fetched file is right, whether or not its server knows ranges', async () => {
  const large = bytesOf(3, 33 * MIB);
  const { hub } = await setUp({ 'large.bin': large });
  const random = seeded(2);
  for (hub.ignoresRanges of [false, true]) {
    const files = fetchModel(`${hub.url}/lab/voice/resolve/main`);
    for (const edge of [16 * MIB, 0, 32 * MIB, large.length, 16 * MIB]) {
      const [start, end] = [
        Math.max(0, edge - Math.floor(99 * random())),
        edge + Math.floor(99 * random()),
      ];
      expect(await read(files, 'large.bin', start, end)).toEqual(large.subarray(start, end));
    }
  }
});

test('a page fetches the pieces that it reads, keeps them, and goes on without a network', async (context) => {
  needs(context, 'browser');
  const large = bytesOf(4, 33 * MIB);
  const { hub, downloads } = await setUp({ 'large.safetensors': large });
  const entry = fileURLToPath(new URL('../src/files/web.ts', import.meta.url));
  await withPage(entry, {}, async (page) => {
    // Each call starts afresh, as a new visit does.
    const visit = (name, start, token) =>
      page.evaluate(
        async ([endpoint, name, start, token]) => {
          let loaded;
          const onProgress = (progress) => (loaded = progress.loaded);
          const files = globalThis.entry.fetchModel('lab/voice', {
            endpoint,
            token,
            onProgress,
            retries: 0,
          });
          try {
            const bytes = await (await files.open(name)).slice(start, start + 8).arrayBuffer();
            return { bytes: [...new Uint8Array(bytes)], loaded };
          } catch (error) {
            return error.message;
          }
        },
        [hub.url, name, start, token],
      );
    const at = (file, start, loaded) => ({ bytes: [...file.subarray(start, start + 8)], loaded });
    hub.token = 'hf_right';
    expect(await visit('config.json', 0)).toMatch(
      /^lab\/voice is gated: accept its licence .*`token`/,
    );
    expect(await visit('large.safetensors', 32 * MIB, hub.token)).toEqual(at(large, 32 * MIB, MIB));
    expect(
      hub.requests.filter(({ host, authorization }) => host === 'storage' && authorization),
    ).toEqual([]);
    hub.token = undefined;

    expect(await visit('large.safetensors', 32 * MIB - 4)).toEqual(
      at(large, 32 * MIB - 4, 17 * MIB),
    );
    expect(downloads().filter((range) => range !== 'bytes=0-')).toEqual([
      `bytes=${32 * MIB}-${33 * MIB - 1}`,
      `bytes=${16 * MIB}-${32 * MIB - 1}`,
    ]);
    expect(await visit('config.json', 0)).toEqual(at(CONFIG, 0, CONFIG.length));
    const newer = (hub.repositories['lab/voice']['config.json'] = Buffer.from('{"width":2}'));
    expect(await visit('config.json', 0)).toEqual(at(newer, 0, newer.length));

    hub.close();
    expect(await visit('large.safetensors', 20 * MIB)).toEqual(at(large, 20 * MIB, 16 * MIB));
    expect(await visit('large.safetensors', 0)).toMatch(/the connection failed; try again/);
  });
});
