import {
  angularVelocity,
  axisAngleToQuat,
  checkMotion,
  createMotion,
  forwardKinematics,
  JOINT,
  jointPositions,
  mirrorMotion,
  OPPOSITE_JOINTS,
  pasteMotion,
  POSE_SIZE,
  resampleMotion,
  REST_JOINTS,
  savitzkyGolay,
  sliceMotion,
  smoothMotion,
  worldPose,
} from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  expectSameMotion,
  matrices,
  positionsOf,
  randomMotion,
  scipy,
  wave,
  waveMotion,
} from './helpers.js';

/** Turns about Y at 5 radians a second, so through the sign change at π, and walks at 1 m/s. */
function steadyMotion(frames: number, fps: number) {
  const motion = createMotion(frames, fps);
  for (let frame = 0; frame < frames; frame++) {
    const angle = (((5 * frame) / fps + Math.PI) % (2 * Math.PI)) - Math.PI;
    axisAngleToQuat(motion.rotations, frame * POSE_SIZE, [0, angle, 0], 0);
    motion.pelvis[frame * 3] = frame / fps;
  }
  return motion;
}

describe('Motion', () => {
  test('starts in the rest pose', () => {
    expectClose(worldPose(createMotion(2, 30), 1).positions, REST_JOINTS.flat(), 1e-6);
  });

  test('slices are copies of every track', () => {
    const motion = waveMotion();
    const slice = sliceMotion(motion, -2, 99);
    expect(slice).toEqual({
      fps: 30,
      frames: 2,
      rotations: motion.rotations.slice(POSE_SIZE),
      pelvis: motion.pelvis.slice(3),
      face: { width: 4, values: motion.face.values.slice(4) },
      valid: Uint8Array.of(0, 1),
    });
    slice.rotations.fill(0);
    expect(motion).toEqual(waveMotion());
  });

  test('a piece with no mask makes the frames that it replaces valid', () => {
    const motion = { ...createMotion(4, 30), valid: Uint8Array.of(0, 0, 0, 0) };
    pasteMotion(motion, createMotion(2, 30), 1);
    expect([...motion.valid]).toEqual([0, 1, 1, 0]);
  });

  test('mistakes are named', () => {
    expect(() => createMotion(1.5, 30)).toThrow('whole number');
    expect(() => createMotion(1, 0)).toThrow('frame rate');
    const withFace = (width) => ({
      ...createMotion(1, 30),
      face: { width, values: new Float32Array(width) },
    });
    expect(() => pasteMotion(withFace(100), withFace(10), 0)).toThrow('face has 10 values');
    expect(() => checkMotion({ ...waveMotion(), frames: 4 })).toThrow('4 frames need 880');
  });
});

describe('kinematics', () => {
  test('agree with matrices in NumPy', () => {
    const points = wave(165, 4);
    const rest = REST_JOINTS.map(
      (_, j) => [points[3 * j], points[3 * j + 1], points[3 * j + 2]] as const,
    );
    const { positions, rotations } = forwardKinematics(waveMotion(), rest);
    expectClose(positions.subarray(165, 330), scipy.kinematics.positions, 1e-5);
    expectClose(matrices(rotations.subarray(436, 440)), scipy.kinematics.lastRotation, 1e-5);
  });

  test('angular velocity agrees with SciPy and ignores quaternion signs', () => {
    expectClose(
      angularVelocity(waveMotion(), [JOINT.left_elbow]),
      scipy.kinematics.elbowVelocity,
      1e-5,
    );
    const pelvis = angularVelocity(steadyMotion(31, 30)).filter((_, i) => i % 165 === 1);
    expectClose(pelvis, new Array(30).fill(5), 1e-5);
  });
});

describe('resampleMotion', () => {
  test('follows a steady movement exactly and keeps its duration', () => {
    const rate = fc.constantFrom(12, 12.5, 24, 25, 29.97, 30, 60);
    fc.assert(
      fc.property(rate, rate, fc.integer({ min: 20, max: 50 }), (from, to, frames) => {
        const result = resampleMotion(steadyMotion(frames, from), to);
        expect(Math.abs(result.frames - (frames * to) / from)).toBeLessThanOrEqual(0.5);
        const covered = Math.floor(((frames - 1) * to) / from);
        expectSameMotion(sliceMotion(result, 0, covered), steadyMotion(covered, to));
      }),
      { seed: 3, numRuns: 20 },
    );
  });

  test('looks at most one source frame ahead', () => {
    const motion = randomMotion(1, 10, 12.5);
    const head = resampleMotion(sliceMotion(motion, 0, 6), 25);
    expect(sliceMotion(head, 0, 11)).toEqual(sliceMotion(resampleMotion(motion, 25), 0, 11));
  });

  test('blends face values and spreads invalid frames', () => {
    const { face, valid } = resampleMotion(waveMotion(), 60);
    expect([...valid]).toEqual([1, 0, 0, 0, 1, 1]);
    expect(face.values[4]).toBeCloseTo((Math.sin(2) + Math.sin(4.8)) / 2, 6);
  });
});

describe('mirrorMotion', () => {
  test('reflects every joint to within a millimetre, and twice changes nothing', () => {
    fc.assert(
      fc.property(fc.nat(), (seed) => {
        const motion = randomMotion(seed, 2);
        const mirrored = mirrorMotion(motion);
        const at = positionsOf(motion);
        const reflected = OPPOSITE_JOINTS.flatMap((joint) =>
          at(1, joint).map((value, c) => (c ? value : -value)),
        );
        expectClose(worldPose(mirrored, 1).positions, reflected, 1e-3);
        expectSameMotion(mirrorMotion(mirrored), motion);
      }),
      { seed: 4, numRuns: 20 },
    );
  });
});

describe('smoothing', () => {
  test.for(scipy.smoothing)(
    'window $window, order $order agrees with SciPy',
    ({ values, ...smoothing }) => {
      const signal = Float32Array.from(wave(42, 0), (value) => value ** 3);
      expectClose(savitzkyGolay(signal, 2, smoothing), values, 1e-6);
    },
  );

  test('leaves a smooth turn alone where its quaternion changes sign', () => {
    const motion = steadyMotion(40, 30);
    expectSameMotion(smoothMotion(motion, { window: 7, order: 3 }), motion, 1e-4);
  });

  test('calms noise and gives unit quaternions', () => {
    const motion = randomMotion(2, 20);
    const smooth = smoothMotion(motion, { window: 9, order: 2 });
    const energy = (values: Float32Array) => values.reduce((sum, value) => sum + value * value, 0);
    expect(energy(angularVelocity(smooth))).toBeLessThan(energy(angularVelocity(motion)) / 4);
    expect(energy(smooth.rotations)).toBeCloseTo(20 * 55, 3);
    expectClose(smooth.pelvis, savitzkyGolay(motion.pelvis, 3, { window: 9, order: 2 }), 0);
  });

  test('keeps invalid frames out of their neighbours, however short the runs', () => {
    const motion = { ...steadyMotion(20, 30), valid: new Uint8Array(20).fill(1) };
    for (const frame of [1, 6, 7]) {
      motion.valid[frame] = 0;
      motion.pelvis[frame * 3] = 100;
    }
    expectSameMotion(smoothMotion(motion, { window: 7, order: 3 }), motion, 1e-4);
  });

  test('refuses an even window', () => {
    expect(() => smoothMotion(waveMotion(), { window: 4, order: 2 })).toThrow('odd window');
  });
});

test('jointPositions are those of forward kinematics, and keep their digits far from the origin', () => {
  const motion = waveMotion();
  const body = forwardKinematics(motion).positions.filter((_, i) => i % 165 < 66);
  expectClose(jointPositions(motion, 22).data, body, 1e-6);
  motion.pelvis.fill(1e6);
  const { data } = jointPositions(motion, 22);
  expectClose(
    data.subarray(0, 66).map((value) => value - 1e6),
    body.subarray(0, 66).map((value, i) => value - body[i % 3]),
    1e-6,
  );
});
