import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { encodeWav } from '@dyad/audio';
import { createMotion, JOINT, POSE_SIZE, writeNpz } from '@dyad/smplx';
import { PERSON_B_URL } from '@dyad/starter';
import { unzipSync, zipSync } from 'fflate';
import { PNG } from 'pngjs';
import { describe, expect, test } from 'vitest';
import { workspace } from './run.js';

const FIXTURES = new URL('../../smplx/test/fixtures/body-models/', import.meta.url);
const QUICK = ['--splats', '50000', '--device', 'wasm', '--size', '160x100', '--force'];
const BODY = ['--body-model', 'figure.npz'];

/** Two seconds of silence. At one second A bends the left elbow, which swells the figure's trunk. */
function withConversation(change = (motion) => writeNpz(motion)) {
  const space = workspace();
  mkdirSync(space.path('talk'));
  copyFileSync(new URL('figure.npz', FIXTURES), space.path('figure.npz'));
  for (const who of ['a', 'b']) {
    const motion = createMotion(60, 30);
    for (let frame = 30; who === 'a' && frame < 60; frame++)
      motion.rotations.set(
        [0, Math.SQRT1_2, 0, Math.SQRT1_2],
        frame * POSE_SIZE + 4 * JOINT.left_elbow,
      );
    writeFileSync(space.path('talk', `${who}.npz`), change(motion));
    writeFileSync(space.path('talk', `${who}.wav`), encodeWav([new Float32Array(48_000)]));
  }
  /** For each half of each moment, how many of its pixels `matches`. */
  const render = (matches, ...args) => {
    space.dyad('render', 'talk', '-o', 'out.png', ...QUICK, ...args);
    const { width, data } = PNG.sync.read(readFileSync(space.path('out.png')));
    const counts = Array(width / 80).fill(0);
    for (let pixel = 0; pixel < data.length / 4; pixel++)
      counts[Math.floor((pixel % width) / 80)] += +matches(data.subarray(4 * pixel));
    return counts;
  };
  return { ...space, render };
}

const isColoured = ([r, , b]) => Math.abs(r - b) > 20;

describe('rendering a conversation', { timeout: 120_000 }, () => {
  test('with --body-model draws its mesh, correctives included', () => {
    const [a1, b1, a2, b2] = withConversation().render(isColoured, ...BODY, '--moments', '2');
    expect(a1).toBeGreaterThan(300);
    expect(a2).toBeGreaterThan(1.5 * a1);
    expect(b2).toBe(b1);
  });

  test('with --avatar replaces the person named', () => {
    const { render, path } = withConversation();
    copyFileSync(PERSON_B_URL, path('him.glb'));
    const isHisShirt = ([r, , b]) => b > 120 && b > r + 30;
    const [a, b] = render(isHisShirt, '--avatar', 'a:him.glb', '--times', '0');
    expect(b).toBeGreaterThan(200);
    expect(a / b).toBeCloseTo(1, 0);
  });

  test('reads the motion files with --up and --hands', () => {
    const { render } = withConversation((motion) => {
      for (let frame = 0; frame < motion.frames; frame++) {
        motion.rotations.set([Math.SQRT1_2, 0, 0, Math.SQRT1_2], frame * POSE_SIZE);
        motion.pelvis.set([0, 0, 0.961], 3 * frame);
      }
      const members = Object.entries(unzipSync(writeNpz(motion)));
      return zipSync(Object.fromEntries(members.filter(([name]) => name !== 'dyad_format.npy')));
    });
    const options = [...BODY, '--times', '0'];
    const upright = withConversation().render(isColoured, ...options);
    const [turned, lying] = ['z', 'y'].map((up) =>
      render(isColoured, ...options, '--up', up, '--hands', 'flat'),
    );
    expect(Math.abs(turned[0] - upright[0])).toBeLessThan(20);
    expect(Math.abs(lying[0] - upright[0])).toBeGreaterThan(100);
  });

  test('refuses what cannot be drawn, and writes nothing', () => {
    const { refusal, path } = withConversation();
    const files = unzipSync(readFileSync(new URL('files.zip', FIXTURES)));
    writeFileSync(path('head.pkl'), files['flame-python2-2.pkl']);
    writeFileSync(path('map.json'), '{ "head": "Bone.012" }');
    const before = readdirSync(path());
    for (const [args, message] of [
      ['talk --body-model head.pkl', /head.pkl: FLAME is only a head/],
      ['talk --body-model figure.npz --avatar him.glb', /cannot be used with/],
      ['talk --avatar b:head.pkl --splats 50000', /head.pkl: /],
      ['talk --map head.pkl', /head.pkl: /],
      ['talk --map map.json --body-model figure.npz', /No skeleton here takes/],
      ['talk --up x', /up cannot be x/],
      ['head.pkl --body-model figure.npz', /--body-model does not apply to a splat file/],
    ] as const) {
      expect(refusal('render', ...args.split(' '), '-o', 'a.png', '--device', 'wasm')).toMatch(
        message,
      );
    }
    expect(readdirSync(path())).toEqual(before);
  });
});
