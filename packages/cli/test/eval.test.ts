import { spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { encodeWav } from '@dyad/audio';
import { beatAlign, bodyFeatures, fgd, pairedFd } from '@dyad/metrics';
import {
  axisAngleToQuat,
  createMotion,
  jointPositions,
  placeLike,
  POSE_SIZE,
  sliceMotion,
  toOwnFrame,
  writeBvh,
  writeNpz,
} from '@dyad/smplx';
import { writeGlb, writeVrma } from '@dyad/smplx/gltf';
import { babble, expectClose, noise } from '@dyad/testing';
import { unzipSync, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { FIGURE } from '../../smplx/test/body-files.js';
import { residentWorkspace } from './resident-run.js';
import { BIN, sampleVoices } from './run.js';

const NAMES = ['one', 'three', 'two'];
const QUICK = ['--resamples', '0'];

/** Every body joint swings by its own sines: the same movement at any frame rate. */
function swinging(seed, seconds = 4, fps = 30) {
  const motion = createMotion(Math.round(seconds * fps), fps);
  const dials = noise(seed, 66 * 2);
  for (let frame = 0; frame < motion.frames; frame++) {
    const angles = Array.from(
      { length: 66 },
      (_, i) => 0.1 * Math.sin((8 * dials[i] * frame) / fps + 6 * dials[66 + i]),
    );
    for (let joint = 0; joint < 22; joint++)
      axisAngleToQuat(motion.rotations, frame * POSE_SIZE + 4 * joint, angles, 3 * joint);
  }
  return motion;
}

const positions = (seed) => jointPositions(swinging(seed, 4, 25));
const voice = (seed, seconds = 4, rate = 24_000) =>
  encodeWav([Float32Array.from(babble(seed, seconds, rate))], rate);

/** Corpora `real`, `made` and `mixed`, whose agents have seeds from 10, 20 and 30, and partners from 0. */
function corpora() {
  const space = residentWorkspace();
  const write = (name, bytes) => {
    mkdirSync(dirname(space.path(name)), { recursive: true });
    writeFileSync(space.path(name), bytes);
  };
  NAMES.forEach((name, i) => {
    write(`real/${name}/a.npz`, writeNpz(swinging(i)));
    write(`real/${name}/a.wav`, voice(5 + i));
    write(`real/${name}/b.wav`, voice(i));
    ['real', 'made', 'mixed'].forEach((corpus, k) =>
      write(`${corpus}/${name}/b.npz`, writeNpz(swinging(10 * (k + 1) + i))),
    );
  });
  return {
    ...space,
    write,
    score: async (...args) => JSON.parse(await space.dyad('eval', ...args, '--json', ...QUICK)),
  };
}

const valuesOf = ({ scores }) => Object.values(scores).map(({ value }) => value);

test('the scores of files at 30 fps are those of the same movement at 25', async () => {
  const { rows, parameters } = await corpora().score('made', 'real', '--shuffled', 'mixed');
  expect(rows.map(({ name }) => name)).toEqual(['GT', 'GT (Random)', 'made']);
  expect(parameters).toMatchObject({
    fps: 25,
    seed: 0,
    inputs: { generated: ['made'], reference: 'real' },
  });

  const [partners, real, made, mixed] = [0, 10, 20, 30].map((start) =>
    [0, 1, 2].map((i) => positions(start + i)),
  );
  const paired = (side) =>
    pairedFd(
      [0, 1, 2].map((i) => ({
        partner: bodyFeatures(partners[i]),
        reference: bodyFeatures(real[i]),
        generated: bodyFeatures(side[i]),
      })),
    );
  const beats = made.map(
    (clip, i) => beatAlign(clip, 25, { samples: babble(i, 4, 24_000), sampleRate: 24_000 }).value,
  );
  const { scores } = rows[2];
  expectClose(
    [scores.fgd.value / fgd(made, real), scores.pairedFd.value / paired(made)],
    [1, 1],
    0.005,
  );
  expect(scores.deltaUser.value).toBeCloseTo(100 * (paired(mixed) / paired(made) - 1), 0);
  expectClose([scores.beatAlign.value], [(beats[0] + beats[1] + beats[2]) / 3], 0.01);
  expect(rows[1].scores.fgd.value).toBeLessThan(1e-9);
  expect(rows[1].scores.pairedFd.value).toBeGreaterThan(1e-3);
});

test('several corpora give several rows, the same on any number of threads, in every format', async () => {
  const { dyad, path } = corpora();
  const run = (...args) => dyad('eval', 'made', 'mixed', 'real', '--resamples', '4', ...args);
  const table = await run('--report', 'pages/report.html');
  expect(table).toMatch(
    /FGD +Diversity +BeatAlign[^]*\nGT [^]*\nGT \(Random\)[^]*\nmade [^]*\nmixed [^]*mixed less made[^]*Skeleton: /,
  );
  expect(await run('--threads', '3')).toBe(table);
  const cell = /\nmixed +(\d+\.\d+)/.exec(table)[1];
  expect(await run('--format', 'markdown')).toMatch(new RegExp(`\\| mixed +\\| +${cell} ±`));
  expect(await run('--format', 'latex')).toContain(`mixed & ${cell} $\\pm$`);
  expect(readFileSync(path('pages/report.html'), 'utf8')).toMatch(
    new RegExp(`<td>${cell} ±[^]*<svg`),
  );
});

test('a folder that is named as a row of real motion is told apart by its path', async () => {
  const { score, path } = corpora();
  cpSync(path('made'), path('GT'), { recursive: true });
  const { rows } = await score('GT', 'mixed', 'real');
  expect(rows.map(({ name }) => name)).toEqual(['GT', 'GT (Random)', './GT', 'mixed']);
});

test('other letter case, frame rates, sample rates and stray files change nothing', async () => {
  const { score, write, path } = corpora();
  const clean = (await score('made', 'real')).rows[2];
  rmSync(path('made/one'), { recursive: true });
  write('made/ONE/B.GLB', await writeGlb(swinging(20, 4, 60)));
  write('real/two/b.wav', voice(2, 4, 48_000));
  for (const stray of ['made/.DS_Store', 'made/mean.npz', 'made/logs/run.txt', 'made/two/._b.npz'])
    write(stray, 'x');
  const { rows, warnings } = await score('made', 'real');
  expect(warnings.join()).not.toContain('Not scored');
  for (const name of ['fgd', 'pairedFd', 'velocityFgd', 'beatAlign']) {
    expectClose([rows[2].scores[name].value / clean.scores[name].value], [1], 0.02, name);
  }
});

test('flat folders of other people’s .npz files are matched by name, and the rest are listed', async () => {
  const { score, write, path } = corpora();
  const expected = (await score('made', 'real')).rows[2].scores;
  const unmarked = (file) =>
    zipSync(
      unzipSync(readFileSync(path(file)), { filter: ({ name }) => !name.startsWith('dyad') }),
    );
  NAMES.forEach((name, i) => {
    write(`flat/${name}.npz`, unmarked(`made/${name}/b.npz`));
    write(`truth/${name}.NPZ`, unmarked(`real/${name}/b.npz`));
    write(`truth/${name}.wav`, voice(i));
  });
  write('flat/extra.npz', 'x');
  write('truth/b.npz', 'x');
  const { rows, warnings } = await score('flat', 'truth');
  for (const name of ['fgd', 'diversity', 'beatAlign'])
    expectClose([rows[2].scores[name].value / expected[name].value], [1], 1e-9, name);
  expect(rows[2].scores.pairedFd).toEqual({ value: null, reason: "there is no partner's motion" });
  expect(warnings).toEqual(
    expect.arrayContaining([
      'Not scored, as missing from flat: b.',
      'Not scored, as missing from truth: extra.',
    ]),
  );
});

test('a note is printed once, on whichever threads it arises', () => {
  const { write, path } = corpora();
  for (const name of NAMES) {
    // Z up, with none of the keys that say so.
    const members = unzipSync(writeNpz(swinging(20), { layout: 'amass-smplh' }));
    const turned = zipSync({
      'poses.npy': members['poses.npy'],
      'trans.npy': members['trans.npy'],
      'mocap_frame_rate.npy': members['mocap_framerate.npy'],
    });
    // The first clip is the main thread's.
    write(`theirs/${name}.npz`, name === NAMES[0] ? writeNpz(swinging(20)) : turned);
  }
  const args = [BIN, 'eval', 'theirs', 'real', '--threads', '3', ...QUICK];
  const { stderr } = spawnSync(process.execPath, args, { cwd: path(), encoding: 'utf8' });
  expect(stderr).toMatch(/^note: .*z up.*\n$/);
});

test('poses of the body alone, of SMPL-H, or in a batch of one score alike, and an empty clip is named', async () => {
  const { score, write, path } = corpora();
  const npy = (shape, values) => {
    const header =
      `{'descr': '<f4', 'fortran_order': False, 'shape': (${shape}), }`.padEnd(117) + '\n';
    return Buffer.concat([
      Buffer.from(`\x93NUMPY\x01\0v\0${header}`, 'latin1'),
      Buffer.from(values.buffer),
    ]);
  };
  const resave = (name, shape, width, frames = 120) => {
    const members = unzipSync(readFileSync(path(`made/${name}/b.npz`)));
    const floats = (key, count) =>
      new Float32Array(new Uint8Array(members[key].subarray(-4 * count)).buffer);
    const poses = floats('poses.npy', 120 * 165).filter(
      (_, i) => i % 165 < width && i < frames * 165,
    );
    const trans = npy(
      [...shape.slice(0, shape.indexOf(frames) + 1), 3],
      floats('trans.npy', 360).slice(0, 3 * frames),
    );
    write(
      `theirs/${name}.npz`,
      zipSync({ ...members, 'poses.npy': npy(shape, poses), 'trans.npy': trans }),
    );
  };
  resave('one', [120, 22, 3], 66);
  resave('two', [120, 156], 156);
  resave('three', [1, 120, 165], 165);
  write('theirs/videos/a.wav', 'x');
  expect((await score('theirs', 'real')).rows[2].scores).toEqual(
    (await score('made', 'real')).rows[2].scores,
  );
  resave('two', [0, 165], 165, 0);
  expect((await score('theirs', 'real')).warnings).toContain('In 1 clip (two), no frame is valid.');
});

test('every format and layout scores alike, and of two with one name the .npz is read', async () => {
  const { score, write } = corpora();
  write('flat/one.bvh', writeBvh(swinging(20)));
  write('flat/three.vrma', await writeVrma(swinging(21)));
  write('flat/two.npz', writeNpz(swinging(22), { layout: 'amass-smplh' }));
  write('flat/two.bvh', 'passed over');
  const scoresOf = async (folder) => (await score(folder, 'real')).rows[2].scores;
  const [flat, made] = [await scoresOf('flat'), await scoresOf('made')];
  for (const name of ['fgd', 'pairedFd', 'velocityFgd', 'footSkating'])
    expectClose([flat[name].value / made[name].value], [1], 1e-3, name);
});

test('--body-model places the joints, on every thread', async () => {
  const { score, write } = corpora();
  write('figure.npz', FIGURE);
  const own = await score('made', 'real');
  const theirs = await score('made', 'real', '--body-model', 'figure.npz', '--threads', '2');
  // The figure is our skeleton at nine tenths of its size, and FGD is an area.
  expectClose([theirs.rows[2].scores.fgd.value / own.rows[2].scores.fgd.value], [0.81], 1e-3);
  expect(theirs.parameters.skeleton).toContain('figure.npz');
});

test('invalid frames are masked, and only the time that clips share is scored', async () => {
  const { score, write } = corpora();
  const expected = await score('made', 'real', '--seconds', '2');
  expect(expected.rows[0].counts.frames).toBe(150);
  NAMES.forEach((name, i) => write(`short/${name}/b.npz`, writeNpz(swinging(20 + i, 2))));
  const short = await score('short', 'real');
  expectClose(valuesOf(short.rows[2]), valuesOf(expected.rows[2]), 1e-12);
  expect(short.warnings.join()).toContain('the motions differ in length');

  NAMES.forEach((name, i) => {
    const lost = { ...swinging(20 + i), valid: new Uint8Array(120).fill(1, 0, 60) };
    lost.pelvis.fill(8e13, 60 * 3);
    lost.rotations.fill(0.5, 60 * POSE_SIZE);
    write(`lost/${name}/b.npz`, writeNpz(lost));
  });
  const { scores } = (await score('lost', 'real')).rows[2];
  for (const name of ['fgd', 'pairedFd', 'jerk', 'footSkating'])
    expectClose([scores[name].value], [expected.rows[2].scores[name].value], 1e-12);
});

test('a silent recording and one that is only a header leave BeatAlign undefined, with a warning', async () => {
  const { score, write } = corpora();
  write('real/one/b.wav', encodeWav([new Float32Array(96_000)]));
  write('real/two/b.wav', encodeWav([new Float32Array()]));
  const { rows, warnings } = await score('made', 'real');
  expect(rows[2].counts).toMatchObject({ clips: 3, beatClips: 1 });
  expect(warnings.join()).toMatch(/\(one\).*no onsets.*\(two\).*empty/);
  expect((await score('made/two', 'real/one')).rows[1].scores.beatAlign.value).toBeNull();
});

test('mistakes get one line, from any thread, and leave no report', async () => {
  const { refusal, write, path } = corpora();
  write('other/x.npz', 'x');
  write('taken.html', 'mine');
  expect(await refusal('eval', 'made')).toContain('then the reference');
  expect(await refusal('eval', 'made', 'nowhere')).toContain('nowhere: There is no such');
  expect(await refusal('eval', 'other', 'real')).toContain('real has one, other has x');
  expect(await refusal('eval', 'made', 'mixed', 'real', '--shuffled', 'mixed')).toContain(
    'once for each',
  );
  expect(await refusal('eval', 'made', 'real', '--report', 'taken.html')).toContain('--force');
  expect(await refusal('eval', 'made', 'real', '--report', 'real/one/b.npz', '--force')).toContain(
    '.html',
  );
  write('made/three/b.npz', readFileSync(path('made/one/b.npz')).subarray(0, 999));
  for (const threads of ['1', '3']) {
    expect(
      await refusal('eval', 'made', 'real', '--threads', threads, '--report', 'new/r.html'),
    ).toMatch(/three.b\.npz: .*cut short/);
  }
  expect(existsSync(path('new'))).toBe(false);
});

test('animate makes a corpus’s inputs for eval: B alone, beside the true partner or a stranger', async () => {
  const { dyad, motion, path, score, write } = corpora();
  // This conversation is longer than the others, and its B stands elsewhere and faces +X.
  const [a, b] = await sampleVoices(0, 21);
  const elsewhere = createMotion(1, 30);
  elsewhere.rotations.set([0, Math.SQRT1_2, 0, Math.SQRT1_2]);
  elsewhere.pelvis[0] = 2;
  write('real/two/a.npz', writeNpz(swinging(2, 21)));
  write('real/two/b.npz', writeNpz(placeLike(swinging(12, 21), elsewhere)));
  write('real/two/a.wav', encodeWav([a]));
  write('real/two/b.wav', encodeWav([b]));

  expect(await dyad('animate', 'real', '-o', 'true', '--partner', 'true')).toContain(
    'the first 20 s of 3 conversations',
  );
  await dyad('animate', 'real', '-o', 'shuffled', '--partner', 'Shuffled');
  expect(readdirSync(path('true/one')).sort()).toEqual(['a.npz', 'a.wav', 'b.npz', 'b.wav']);
  const start = (file) => sliceMotion(motion(file), 0, 100).rotations;
  const alike = (one, other) => one.every((x, i) => Math.abs(x - other[i]) < 1e-4);
  const source = (file) => NAMES.find((name) => alike(start(`real/${name}/a.npz`), start(file)));
  expect(NAMES.map((name) => source(`true/${name}/a.npz`))).toEqual(NAMES);
  const strangers = NAMES.map((name) => source(`shuffled/${name}/a.npz`));
  expect(strangers.toSorted()).toEqual(NAMES);
  expect(strangers.filter((name, i) => name === NAMES[i])).toEqual([]);
  for (const file of ['true/two/b.npz', 'shuffled/two/a.npz', 'shuffled/two/b.npz'])
    expect(motion(file).frames).toBe(600);
  expect(motion('shuffled/two/b.npz').rotations).not.toEqual(motion('true/two/b.npz').rotations);
  const placed = motion('true/two/b.npz');
  expect(placed.pelvis[0] - toOwnFrame(placed).pelvis[0]).toBeCloseTo(2, 0.7);

  const { rows, warnings } = await score(
    'true',
    'real',
    '--shuffled',
    'shuffled',
    '--seconds',
    '20',
  );
  expect(rows[2].counts.frames).toBe(700);
  expect(rows[2].scores.deltaUser.value).toEqual(expect.any(Number));
  expect(warnings.join()).not.toMatch(/turned|differ/);
});

test('a conversation of a corpus moves the same alone, and unlike its copy; real files are safe', async () => {
  const { dyad, refusal, motion, path } = corpora();
  cpSync(path('real/one'), path('real/copy'), { recursive: true });
  await dyad('animate', 'real', '-o', 'all', '--seconds', '2');
  await dyad('animate', 'real/one', '-o', 'alone', '--seconds', '2');
  expect(motion('alone/one/a.npz')).toEqual(motion('all/one/a.npz'));
  expect(motion('all/copy/a.npz')).not.toEqual(motion('all/one/a.npz'));

  expect(await refusal('animate', 'real', '-o', 'all')).toContain('--force');
  expect(await refusal('animate', 'real', '-o', 'real', '--force')).toContain('is an input');
  expect(await refusal('animate', 'real', '-o', 'x', '--partner', 'a.npz')).toContain(
    '--partner true',
  );
  expect(await refusal('animate', 'real/one', '-o', 'x', '--partner', 'shuffled')).toContain(
    'two conversations',
  );
  writeFileSync(path('real/two/b.wav'), 'x');
  expect(await refusal('animate', 'real', '-o', 'x', '--seconds', '1')).toMatch(/two.b\.wav/);
  expect(existsSync(path('x'))).toBe(false);
});
