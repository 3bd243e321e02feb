import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { encodeWav } from '@dyad/audio';
import { createDevice, decodeCheckpoint, encodeCheckpoint, Initializer } from '@dyad/core-tensor';
import { openPrepared, readConversation } from '@dyad/dataset/node';
import { encodeExample, prepareExample, PRESETS, tokenise } from '@dyad/dyaplex';
import { Codec } from '@dyad/rvq-vae';
import { createMotion, writeNpz } from '@dyad/smplx';
import { babble, expectClose, noise } from '@dyad/testing';
import { seamlessFiles, seamlessPair, writeFiles, writeSeamless } from '@dyad/testing/seamless';
import { snapshot } from '@dyad/testing/snapshot';
import { expect, test } from 'vitest';
import { prepareCorpus } from '../src/prepare/prepare.js';
import { BIN, workspace } from './run.js';

const SHORT = { seconds: 1, sampleRate: 24_000 };
const pair = (n, both, b) => seamlessPair(n, { ...SHORT, ...both }, b);
const sessions = (items) => items.map(({ name }) => Number(name.slice(5, 9)));

function corpus(takes) {
  const space = workspace();
  if (takes) writeSeamless(space.path('corpus'), takes);
  const prepare = async (out, options) => {
    const all = {
      out: space.path(out),
      model: 'dyaplex',
      preset: 'starter',
      device: 'wasm',
      ...options,
    };
    return {
      ...(await prepareCorpus(space.path('corpus'), all)),
      ...(await openPrepared(all.out)),
    };
  };
  const writeFolder = (name, seed) => {
    const motion = createMotion(30, 30);
    motion.pelvis.set(noise(seed, 90).map((x, i) => 0.01 * x + motion.pelvis[i]));
    const [npz, wav] = [writeNpz(motion), encodeWav([Float32Array.from(babble(seed, 1, 24_000))])];
    writeFiles(space.path(name), { 'a.npz': npz, 'b.npz': npz, 'a.wav': wav, 'b.wav': wav });
  };
  return { ...space, prepare, writeFolder };
}

test('Seamless is filtered as in DyaPlex, masked, upright and on its true clock', async () => {
  const train = { split: 'train' };
  const { prepare } = corpus([
    ...pair(1, train, { lost: (frame) => frame >= 12 && frame < 18 }),
    ...pair(2, train, { video: [1920, 1080] }),
    ...pair(3, train, { lost: (frame) => frame >= 7 }),
    ...pair(4, train, { damage: { npz: (bytes) => bytes.subarray(0, 999) } }),
    ...pair(6, { split: 'dev' }, { fps: 48, lost: (frame) => frame >= 24 }),
    ...pair(7, { split: 'test' }),
    pair(8, train)[0],
  ]);
  // The paper's codec has a face of its own, which Seamless's does not fit.
  const { training, heldOut, dropped, statistics } = await prepare('out', {
    preset: 'paper',
    speechTower: 'prosody',
  });
  expect([sessions(training), sessions(heldOut), sessions(dropped)]).toEqual([
    [1],
    [6],
    [8, 2, 3, 4],
  ]);
  expect(dropped.map(({ reason }) => reason).join('\n')).toMatch(
    /unpaired.*\n.*landscape.*\n.*7 valid frames.*\n.*npz/,
  );
  // From 0.4 to 0.6 s, B is lost. At 48 fps, frame 24 is at 0.5 s.
  expect(training[0].stretches).toEqual([
    [[0, 13]],
    [
      [0, 5],
      [8, 13],
    ],
  ]);
  expect(heldOut[0].stretches[1]).toEqual([[0, 6]]);

  const { count, mean, deviation } = statistics.motion;
  expect(count[0]).toBe(2 * (13 + 10));
  expectClose(mean.slice(0, 6), [1, 0, 0, 0, 1, 0], 0.05);
  // The lost frames' wild poses and 8e13 reach neither the pelvis nor the spine, by smoothing or otherwise.
  expect(Math.max(...deviation.slice(0, 24), ...deviation.slice(330, 333))).toBeLessThan(0.05);
});

test('a flow model gets smoothed bodies, Seamless’s emotion, and only pairs that have it', async () => {
  // The first joint of the spine shakes about z from frame to frame.
  const pose = Array.from({ length: 30 * 63 }, (_, i) =>
    i % 63 === 8 ? 0.01 * (-1) ** Math.floor(i / 63) : undefined,
  );
  const arrays = { 'smplh:body_pose': pose, 'movement:emotion_arousal': Array(30).fill(0.5) };
  const { prepare } = corpus([
    ...pair(1, { split: 'train', arrays }, { lost: (frame) => frame >= 27 }),
    ...pair(2, { split: 'train', face: false }),
    ...pair(3),
  ]);
  const flow = {
    model: 'flow',
    preset: 'paper',
    speechTower: 'prosody',
    conditions: ['speech', 'arousal', 'arms'],
  };
  const [smooth, raw] = [
    await prepare('smooth', flow),
    await prepare('raw', { ...flow, smooth: 0 }),
  ];
  const shake = ({ training: [shard] }) => {
    const [before, at, after] = [14, 15, 16].map((frame) => shard.floats('0.body', frame, 1)[1]);
    return at - (before + after) / 2;
  };
  // The weights -21, 14, 39, 54, 59, ... over 231, with alternating signs.
  expectClose([Math.abs(shake(raw)), shake(smooth) / shake(raw)], [0.02, -41 / 231], 2e-3);
  expect([...smooth.training[0].floats('1.arousal', 24)]).toEqual([0.5, 0.5, 0.5, NaN, NaN, NaN]);
  expect(smooth.dropped).toEqual([
    { name: 'V00_S0002_I00000002', reason: expect.stringContaining('"face"') },
  ]);
  expect(smooth.statistics.arms.thresholds[0]).toHaveLength(7);
});

test('a face that was lost while the body was not is not given to a flow model', async () => {
  const seen = Array.from({ length: 30 }, (_, frame) => Number(frame < 10 || frame >= 20));
  const { prepare } = corpus([
    ...pair(1, { split: 'train' }, { arrays: { 'movement:is_valid': seen } }),
    ...pair(2),
  ]);
  const conditions = ['speech', 'partnerFace'];
  const { training, statistics } = await prepare('out', {
    model: 'flow',
    preset: 'paper',
    speechTower: 'prosody',
    conditions,
  });
  const given = (track) =>
    seen.map((_, frame) => Number(!training[0].floats(track, frame, 1).some(Number.isNaN)));
  expect(['1.face', '0.partnerFace'].map(given)).toEqual([seen, seen]);
  expect(['0.face', '1.body'].flatMap(given)).not.toContain(0);
  expect(statistics.face.count[0]).toBe(30 + 20);
});

test('--held-out takes a corpus’s dev split, processed as that corpus needs', async () => {
  const takes = [...pair(1, { split: 'train' }), ...pair(2), ...pair(3, { split: 'test' })];
  const [published, own] = [corpus(takes), corpus()];
  own.writeFolder('corpus/0', 1);
  const usual = await published.prepare('out');
  const { heldOut } = await own.prepare('out', { heldOut: published.path('corpus') });
  expect(sessions(heldOut)).toEqual([2]);
  expect(readFileSync(heldOut[0].path).equals(readFileSync(usual.heldOut[0].path))).toBe(true);
});

test('pairs in no split are named beside a training split, and trained on beside dev alone', async () => {
  const { prepare, path } = corpus([...pair(1, { split: 'train' }), ...pair(2)]);
  for (const take of pair(3)) writeFiles(path('corpus/loose'), seamlessFiles(take));
  const sides = ({ training, heldOut, dropped }) => [training, heldOut, dropped].map(sessions);
  expect(sides(await prepare('first'))).toEqual([[1], [2], [3]]);
  rmSync(path('corpus/improvised/train'), { recursive: true });
  expect(sides(await prepare('second'))).toEqual([[3], [2], []]);
});

test('sessions are held out whole, and the test split is trained on only when asked', async () => {
  const again = (takes) => takes.map((take) => ({ ...take, id: take.id.replace('_I0', '_I1') }));
  const takes = [1, 2].flatMap((n) => pair(n, { split: 'test', seconds: 0.5 }));
  const { prepare } = corpus([...takes, ...again(takes)]);
  await expect(prepare('out')).rejects.toThrow('--split test');
  const { training, heldOut } = await prepare('out', { split: ['test'] });
  expect([sessions(training), sessions(heldOut)].sort()).toEqual([
    [1, 1],
    [2, 2],
  ]);
});

test('folders give the first format’s shards, which still open, and tokens are the codec’s', async () => {
  const { prepare, writeFolder, path } = corpus();
  ['corpus/0', 'corpus/1', 'other/0'].forEach(writeFolder);
  const device = await createDevice({ kind: 'wasm' });
  const codec = new Codec(new Initializer(device, 1), PRESETS.starter.codec);
  const file = encodeCheckpoint({
    kind: 'codec',
    config: codec.config,
    data: '',
    tensors: await codec.saveState(),
  });
  writeFileSync(path('codec'), file);
  const options = { heldOut: path('other'), codec: path('codec') };
  // A first attempt that wrote no shard does not bind the folder to its settings.
  await expect(prepare('out', { model: 'flow', conditions: ['valence'] })).rejects.toThrow(
    '"valence"',
  );
  const prepared = await prepare('out', options);
  const tokens = await prepared.tokens(file);
  for (const [side, folder] of [
    ['training', 'corpus/0'],
    ['heldOut', 'other/0'],
  ]) {
    const example = await prepareExample(await readConversation(path(folder)), PRESETS.starter);
    expect(
      readFileSync(prepared[side][0].path).equals(encodeExample(example, PRESETS.starter, '0')),
    ).toBe(true);
    const { codes } = decodeCheckpoint(readFileSync(tokens[side][0].path), 'tokens').tensors;
    expect(codes).toEqual({ shape: [13, 2, 8], data: (await tokenise(example, codec)).codes });
  }
  device.dispose();

  utimesSync(path('corpus/1/b.wav'), 1, 1);
  expect(await prepare('out', options)).toMatchObject({
    read: 1,
    tokenised: 0,
    fingerprint: prepared.fingerprint,
  });
  cpSync(path('other/0/b.wav'), path('corpus/1/b.wav'));
  await expect(prepare('out', options)).rejects.toThrow(/^1 has changed/);
  await expect(prepare('out', { ...options, smooth: 0.2 })).rejects.toThrow('another "smooth"');

  for (const name of ['manifest.json', 'records', 'tokens'])
    rmSync(path('out', name), { recursive: true });
  const { model, training, heldOut } = await openPrepared(path('out'));
  expect([model, training, heldOut]).toEqual(['dyaplex', prepared.training, prepared.heldOut]);
  await expect(prepare('out', options)).rejects.toThrow('--force');
  expect((await prepare('out', { force: true })).heldOut).toHaveLength(1);
  expect(existsSync(prepared.heldOut[0].path)).toBe(false);
});

test('the command, killed, ends byte for byte as an unbroken run, on other ranks too', async () => {
  const { prepare, path, dyad } = corpus([1, 2, 3].flatMap((n) => pair(n)));
  await prepare('unbroken');
  const killer = `
    import fs from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    const { writeFile } = fs.promises;
    let shards = 0;
    fs.promises.writeFile = async (path, bytes) => {
      if (bytes.length < 5e4 || ++shards < 2) return writeFile(path, bytes);
      await writeFile(path, bytes.subarray(0, 999));
      process.kill(process.pid, 'SIGKILL');
    };
    syncBuiltinESMExports();`;
  const run = (flags, env) =>
    spawnSync(process.execPath, [...flags, BIN, 'data', 'prepare', 'corpus', '-o', 'out'], {
      cwd: path(),
      env: { ...process.env, ...env },
      encoding: 'utf8',
    });
  expect(run(['--import', `data:text/javascript,${encodeURIComponent(killer)}`]).signal).toBe(
    'SIGKILL',
  );
  await expect(openPrepared(path('out'))).rejects.toThrow('not prepared to the end');
  expect(run([], { RANK: '1', WORLD_SIZE: '2' })).toMatchObject({ status: 0, stdout: '' });
  expect(JSON.parse(dyad('data', 'prepare', 'corpus', '-o', 'out', '--json'))).toMatchObject({
    training: 2,
    heldOut: 1,
    read: 1,
  });
  expect(snapshot(path('out'))).toEqual(snapshot(path('unbroken')));
});
