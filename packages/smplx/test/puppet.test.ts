import { createMotion, describeAvatar, JOINT, POSE_SIZE, Puppet } from '@dyad/smplx';
import { expectClose, seeded } from '@dyad/testing';
import fc from 'fast-check';
import { Matrix4, Quaternion, Vector3 } from 'three';
import { describe, expect, test } from 'vitest';
import { makeRig, poses, turn, worstLimb } from './avatar-rigs.js';
import { degreesBetween, randomMotion } from './helpers.js';
import { rigged, standing, X, Y, Z } from './puppets.js';

describe('any rig', () => {
  test('points its limbs as the motion does, whatever its pose, roll, scale and facing', async () => {
    const between = (min: number, max: number) => fc.double({ min, max, noNaN: true });
    const property = fc.asyncProperty(
      fc.record({ hips: between(0.3, 2), shin: between(0.4, 0.6), arms: between(-10, 80) }),
      fc.record({
        seed: fc.nat(1000),
        heading: between(-180, 180),
        tilt: fc.constantFrom(0, 90, -90),
        scale: fc.constantFrom(0.01, 1, 100),
      }),
      async (design, { seed, heading, tilt, scale }) => {
        const random = seeded(seed);
        const roll = () => turn([random() - 0.5, random() - 0.5, random() - 0.5], 360 * random());
        const root = {
          rotation: turn(X, tilt).multiply(turn(Y, heading)).toArray(),
          scale: [scale, scale, scale],
        };
        const { puppet, play, at } = await rigged(makeRig({ ...design, roll, root }));
        const motion = randomMotion(seed, 1);
        play(motion);
        expect(worstLimb(at, puppet, motion, 0)).toBeLessThan(0.05);
        play(standing);
        const lowest = Math.min(at('left_foot')[1], at('right_foot')[1]);
        expect(lowest / scale / design.hips).toBeCloseTo(0.02, 4);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });

  test.each([0.5, 1.5])(
    'with hips %f m high, crouched and far away at rest, keeps its feet on the floor',
    async (hips) => {
      const { play, at } = await rigged(
        makeRig({ hips, crouch: 70, root: { translation: [3, 0, -2] } }),
      );
      const ankles: number[][] = [];
      for (let frame = 0; frame < standing.frames; frame++) {
        play(standing, frame);
        ankles.push(at('left_ankle'));
        const heights = [at('left_ankle')[1], at('right_ankle')[1]].map((y) => y / hips - 0.1);
        expect(Math.min(...heights)).toBeCloseTo(0, 4);
        expect(Math.max(...heights)).toBeLessThan(0.01);
        expect(at('pelvis')[1] / hips).toBeGreaterThan(0.97);
      }
      for (const ankle of ankles) expectClose(ankle, ankles[0], 0.01 * hips);
      expect(Math.hypot(...ankles[0]) / hips).toBeLessThan(0.15);
    },
  );

  test('that rests with its hips at the origin is stood on the floor', async () => {
    const { play, at } = await rigged(makeRig({ root: { translation: [0, -0.9, 0] } }));
    play(createMotion(1, 30));
    expect(at('left_foot')[1]).toBeCloseTo(0.025, 2);
  });

  test('walks and jumps in proportion to its legs', async () => {
    const { play, at } = await rigged(makeRig({ hips: 0.5 }));
    const motion = createMotion(2, 30);
    [1, 0.3, -2].forEach((step, c) => (motion.pelvis[3 + c] += step));
    const [from, to] = [0, 1].map((frame) => (play(motion, frame), new Vector3(...at('pelvis'))));
    // Our thigh and shin come to 0.8217 m.
    expectClose(
      to.sub(from).toArray(),
      [1, 0.3, -2].map((step) => (step * 0.5 * 0.85) / 0.8217),
      1e-3,
    );
  });

  test('skins alike when its bones are rolled by 90 degrees', async () => {
    const skinning = async (degrees: number) => {
      const roll = (along) =>
        new Quaternion().setFromUnitVectors(new Vector3(...Y), along).multiply(turn(Y, degrees));
      const { gltf, play } = await rigged(makeRig({ roll }));
      gltf.scene.updateMatrixWorld();
      const inverseBinds = gltf.nodes.map((node) => node.matrixWorld.clone().invert());
      play(randomMotion(2));
      return gltf.nodes.flatMap(
        (node, i) => new Matrix4().multiplyMatrices(node.matrixWorld, inverseBinds[i]).elements,
      );
    };
    expectClose(await skinning(90), await skinning(0), 1e-5);
  });

  test('turns its palms as the motion does, and its forearms half as far', async () => {
    const { gltf, play, at } = await rigged(makeRig());
    play(poses({ left_wrist: [X, -60] }));
    expect(at('left_index1')[1] - at('left_pinky1')[1]).toBeGreaterThan(0.04);
    const forearm = gltf.scene.getObjectByName('leftLowerArm').getWorldQuaternion(new Quaternion());
    expectClose(forearm.toArray(), turn(X, -30).toArray(), 0.01);
  });

  test('holds its shoulders at one height, from a T-pose or an A-pose', async () => {
    const drop = async (arms: number) => {
      const { play, at } = await rigged(makeRig({ arms }));
      play(poses({ left_collar: [Z, -12] }));
      return degreesBetween(at('left_collar'), at('left_shoulder'), [0, 0, 0], X);
    };
    // Both rest with level collars: lifted ones in the T-pose, and lowered ones in the A-pose.
    expect(await drop(0)).toBeCloseTo(12, 1);
    expect(await drop(55)).toBeCloseTo(0, 1);
  });

  test('folds the bones that it lacks into the others, and reports them', async () => {
    const { gltf, puppet, play, at } = await rigged(
      makeRig({ vrm: '1.0', without: /spine3|neck|collar|foot|thumb/ }),
    );
    expect(puppet.lacks.joints.slice(0, 6)).toEqual([
      'spine3',
      'left_foot',
      'right_foot',
      'neck',
      'left_collar',
      'right_collar',
    ]);
    const motion = poses({ spine3: [Y, 40], neck: [Y, 20], left_collar: [Z, 25] });
    play(motion);
    expect(worstLimb(at, puppet, motion, 0)).toBeLessThan(0.05);
    expect(degreesBetween(at('right_shoulder'), at('left_shoulder'), [0, 0, 0], X)).toBeCloseTo(
      40,
      2,
    );
    const head = gltf.nodes[puppet.bones.find(({ joint }) => joint === 'head').node];
    expectClose(head.getWorldQuaternion(new Quaternion()).toArray(), turn(Y, 60).toArray(), 1e-6);
  });

  test('takes a map for names that are unknown, and passes over one for another skeleton', async () => {
    const json = makeRig();
    json.nodes.find(({ name }) => name === 'leftLowerArm').name = 'Bone.012';
    expect(() => new Puppet(json)).toThrow(/left_elbow/);
    const map = { left_elbow: 'Bone.012' };
    const { puppet, play, at } = await rigged(json, { map });
    play(standing);
    expect(worstLimb(at, puppet, standing, 0)).toBeLessThan(0.05);
    expect(new Puppet(makeRig(), { map }).lacks.joints).toEqual([]);
  });

  test('is posed between frames, for screens that are faster than the motion', () => {
    const bending = (...steps: number[]) => {
      const motion = createMotion(steps.length, 30);
      steps.forEach((step, frame) => {
        const bend = [0, Math.sin(step / 2), 0, Math.cos(step / 2)];
        motion.rotations.set(bend, frame * POSE_SIZE + 4 * JOINT.left_elbow);
        motion.pelvis[3 * frame] = step;
      });
      return motion;
    };
    const numbersAt = (motion, frame) => {
      const { rotations, hips } = new Puppet(makeRig()).solve(motion, frame);
      return [...rotations, ...hips];
    };
    expectClose(numbersAt(bending(0, 0.4, 1.2), 1.25), numbersAt(bending(0.6), 0), 1e-5);
  });

  test('gives each bone a name of its own', () => {
    const json = makeRig({ vrm: '1.0' });
    for (const node of json.nodes) node.name = 'Bone';
    expect(Object.keys(new Puppet(json).pose(standing, 0).rotations)).toHaveLength(55);
  });

  test('is measured in metres only if its own unit is absurd', () => {
    const unit = (scale: number) => {
      const json = makeRig({ root: { scale: [scale, scale, scale] } });
      return describeAvatar({ ...json, skins: [{ joints: [...json.nodes.keys()] }] }).unit;
    };
    expect([unit(0.3), unit(3)]).toEqual([1, 1]);
    expect(100 * unit(100)).toBeCloseTo(1, 0);
  });

  test('is refused with a reason', () => {
    expect(() => new Puppet(makeRig({ root: { scale: [-1, 1, 1] } }))).toThrow(/mirrored/);
    expect(() => new Puppet(makeRig({ root: { scale: [1, 2, 1] } }))).toThrow(/stretched/);
    expect(
      () => new Puppet(makeRig({ root: { rotation: turn([1, 0, 1], 55).toArray() } })),
    ).toThrow(/does not stand/);
    expect(() => new Puppet(makeRig({ root: { children: [0] } }))).toThrow(/tree/);
    expect(() => new Puppet(new Uint8Array(100))).toThrow(/not a whole/);
    for (const other of ['host.glb', { parser: { json: makeRig() } }])
      expect(() => new Puppet(other)).toThrow(/give its bytes/);
    const puppet = new Puppet(makeRig());
    for (const frame of [-1, 3.5, 4, NaN])
      expect(() => puppet.pose(standing, frame)).toThrow(/no frame/);
    expect(() => puppet.pose(standing, 0, [0, NaN, 0, 0])).toThrow(/4 finite/);
  });
});
