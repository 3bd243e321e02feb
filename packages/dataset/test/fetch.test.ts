import { deepStrictEqual } from 'node:assert';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fetchSeamless, openCorpus, planSeamlessFetch } from '@dyad/dataset/node';
import { etagOf, seamlessPair, serveSeamless, writeSeamless } from '@dyad/testing/seamless';
import { expect, onTestFinished, test, vi } from 'vitest';
import { check, lines, names, scratch, seamless } from './scratch.js';

const pair = (n, both = {}, b = {}) =>
  seamlessPair(n, { seconds: 1, sampleRate: 8000, face: false, ...both }, b);
const B = 'V00_S0001_I00000001_P0002';
const AUDIO = `improvised/dev/audio/${B}.wav`;

async function mirror(takes) {
  const server = await serveSeamless(takes);
  onTestFinished(() => server.close());
  const folder = scratch();
  const plan = (options = {}) =>
    planSeamlessFetch(folder, { hours: Infinity, backOff: 0, ...options, from: server.url });
  const fetch = async (options = {}) => fetchSeamless(await plan(options));
  const saved = () => readFileSync(join(folder, `improvised/dev/0000/0001/${B}.wav`));
  return { server, folder, plan, fetch, saved };
}

/** Sends the start of the sound and hangs up, once that is on the disk. */
function hangUp(server, folder, response, bytes) {
  const file = server.files.get(AUDIO);
  response.writeHead(200, { 'content-length': file.length, etag: etagOf(file) });
  response.write(file.subarray(0, bytes));
  const part = join(folder, `.fetch/V00_S0001_I00000001/${B}.audio.part`);
  void vi
    .waitFor(() => expect(readFileSync(part)).toHaveLength(bytes), { timeout: 20_000, interval: 5 })
    .finally(() => response.destroy());
  return true;
}

test('what is fetched reads as the shards do, with no video, at about the size foretold', async () => {
  const takes = seamlessPair(1, { relationship: 'familiar', lost: (frame) => frame === 5 });
  const { server, folder, plan } = await mirror(takes);
  const planned = await plan();
  let bytes = 0;
  await fetchSeamless(planned, (done) => (bytes = done));
  expect(planned.bytes / bytes).toBeCloseTo(1, 1);
  expect(server.requests.filter(({ path }) => /video|keypoints/.test(path))).toEqual([]);

  const [fetched] = (await openCorpus(folder, { relationship: 'familiar', split: 'dev' })).pairs;
  const [sharded] = (await openCorpus(seamless(takes))).pairs;
  deepStrictEqual(await fetched.read(), await sharded.read());
  expect(await fetched.b.transcript()).toEqual(await sharded.b.transcript());
  expect(readdirSync(join(folder, '.fetch'))).toEqual(['filelist.csv']);
});

test('more hours add whole pairs to fewer, and a rerun asks the server for nothing', async () => {
  const takes = [1, 2, 3, 4].flatMap((n) => pair(n));
  const { server, folder, fetch } = await mirror([
    ...takes,
    pair(5)[0],
    ...pair(6, { split: 'test' }),
  ]);
  const filters = { split: 'dev' };
  expect(await fetch({ hours: 1.5 / 3600, filters })).toMatchObject({ fetched: 2 });
  expect(await fetch({ hours: 3 / 3600, filters })).toMatchObject({ fetched: 1 });
  expect(await fetch({ filters })).toMatchObject({ fetched: 1 });
  expect(await check(folder)).toMatchObject({ pairs: 4, unpaired: 0, problems: [] });
  server.requests.length = 0;
  expect(await fetch({ filters })).toMatchObject({ fetched: 0 });
  expect(server.requests).toEqual([]);
});

test('403 is "not annotated", which neither an empty list nor a failure is', async () => {
  const notes = ['nods', 'smiles'].map((annotation) => ({ annotation, start_ts: 0, end_ts: 1 }));
  const { server, folder, fetch } = await mirror([
    ...pair(1, {}, { annotations: { '3P-V': notes, '1P-R': [] } }),
    ...pair(2),
  ]);
  server.intercept = (path, response) => path.includes('3P-V') && !!response.writeHead(500).end();
  expect((await fetch({ annotated: true, retries: 0 })).failures).toMatchObject([
    { reason: expect.stringMatching(/3P-V.*: The server answered 500/) },
  ]);
  expect(existsSync(join(folder, 'improvised'))).toBe(false);

  server.intercept = undefined;
  expect(await fetch({ annotated: true })).toEqual({
    fetched: 1,
    annotated: 1,
    notAnnotated: 1,
    failures: [],
  });
  const [{ a, b }] = (await openCorpus(folder)).pairs;
  expect(await a.annotations()).toEqual({});
  expect(await b.annotations()).toEqual({
    '1P-R': [],
    '3P-V': ['nods', 'smiles'].map((text) => ({ text, start: 0, end: 1 })),
  });
});

test.for(['the same', 'another', 'a rangeless'])(
  'a broken download goes on against %s server',
  async (kind) => {
    const { server, folder, fetch, saved } = await mirror(pair(1));
    server.intercept = (path, response, { headers }) =>
      path === AUDIO && !headers.range && hangUp(server, folder, response, 10_000);
    expect((await fetch({ retries: 0 })).failures).toHaveLength(1);

    server.requests.length = 0;
    server.intercept = (_path, _response, { headers }) => {
      if (kind === 'a rangeless') delete headers.range;
    };
    if (kind === 'another') server.files.get(AUDIO).fill(0, 5000, 6000);
    let bytes = 0;
    const plan = await planSeamlessFetch(folder, { hours: 1, from: server.url });
    await fetchSeamless(plan, (done) => (bytes = done));
    expect(saved().equals(server.files.get(AUDIO))).toBe(true);
    expect(bytes).toBe(saved().length - (kind === 'the same' ? 10_000 : 0));
  },
);

test('retries wait longer each time, and as long as the server asks', async () => {
  const { server, plan, saved } = await mirror(pair(1));
  const planned = await plan({ backOff: 0.02 });
  const times = [];
  server.intercept = (path, response) => {
    if (path !== AUDIO || times.push(performance.now()) > 4) return false;
    if (times.length === 1) response.destroy();
    else
      response
        .writeHead(times.length < 4 ? 503 : 429, { 'retry-after': times.length < 4 ? 0 : 0.4 })
        .end();
    return true;
  };
  expect(await fetchSeamless(planned)).toMatchObject({ fetched: 1 });
  expect(saved().equals(server.files.get(AUDIO))).toBe(true);
  [20, 40, 80, 400].forEach((least, i) =>
    expect(times[i + 1] - times[i]).toBeGreaterThan(least - 2),
  );
});

test('empty and absent recordings are passed over, and a bad answer spoils one pair only', async () => {
  const { server, folder, plan, fetch } = await mirror([
    ...pair(1),
    ...pair(2, {}, { audioSeconds: 0 }),
    ...pair(3, {}, { frames: 0 }),
    ...pair(4),
    ...pair(5),
  ]);
  server.files.delete(`improvised/dev/audio/${pair(4)[1].id}.wav`);
  expect(lines({ problems: (await plan()).skipped }).sort()).toEqual([
    expect.stringMatching(/P0004: The audio file is empty/),
    expect.stringMatching(/P0006: The motion has no frames/),
    expect.stringMatching(/P0008: The server does not have its audio/),
  ]);
  server.intercept = (path, response) =>
    path.endsWith(`smplh/translation/${B}.npy`) &&
    !!response.end('<html>Sign in to the network</html>');
  expect((await fetch()).failures).toMatchObject([
    { reason: expect.stringContaining('smplh:translation cannot be read') },
  ]);
  expect(names(await openCorpus(folder))).toEqual(['V00_S0005_I00000005']);
  server.intercept = undefined;
  expect(await fetch()).toMatchObject({ fetched: 1, failures: [] });
});

test('what is here, loose or in a shard, is kept unless forced', async () => {
  const { folder, fetch } = await mirror([...pair(1), ...pair(2, { archive: 2 })]);
  writeSeamless(folder, pair(2, { archive: 2 }), { tables: false });
  expect(await fetch()).toMatchObject({ fetched: 1 });
  const notes = join(folder, `improvised/dev/0000/0001/${B}.json`);
  writeFileSync(notes, 'mine');
  await fetch();
  expect(readFileSync(notes, 'utf8')).toBe('mine');

  expect(await fetch({ force: true, allFeatures: true })).toMatchObject({ fetched: 2 });
  const [{ b }] = (await openCorpus(folder)).pairs;
  expect(await b.voiceActivity()).toHaveLength(1);
  const [keypoints] = Object.values(await b.features(['boxes_and_keypoints:keypoints']));
  expect(keypoints.shape).toEqual([30, 133, 3]);
});

test('a server that is down, a bad list and a bad filter each get one line', async () => {
  const { server, plan } = await mirror(pair(1));
  const list = server.files.get('filelist.csv');
  server.files.delete('filelist.csv');
  await expect(plan()).rejects.toThrow(/There is no filelist.csv/);
  server.files.set('filelist.csv', Buffer.from(`${list}`.replace('improvised', '..')));
  await expect(plan()).rejects.toThrow(/filelist.csv: The row of "V00\w+" is not/);
  server.files.set('filelist.csv', list);
  await expect(plan({ filters: { split: 'train' } })).rejects.toThrow(/choose from dev/);
  server.intercept = (_, response) => !!response.writeHead(503).end();
  server.requests.length = 0;
  await expect(plan({ retries: 2 })).rejects.toThrow(/answered 503; run the same command again/);
  expect(server.requests).toHaveLength(3);
});
