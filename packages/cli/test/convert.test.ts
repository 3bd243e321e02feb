import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { readMotionFile } from '@dyad/dataset/node';
import {
  createMotion,
  forwardKinematics,
  JOINT_NAMES,
  npzLayout,
  POSE_SIZE,
  writeBvh,
  writeNpz,
} from '@dyad/smplx';
import { PERSON_A_URL } from '@dyad/starter';
import { expectClose, testData } from '@dyad/testing';
import { unzipSync, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { readNpy } from '../../smplx/src/files/npy.js';
import { FILES } from '../../smplx/test/body-files.js';
import { foreignBvh } from '../../smplx/test/bvh-rigs.js';
import { randomMotion } from '../../smplx/test/helpers.js';
import { workspace } from './run.js';

const positions = (motion) => forwardKinematics(motion).positions;
const unmarked = (file) => zipSync(unzipSync(file, { filter: ({ name }) => !/^dyad/.test(name) }));

test('a motion keeps its joints within 1 mm through every format and layout in turn', () => {
  const { dyad, path, motion } = workspace();
  const source = randomMotion(0);
  writeFileSync(path('0.npz'), writeNpz(source));
  const steps = [
    ['1.BVH'],
    ['2.npz', 'amass-smplx'],
    ['new/3.vrma'],
    ['4.npz', 'beat2'],
    ['5.glb'],
    ['6.npz', 'seamless'],
    ['7.npz', 'amass-smplh'],
    ['8.npz'],
  ];
  steps.forEach(([name, layout], i) => {
    const said = dyad(
      'convert',
      steps[i - 1]?.[0] ?? '0.npz',
      name,
      ...(layout ? ['--layout', layout] : []),
    );
    expect(said).toBe(`Wrote ${name}: 0.2 s at 30 fps.\n`);
    if (layout) expect(npzLayout(readFileSync(path(name)))).toBe(layout);
  });
  expectClose(positions(motion('8.npz')), positions(source), 3e-4);
});

test('the frame rate is kept where the format allows, or chosen', () => {
  const { dyad, path } = workspace();
  writeFileSync(path('in.bvh'), writeBvh(createMotion(120, 120)));
  const convert = (...args) => JSON.parse(dyad('convert', 'in.bvh', ...args, '--json'));
  expect(convert('a.glb')).toEqual({ out: 'a.glb', frames: 120, fps: 120, seconds: 1 });
  expect(convert('a.npz')).toMatchObject({ frames: 30, fps: 30 });
  expect(convert('a.bvh', '--fps', '24')).toMatchObject({ frames: 24, fps: 24 });
  expect(readFileSync(path('a.bvh'), 'utf8')).toContain('Frames: 24\n');
});

test('--up, --hands and --map reach the readers', () => {
  const { dyad, refusal, path, motion } = workspace();
  const rest = createMotion(2, 30);
  writeFileSync(path('in.npz'), unmarked(writeNpz(rest)));
  dyad('convert', 'in.npz', 'out.npz', '--up', '-y', '--hands', 'relaxed');
  const { rotations } = motion('out.npz');
  expect(Math.abs(rotations[0])).toBeCloseTo(1);
  expect(rotations[26 * 4 + 2]).toBeLessThan(-0.3);

  const renamed = writeBvh(rest).replace(
    /(ROOT|JOINT) (\w+)/g,
    (_, kind, name) => `${kind} n${JOINT_NAMES.indexOf(name)}`,
  );
  writeFileSync(path('odd.bvh'), renamed);
  writeFileSync(
    path('map.json'),
    JSON.stringify(Object.fromEntries(JOINT_NAMES.map((name, i) => [name, `n${i}`]))),
  );
  expect(refusal('convert', 'odd.bvh', 'odd.npz')).toMatch(/odd\.bvh: .*pelvis/);
  dyad('convert', 'odd.bvh', 'odd.npz', '--map', 'map.json');
  expectClose(positions(motion('odd.npz')).subarray(0, 36), positions(rest).subarray(0, 36), 1e-3);
});

test('a map has to fit one skeleton of a command, and need not fit the others', () => {
  const { dyad, refusal, path } = workspace();
  const plain = foreignBvh(randomMotion(0));
  const person = readFileSync(PERSON_A_URL, 'latin1');
  for (const folder of ['made', 'real']) {
    mkdirSync(path(folder));
    writeFileSync(path(folder, 'one.bvh'), plain);
    writeFileSync(path(folder, 'two.bvh'), plain.replace('LeftForeArm', 'Unterarm'));
  }
  writeFileSync(path('odd.glb'), person.replaceAll('"left_elbow"', '"Ellenbogen"'), 'latin1');
  writeFileSync(path('motion.json'), '{"left_elbow": "Unterarm"}');
  writeFileSync(path('avatar.json'), '{"left_elbow": "Ellenbogen"}');

  const usual = fileURLToPath(PERSON_A_URL);
  dyad('convert', 'made/two.bvh', '1.glb', '--avatar', usual, '--map', 'motion.json');
  dyad('convert', 'made/one.bvh', '2.glb', '--avatar', 'odd.glb', '--map', 'avatar.json');
  // The second thread alone reads the skeleton that takes it.
  dyad('eval', 'made', 'real', '--map', 'motion.json', '--threads', '2', '--resamples', '0');
  const unused = 'motion.json: No skeleton here takes';
  expect(refusal('convert', 'made/one.bvh', '3.npz', '--map', 'motion.json')).toContain(unused);
  expect(readdirSync(path())).not.toContain('3.npz');
  rmSync(path('made/two.bvh'));
  expect(refusal('eval', 'made', 'real', '--map', 'motion.json')).toContain(unused);
});

test('eval asks for --up where it would turn only some of the files', () => {
  const { dyad, path } = workspace();
  mkdirSync(path('flat'));
  // Both stand along Z. With no floor under them, the second could as well be lying on that of Y.
  for (const y of [-1, 0.5]) {
    const motion = createMotion(30, 30);
    for (let frame = 0; frame < 30; frame++) {
      motion.rotations.set([Math.SQRT1_2, 0, 0, Math.SQRT1_2], frame * POSE_SIZE);
      motion.pelvis.set([0, y, 0], frame * 3);
    }
    writeFileSync(path(`flat/at${y}.npz`), unmarked(writeNpz(motion)));
  }
  const args = ['eval', 'flat', 'flat', '--resamples', '0'];
  expect(() => dyad(...args)).toThrow('error: Some .npz files are not Y up');
  dyad(...args, '--up', 'z');
});

test("relaxed hands are counted from --body-model's mean", () => {
  const { dyad, path } = workspace();
  writeFileSync(path('flat.npz'), writeNpz(createMotion(1, 30)));
  writeFileSync(path('model.npz'), FILES['smplx.npz']);
  dyad('convert', 'flat.npz', 'out.npz', '--layout', 'beat2', '--body-model', 'model.npz');
  const array = (file, key) => [
    ...readNpy(unzipSync(readFileSync(path(file)))[`${key}.npy`], key).values,
  ];
  const mean = [...array('model.npz', 'hands_meanl'), ...array('model.npz', 'hands_meanr')];
  expectClose(
    array('out.npz', 'poses').slice(75),
    mean.map((value) => -value),
    1e-6,
  );
});

test('--avatar writes a skinned character that plays the motion', async () => {
  const { dyad, path } = workspace();
  const source = randomMotion(1);
  writeFileSync(path('in.bvh'), writeBvh(source));
  dyad('convert', 'in.bvh', 'out.glb', '--avatar', fileURLToPath(PERSON_A_URL));
  expect(readFileSync(path('out.glb')).includes('JOINTS_0')).toBe(true);
  const played = await readMotionFile(path('out.glb'));
  expectClose(positions(played), positions(source), 0.01);
});

test('mistakes get one line, and nothing is written or replaced', () => {
  const { dyad, refusal, path } = workspace();
  writeFileSync(path('in.npz'), writeNpz(createMotion(2, 30)));
  writeFileSync(path('cut.bvh'), writeBvh(createMotion(2, 30)).slice(0, -20));
  writeFileSync(path('taken.bvh'), 'mine');
  expect(refusal('convert', 'in.npz', 'out.fbx')).toContain('.npz, .bvh, .glb or .vrma');
  expect(refusal('convert', 'in.npz', 'out.bvh', '--avatar', 'x.vrm')).toContain('with .glb');
  expect(refusal('convert', 'in.npz', 'out.bvh', '--layout', 'beat2')).toContain('with .npz');
  expect(refusal('convert', 'in.npz', 'out.npz', '--fps', '60')).toContain('always at 30');
  expect(refusal('convert', 'in.npz', 'out.bvh', '--animation', 'x')).toContain('only one');
  expect(refusal('convert', 'in.npz', 'in.npz', '--force')).toContain('is an input');
  expect(refusal('convert', 'in.npz', 'taken.bvh')).toContain('--force');
  expect(refusal('convert', 'cut.bvh', 'taken.bvh', '--force')).toMatch(/cut\.bvh: Line \d+/);
  expect(readdirSync(path()).sort()).toEqual(['cut.bvh', 'in.npz', 'taken.bvh']);
  expect(readFileSync(path('taken.bvh'), 'utf8')).toBe('mine');
  dyad('convert', 'in.npz', 'taken.bvh', '--force');
  expect(readFileSync(path('taken.bvh'), 'utf8')).toMatch(/^HIERARCHY/);
});

test('eval reads the salsa pairs as a corpus, and scores their conversions as they do', (context) => {
  const salsa = testData(context, 'salsa');
  const { dyad, path } = workspace();
  const score = (made) => JSON.parse(dyad('eval', made, salsa, '--json', '--resamples', '0')).rows;
  const [, random, same] = score(salsa);
  expect(same.counts.clips).toBe(14);
  expect(same.scores.pairedFd.value).toBeLessThan(1e-6);
  // Dancers who are dealt other partners are told from those who dance together.
  expect(random.scores.pairedFd.value).toBeGreaterThan(0.01);

  dyad('convert', `${salsa}/pair10/b.bvh`, 'made/pair10.npz', '--layout', 'amass-smplh');
  writeFileSync(path('made/pair10.npz'), unmarked(readFileSync(path('made/pair10.npz'))));
  expect(score('made').at(-1).scores.fgd.value).toBeLessThan(1e-6);
});
