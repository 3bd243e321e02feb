import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeJitter } from '@dyad/dataset';
import { openCorpus } from '@dyad/dataset/node';
import { fgd } from '@dyad/metrics';
import { jointPositions, resampleMotion } from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import { seamlessPair, writeFiles, writeSeamless } from '@dyad/testing/seamless';
import { snapshot } from '@dyad/testing/snapshot';
import { expect, test } from 'vitest';
import { shareJob } from '../src/parts.js';
import { findJobs } from '../src/scoring/jobs.js';
import { BIN, workspace } from './run.js';

const numbersIn = (value) =>
  typeof value === 'number'
    ? [value]
    : Object.values(typeof value === 'object' ? (value ?? {}) : {}).flatMap(numbersIn);

test('Seamless goes to Table 2, and ranks give the files and the scores of one process', async () => {
  const { dyad, motion, path } = workspace();
  const pair = (n, b) => seamlessPair(n, { seconds: 1.2, sampleRate: 24_000, split: 'test' }, b);
  writeSeamless(path('real'), [
    ...pair(1, { lost: (frame) => frame > 30 }),
    ...pair(2, { video: [1920, 1080] }),
    ...pair(3),
    ...pair(4),
    ...seamlessPair(7, { seconds: 0.5, split: 'train' }),
    ...seamlessPair(5, { seconds: 0.5, split: 'train' }, { damage: { wav: () => undefined } }),
    ...pair(6, { damage: { wav: () => undefined } }),
  ]);
  const asRank = (rank, ...args) => {
    const env = { ...process.env, RANK: String(rank), WORLD_SIZE: '2' };
    const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...args], {
      cwd: path(),
      env,
      encoding: 'utf8',
    });
    expect(status, stderr).toBe(0);
    return stdout;
  };

  const animate = ['animate', 'real', '--partner', 'shuffled', '--device', 'wasm', '-o'];
  expect(JSON.parse(dyad(...animate, 'mixed', '--json'))).toMatchObject({
    conversations: 3,
    splits: ['test'],
    dropped: [
      { name: 'V00_S0006_I00000006_P0012', reason: expect.stringContaining('missing') },
      { name: 'V00_S0002_I00000002', reason: expect.stringContaining('landscape') },
    ],
  });
  // What rank 0 made with another seed is no part of the run that follows.
  expect(asRank(0, ...animate, 'ranked', '--seed', '1')).toBe('');
  expect(asRank(1, ...animate, 'ranked')).toBe('');
  expect(readdirSync(path('ranked')).filter((name) => !name.startsWith('.'))).toEqual([]);
  expect(asRank(0, ...animate, 'ranked')).toMatch(/3 conversations from test[^]*Left out 2/);
  const names = readdirSync(path('mixed'));
  for (const name of names)
    expect(snapshot(path('ranked', name))).toEqual(snapshot(path('mixed', name)));
  const partners = names.map((name) => readFileSync(path('mixed', name, 'a.npz'), 'hex'));
  expect(new Set(partners).size).toBe(3);

  // Another system may have animated a pair that the filters drop.
  for (const folder of ['ranked', 'mixed'])
    cpSync(path(folder, names[0]), path(folder, 'V00_S0002_I00000002'), { recursive: true });
  const score = ['eval', 'ranked', 'real', '--shuffled', 'mixed', '--resamples', '4', '--json'];
  expect(asRank(0, ...score)).toBe('');
  // One of rank 0's clips is generated anew, so its part is stale.
  cpSync(path('ranked', names[2], 'a.npz'), path('ranked', names[0], 'b.npz'));
  expect(asRank(1, ...score)).toBe('');
  const [sharded, whole] = [asRank(0, ...score), dyad(...score, '--threads', '2')].map((text) =>
    JSON.parse(text),
  );
  expect(sharded.warnings).toEqual(whole.warnings);
  expect(whole.warnings.filter((text) => text.startsWith('Not scored'))).toEqual([
    expect.stringMatching(/S0002.*landscape/),
  ]);
  const [ours, theirs] = [sharded, whole].map(({ rows }) => numbersIn(rows));
  expect(theirs.length).toBeGreaterThan(50);
  expectClose(ours, theirs, 1e-6);
  expect(Math.abs(whole.rows[2].scores.deltaUser.value)).toBeGreaterThan(0);

  const { pairs } = await openCorpus(path('real'));
  const joints = (one) => jointPositions(resampleMotion(one, 25), 22);
  const [made, real] = [[], []];
  for (const name of names) {
    const { b } = await pairs.find((one) => one.name === name).read();
    real.push(joints(removeJitter(b.motion)));
    made.push(joints({ ...motion(`ranked/${name}/b.npz`), valid: b.motion.valid }));
  }
  expectClose([sharded.rows[2].scores.fgd.value / fgd(made, real)], [1], 1e-4);
});

test('parts of another world size or of a killed rank are not merged, and one rank merges', async () => {
  const { path } = workspace();
  const run = (rank, worldSize, work = async () => {}) =>
    shareJob(
      { rank, worldSize },
      {
        folder: path(),
        inputs: 'same',
        work: (part) => (writeFileSync(join(part, 'x'), `${rank}/${worldSize}`), work()),
        merge: async (parts) => parts.map((part) => readFileSync(join(part, 'x'), 'utf8')),
      },
    );
  expect(await run(0, 2)).toBeUndefined();
  await expect(run(2, 3, () => Promise.reject(new Error('killed')))).rejects.toThrow('killed');
  expect(await run(1, 3)).toBeUndefined();
  const results = await Promise.all([run(0, 3), run(1, 3, expect.unreachable), run(2, 3)]);
  expect(results.filter(Boolean)).toEqual([['0/3', '1/3', '2/3']]);
});

test('a generated clip that the filtered reference lacks is listed', async () => {
  const { path } = workspace();
  writeSeamless(path('real'), seamlessPair(1, { seconds: 0.5, split: 'test' }));
  const [there, gone] = ['V00_S0001_I00000001', 'V00_S0002_I00000002'];
  writeFiles(path('made'), { [`${there}/b.npz`]: '', [`${gone}/b.npz`]: '' });
  const found = await findJobs(path('real'), [path('made')], { split: ['test'], seed: 0 });
  expect([found.jobs, found.unmatched]).toMatchObject([[{ name: there }], [{ name: gone }]]);
});
