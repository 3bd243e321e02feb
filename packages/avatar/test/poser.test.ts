import { readFileSync } from 'node:fs';
import { coarsenSplats, framePeople, momentAt, personPoser, posePerson } from '@dyad/avatar';
import { poseScene, scenePoser, splatAvatar } from '@dyad/avatar';
import { checkSplats, renderOnCpu } from '@dyad/gaussian-splat';
import { BODY_JOINT_COUNT, createMotion, JOINT, POSE_SIZE } from '@dyad/smplx';
import { expectClose, seeded } from '@dyad/testing';
import { quat } from 'gl-matrix';
import { expect, test } from 'vitest';

function performer(name, seed, joints = [...Array(BODY_JOINT_COUNT).keys()]) {
  const random = seeded(seed);
  const motion = createMotion(4, 25);
  const angle = () => 30 * (random() - 0.5);
  for (let frame = 0; frame < motion.frames; frame++) {
    for (const joint of joints)
      motion.rotations.set(
        quat.fromEuler([], angle(), angle(), angle()),
        frame * POSE_SIZE + 4 * joint,
      );
  }
  return {
    avatar: new Uint8Array(
      readFileSync(new URL(`../../starter/assets/person-${name}.glb`, import.meta.url)),
    ),
    motion,
    face: Float32Array.from({ length: 4 * 12 }, random),
  };
}

function expectSamePose(pose, expected) {
  expectClose(pose.joints, expected.joints, 1e-3);
  expectClose(pose.morphWeights, expected.morphWeights, 1 / 255);
  expectClose(pose.eyes, expected.eyes, 1e-4);
}

test('moment by moment, in any order, people stand, look and speak as in the written scene', async () => {
  const [a, b] = [performer('a', 1), performer('b', 2, [JOINT.head, JOINT.left_eye_smplhf])];
  const staging = { distance: 1.6, openness: 30 };
  const [played, pose] = [await poseScene(a, b, staging), await scenePoser(a, b, staging)];
  for (const seconds of [0.08, 0, 0.12, 0.04]) {
    const poses = pose(momentAt(a, seconds), momentAt(b, seconds));
    for (const who of ['a', 'b']) expectSamePose(poses[who], played(seconds)[who]);
  }
});

test('so does one person alone, between frames and beyond the end', async () => {
  const person = performer('a', 3, [JOINT.head]);
  const [played, pose] = [await posePerson(person), await personPoser(person)];
  expectSamePose(pose(momentAt(person, 0.06)), played(0.06));
  const faceless = { ...person, face: undefined };
  expectSamePose(pose(momentAt(faceless, 99)), (await posePerson(faceless))(99));
});

test('a coarse avatar looks like the fine one in a small picture, and still opens its mouth', async () => {
  const [a, b] = [performer('a', 4), performer('b', 5)];
  const poses = (await scenePoser(a, b))(momentAt(a, 0), momentAt(b, 0));
  const eyes = [{ a: poses.a.eyes, b: poses.b.eyes }];
  const fine = await splatAvatar(a.avatar);
  const coarse = checkSplats(coarsenSplats(fine, 0.023));
  expect(coarse.count).toBeLessThan(fine.count / 8);

  const draw = (cloud, shot, pose = poses.a) =>
    renderOnCpu([{ ...pose, cloud }], framePeople(eyes, { width: 160, height: 120 }, { shot }))
      .colour;
  const total = (values) => values.reduce((sum, value) => sum + Math.abs(value), 0);
  const difference = (one, other) => total(one.map((value, i) => value - other[i]));
  const wanted = draw(fine, 'both');
  expect(difference(draw(coarse, 'both'), wanted) / total(wanted)).toBeLessThan(0.2);

  const withMorphs = (weight) => ({
    ...poses.a,
    morphWeights: poses.a.morphWeights.map(() => weight),
  });
  const [ofCoarse, ofFine] = [coarse, fine].map((cloud) =>
    difference(draw(cloud, 'a', withMorphs(0)), draw(cloud, 'a', withMorphs(1))),
  );
  expect(ofCoarse).toBeGreaterThan(ofFine / 2);
  expect(() => coarsenSplats(fine, 0)).toThrow('The spacing is 0');
});
