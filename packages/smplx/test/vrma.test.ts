import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  createMotion,
  forwardKinematics,
  JOINT,
  JOINT_NAMES,
  type Motion,
  PARENTS,
  REST_JOINTS,
} from '@dyad/smplx';
import { humanoidOf, readGlbMotion, VRM_BONES, writeGlb, writeVrma } from '@dyad/smplx/gltf';
import { expectClose, testData } from '@dyad/testing';
import { VRMHumanBoneName, VRMLoaderPlugin } from '@pixiv/three-vrm';
import {
  createVRMAnimationClip,
  VRMAnimationLoaderPlugin,
  VRMLookAtQuaternionProxy,
} from '@pixiv/three-vrm-animation';
import { validateBytes } from 'gltf-validator';
import { AnimationMixer, LoopOnce, Quaternion, Vector3 } from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { describe, expect, test } from 'vitest';
import { posed } from './foreign-rig.js';
import { editGlb, jsonOf } from './glb-json.js';
import {
  degreesBetween,
  expectSameMotion,
  positionsOf,
  randomMotion,
  waveMotion,
} from './helpers.js';

const BODY = [...JOINT_NAMES.keys()].filter((joint) => !JOINT_NAMES[joint].includes('eye'));

/** The eyes of a VRM move together. */
function withOneGaze(motion: Motion) {
  for (let frame = 0; frame < motion.frames; frame++) {
    const left = (frame * 55 + JOINT.left_eye_smplhf) * 4;
    motion.rotations.copyWithin(left + 4, left, left + 4);
  }
  return motion;
}

const load = (bytes: Uint8Array) =>
  new GLTFLoader()
    .register((parser) => new VRMLoaderPlugin(parser))
    .register((parser) => new VRMAnimationLoaderPlugin(parser))
    .parseAsync(new Uint8Array(bytes).buffer, '');

function player(scene, clip) {
  const mixer = new AnimationMixer(scene);
  const action = mixer.clipAction(clip).setLoop(LoopOnce);
  action.clampWhenFinished = true;
  return (time: number) => {
    action.reset().play();
    mixer.setTime(time);
  };
}
const where = (node) => node.getWorldPosition(new Vector3()).toArray();

/** An avatar with no body, on the skeleton of a VRMA file. */
const avatarOf = (vrma: Uint8Array) =>
  editGlb(vrma, (json) => {
    const { humanoid } = json.extensions.VRMC_vrm_animation;
    const meta = { name: 'Test', authors: ['dyad'], licenseUrl: 'https://vrm.dev/licenses/1.0/' };
    json.extensions = {
      VRMC_vrm: { specVersion: '1.0', meta, humanoid, expressions: {}, lookAt: { type: 'bone' } },
    };
    json.extensionsUsed = ['VRMC_vrm'];
    delete json.animations;
  });

/** three-vrm playing a VRMA file on an avatar. */
async function play(vrma: Uint8Array, avatar: Uint8Array) {
  const { vrm } = (await load(avatar)).userData;
  const [animation] = (await load(vrma)).userData.vrmAnimations;
  if (vrm.lookAt)
    vrm.scene.add(Object.assign(new VRMLookAtQuaternionProxy(vrm.lookAt), { name: 'gaze' }));
  const seek = player(vrm.scene, createVRMAnimationClip(animation, vrm));
  return (time: number) => {
    seek(time);
    vrm.humanoid.update();
    const bone = (joint: number) => vrm.humanoid.getRawBoneNode(VRM_BONES[joint]);
    return { vrm, bone, at: (joint: number) => where(bone(joint)) };
  };
}

test('three.js plays our glTF with the same joint positions', async () => {
  const motion = randomMotion(1);
  const { scene, animations } = await load(await writeGlb(motion));
  const [seek, expected] = [player(scene, animations[0]), positionsOf(motion)];
  for (let frame = 0; frame < motion.frames; frame++) {
    seek(frame / motion.fps);
    expectClose(
      JOINT_NAMES.flatMap((name) => where(scene.getObjectByName(name))),
      JOINT_NAMES.flatMap((_, joint) => expected(frame, joint)),
      1e-5,
    );
  }
});

describe('writing', () => {
  test.for([
    ['face values and a mask', waveMotion()],
    ['29.97 fps', randomMotion(1, 40, 29.97)],
    ['a still pose', createMotion(5, 12.5)],
    ['one frame', randomMotion(2, 1)],
  ] as const)('%s passes the Khronos validator and reads back', async ([, motion]) => {
    const bytes = await writeVrma(withOneGaze(motion));
    expect((await validateBytes(bytes)).issues).toMatchObject({ numErrors: 0, numWarnings: 0 });
    const read = await readGlbMotion(bytes);
    expectSameMotion(read, motion, 1e-4);
    expectClose(forwardKinematics(read).positions, forwardKinematics(motion).positions, 1e-5);
    expect([read.face, read.valid]).toEqual([motion.face, motion.valid]);
  });

  test('declares every bone but the eyes, and moves only the hips from their place', async () => {
    const { extensions, animations } = jsonOf(await writeVrma(randomMotion(1)));
    const { specVersion, humanoid, lookAt } = extensions.VRMC_vrm_animation;
    expect(specVersion).toBe('1.0');
    expect([...Object.keys(humanoid.humanBones), 'leftEye', 'rightEye'].sort()).toEqual(
      Object.values(VRMHumanBoneName).sort(),
    );
    const targets = animations[0].channels.map(({ target }) => target);
    expect(targets.filter(({ path }) => path !== 'rotation')).toEqual([
      { node: humanoid.humanBones.hips.node, path: 'translation' },
    ]);
    expect(targets).toContainEqual({ node: lookAt.node, path: 'rotation' });
  });

  test('rests in a symmetrical T-pose with level arms and fingers, and thumbs at 45°', async () => {
    const { scene } = await load(await writeVrma(createMotion(1, 30)));
    const at = (joint: number) => where(scene.getObjectByName(VRM_BONES[joint]));
    for (const joint of BODY.filter((joint) => JOINT_NAMES[joint].startsWith('left'))) {
      const name = JOINT_NAMES[joint];
      const [x, y, z] = at(JOINT[name.replace('left', 'right')]);
      expectClose(at(joint), [-x, y, z], 1e-3, name);
      if (!/elbow|wrist|middle1|[23]$/.test(name)) continue;
      const expected = [1, 0, name.includes('thumb') ? 1 : 0];
      expect(degreesBetween(at(PARENTS[joint]), at(joint), [0, 0, 0], expected), name).toBeLessThan(
        0.1,
      );
    }
    expect(at(JOINT.left_shoulder)[1]).toBeLessThan(REST_JOINTS[JOINT.left_shoulder][1] - 0.02);
  });

  test('three-vrm plays it with the same joint positions', async () => {
    const motion = randomMotion(3);
    const bytes = await writeVrma(motion);
    const [seek, expected] = [await play(bytes, avatarOf(bytes)), positionsOf(motion)];
    for (let frame = 0; frame < motion.frames; frame++) {
      const { at } = seek(frame / motion.fps);
      expectClose(
        BODY.flatMap(at),
        BODY.flatMap((joint) => expected(frame, joint)),
        1e-5,
      );
    }
  });

  test('three-vrm looks where the eyes do, on average', async () => {
    const bytes = await writeVrma(
      posed({ left_eye_smplhf: [0, 0.2, 0], right_eye_smplhf: [0, 0.4, 0] }, 2),
    );
    const { vrm } = (await play(bytes, avatarOf(bytes)))(0);
    const gaze = vrm.lookAt.getLookAtWorldDirection(new Vector3());
    expectClose(gaze.toArray(), [Math.sin(0.3), 0, Math.cos(0.3)], 1e-5);
  });
});

describe('reading', () => {
  /** The same file with every bone's axes turned by 90°, which changes nothing that is seen. */
  function withRolledBones(bytes: Uint8Array) {
    const roll = new Quaternion().setFromAxisAngle(new Vector3(1, 0, 0), Math.PI / 2);
    return editGlb(bytes, (json, floats) => {
      const gaze = json.extensions.VRMC_vrm_animation.lookAt.node;
      const rolled = (node: number, values: ArrayLike<number>, at = 0) => {
        const turn = new Quaternion().fromArray(values, at).multiply(roll);
        return (node ? turn.premultiply(roll.clone().invert()) : turn).toArray();
      };
      json.nodes.forEach((node, i) => {
        if (i !== gaze) node.rotation = rolled(i, [0, 0, 0, 1]);
        if (i)
          node.translation = new Vector3(...node.translation)
            .applyQuaternion(roll.clone().invert())
            .toArray();
      });
      const [{ channels, samplers }] = json.animations;
      for (const { target, sampler } of channels) {
        if (target.path !== 'rotation' || target.node === gaze) continue;
        const values = floats(samplers[sampler].output);
        for (let at = 0; at < values.length; at += 4)
          values.set(rolled(target.node, values, at), at);
      }
    });
  }

  test('bone roll changes nothing, so wrists and ankles do not twist', async () => {
    const motion = withOneGaze(randomMotion(4));
    const rolled = withRolledBones(await writeVrma(motion));
    expect(jsonOf(rolled).nodes[0].rotation[0]).toBeCloseTo(Math.SQRT1_2);
    expectSameMotion(await readGlbMotion(rolled), motion, 1e-4);
  });

  test("three-vrm's own file, with its rotated rest pose, moves as three-vrm plays it", async (context) => {
    const bytes = readFileSync(testData(context, 'bodies/avatars/three-vrm_test.vrma'));
    const motion = await readGlbMotion(bytes);
    expect(motion).toMatchObject({ fps: 30, frames: 91 });
    const [ours, seek] = [positionsOf(motion), await play(bytes, avatarOf(bytes))];
    const limbs = BODY.filter((joint) =>
      /knee|ankle|elbow|wrist|middle1|_\D+[23]$/.test(JOINT_NAMES[joint]),
    );
    for (const frame of [0, 7, 15, 22, 75]) {
      const { at, vrm } = seek(frame / 30);
      for (const joint of limbs) {
        const parent = PARENTS[joint];
        const error = degreesBetween(
          ours(frame, parent),
          ours(frame, joint),
          at(parent),
          at(joint),
        );
        expect(error, JOINT_NAMES[joint]).toBeLessThan(0.2);
      }
      const eye = new Quaternion().fromArray(
        motion.rotations,
        (frame * 55 + JOINT.right_eye_smplhf) * 4,
      );
      expectClose(
        new Vector3(0, 0, 1).applyQuaternion(eye).toArray(),
        vrm.lookAt.getLookAtWorldDirection(new Vector3()).toArray(),
        1e-4,
      );
      // The palms face down and the soles lie flat, as in the file.
      const { rotations } = forwardKinematics(motion);
      for (const joint of [JOINT.left_wrist, JOINT.left_ankle, JOINT.right_ankle]) {
        const up = new Vector3(0, 1, 0).applyQuaternion(
          new Quaternion().fromArray(rotations, (frame * 55 + joint) * 4),
        );
        expect(up.y).toBeGreaterThan(0.99);
      }
    }
    expect(ours(0, JOINT.left_ankle)[1]).toBeCloseTo(REST_JOINTS[JOINT.left_ankle][1], 3);
    expect(
      Math.abs(ours(15, JOINT.right_wrist)[1] - ours(0, JOINT.right_wrist)[1]),
    ).toBeGreaterThan(0.3);
  });

  test('the first of several animations is read', async () => {
    const motion = withOneGaze(randomMotion(5));
    const bytes = editGlb(await writeVrma(motion), ({ animations }) =>
      animations.push({
        ...animations[0],
        name: 'hips',
        channels: animations[0].channels.slice(0, 1),
      }),
    );
    expectSameMotion(await readGlbMotion(bytes), motion, 1e-4);
    const hips = await readGlbMotion(bytes, { animation: 'hips' });
    expectClose(hips.rotations.subarray(0, 4), [0, 0, 0, 1], 1e-6);
  });

  test.for(['1.0', '0.x'])(
    'a VRM %s avatar with an animation is read by its declared bones',
    async (version) => {
      const motion = posed({ left_shoulder: [0, -1.3, 0], left_thumb1: [0, 0.4, 0] }, 2);
      const bytes = editGlb(await writeVrma(motion), (json) => {
        const { humanoid } = json.extensions.VRMC_vrm_animation;
        json.nodes.forEach((node) => (node.name = 'Bone'));
        json.extensions = { VRMC_vrm: { humanoid } };
        if (version === '1.0') return;
        const humanBones = Object.entries(humanoid.humanBones).map(([bone, { node }]) => ({
          bone: bone
            .replace('ThumbProximal', 'ThumbIntermediate')
            .replace('Metacarpal', 'Proximal'),
          node,
        }));
        json.extensions = { VRM: { humanoid: { humanBones } } };
        json.nodes.push({ rotation: [0, 1, 0, 0], children: [0] });
      });
      expect(humanoidOf(jsonOf(bytes)).version).toBe(version);
      expectSameMotion(await readGlbMotion(bytes), motion, 1e-4);
    },
  );

  test('a joint map overrides the declared bones, unless it is for another skeleton', async () => {
    const motion = posed({ neck: [0, 0.5, 0] }, 2);
    const bytes = await writeVrma(motion);
    expectSameMotion(await readGlbMotion(bytes, { map: { head: 'Kopf' } }), motion, 1e-4);
    const folded = await readGlbMotion(bytes, { map: { head: 'head', neck: null } });
    expectSameMotion({ ...folded, pelvis: motion.pelvis }, posed({ head: [0, 0.5, 0] }, 2), 1e-4);
  });

  test('expressions are said to be left out', async (context) => {
    const notes = [];
    const onNote = (note) => notes.push(note);
    await readGlbMotion(await writeVrma(createMotion(2, 30)), { onNote });
    await readGlbMotion(readFileSync(testData(context, 'bodies/avatars/three-vrm_test.vrma')), {
      onNote,
    });
    expect(notes).toEqual([expect.stringContaining('expressions are left out')]);
  });

  test('a file with expressions alone is refused', async () => {
    const bytes = editGlb(
      await writeVrma(waveMotion()),
      (json) => delete json.extensions.VRMC_vrm_animation.humanoid,
    );
    await expect(readGlbMotion(bytes)).rejects.toThrow('no humanoid bones');
  });

  test('every recorded avatar gives a motion if it has an animation, and is refused if not', async (context) => {
    const folder = testData(context, 'bodies/avatars');
    const files = readdirSync(folder);
    expect(files.length).toBeGreaterThanOrEqual(7);
    for (const file of files) {
      const bytes = readFileSync(join(folder, file));
      if (jsonOf(bytes).animations?.length)
        expect((await readGlbMotion(bytes)).frames).toBeGreaterThan(1);
      else await expect(readGlbMotion(bytes), file).rejects.toThrow('holds no animation');
    }
  });
});
