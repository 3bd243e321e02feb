import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { readAudio } from '@dyad/audio/node';
import { createDevice } from '@dyad/core-tensor';
import { animate, DyaPlex, restingPose } from '@dyad/dyaplex';
import { dotQuats, JOINT, jointPositions, POSE_SIZE, sliceMotion } from '@dyad/smplx';
import { DYAPLEX_URL, SAMPLE_URL } from '@dyad/starter';
import { expectClose } from '@dyad/testing';
import { expect, test } from 'vitest';

const model = DyaPlex.load(await createDevice({ kind: 'wasm' }), readFileSync(DYAPLEX_URL));
const { channels } = await readAudio(fileURLToPath(SAMPLE_URL));
const [a, b] = channels.map((samples) => samples.slice(0, 4 * 24_000));
const rest = await restingPose(model);

const anglesFromRest = ({ rotations }) =>
  Array.from({ length: rotations.length / 4 }, (_, i) => {
    const dot = dotQuats(rotations, 4 * i, rest.rotations, (4 * i) % POSE_SIZE);
    return 2 * Math.acos(Math.min(1, Math.abs(dot)));
  });

test('the starter rests with its hands hanging by its hips', () => {
  const positions = jointPositions(rest).data;
  for (const wrist of [JOINT.left_wrist, JOINT.right_wrist]) {
    expect(Math.abs(positions[3 * wrist])).toBeLessThan(0.35);
    expect(positions[3 * wrist + 1]).toBeLessThan(positions[1] + 0.05);
  }
});

test('half the intensity is half of every angle from rest, and none is standing still', async () => {
  const [full, half, none] = [
    await animate(model, { a, b }, { fps: 25 }),
    await animate(model, { a, b }, { fps: 25, intensity: 0.5 }),
    await animate(model, { a, b }, { fps: 25, intensity: 0 }),
  ];
  const angles = anglesFromRest(full.a);
  expect(Math.max(...angles)).toBeGreaterThan(0.5);
  expectClose(
    anglesFromRest(half.a),
    angles.map((angle) => angle / 2),
    2e-3,
  );
  for (const frame of [0, 50, 99])
    expectClose(sliceMotion(none.a, frame, frame + 1).rotations, rest.rotations, 1e-6);
});

test.for([-0.1, 1.5, NaN, '1'])('an intensity of %o is refused', async (intensity) => {
  await expect(animate(model, { a, b }, { intensity })).rejects.toThrow('from 0 to 1');
});

test('an aborted animation stops at the next step, and frees its memory', async () => {
  const { liveBytes } = model.device.counters;
  const controller = new AbortController();
  let steps = 0;
  const onStep = () => ++steps === 3 && controller.abort();
  await expect(animate(model, { a, b }, { signal: controller.signal, onStep })).rejects.toThrow(
    'aborted',
  );
  expect(steps).toBe(3);
  expect(model.device.counters.liveBytes).toBe(liveBytes);
});
