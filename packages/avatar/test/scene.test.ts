import { readFileSync } from 'node:fs';
import { buildScene, FACE_FPS, FACE_SHAPES, type Performer } from '@dyad/avatar';
import {
  createMotion,
  JOINT,
  JOINT_NAMES,
  PARENTS,
  POSE_SIZE,
  REST_JOINTS,
  type JointName,
} from '@dyad/smplx';
import { writeGlb } from '@dyad/smplx/gltf';
import { expectClose } from '@dyad/testing';
import { WebIO, type Document, type Node } from '@gltf-transform/core';
import { quat, vec3 } from 'gl-matrix';
import { validateBytes } from 'gltf-validator';
import { describe, expect, test } from 'vitest';

const people = ['a', 'b'].map(
  (name) =>
    new Uint8Array(
      readFileSync(new URL(`../../starter/assets/person-${name}.glb`, import.meta.url)),
    ),
);
const io = new WebIO();

/** One second in which the given joints turn steadily to these Euler angles, and the jaw opens. */
function performer(avatar: Uint8Array, pose: Partial<Record<JointName, number[]>> = {}): Performer {
  const motion = createMotion(31, 30);
  for (const [name, [x, y, z]] of Object.entries(pose)) {
    for (let frame = 0; frame <= 30; frame++) {
      const t = frame / 30;
      motion.rotations.set(
        quat.fromEuler([], t * x, t * y, t * z),
        frame * POSE_SIZE + 4 * JOINT[name],
      );
    }
  }
  const face = new Float32Array(2 * FACE_FPS * FACE_SHAPES.length);
  for (let at = face.length / 4; at < face.length; at += 4) face.set([0.8, 0.2, 0, 1], at);
  return { avatar, motion, face };
}

/** Reads a scene and sets every animated property to its last key. */
async function atEnd(glb: Uint8Array): Promise<Document> {
  const document = await io.readBinary(glb);
  for (const channel of document.getRoot().listAnimations()[0].listChannels()) {
    const [node, keys] = [channel.getTargetNode(), channel.getSampler().getOutput()];
    const last = (back: number) => keys.getElement(keys.getCount() - back, []);
    if (channel.getTargetPath() === 'rotation') node.setRotation(last(1));
    else if (channel.getTargetPath() === 'translation') node.setTranslation(last(1));
    else
      node.setWeights(
        node
          .getMesh()
          .getWeights()
          .map((_, i, all) => last(all.length - i)[0]),
      );
  }
  return document;
}

function find(document: Document, top: string, name = top): Node {
  const nodes: Node[] = [];
  document
    .getRoot()
    .listNodes()
    .find((node) => node.getName() === top)
    .traverse((node) => nodes.push(node));
  return nodes.find((node) => node.getName() === name);
}

const degrees = (a: vec3, b: vec3) => (vec3.angle(a, b) * 180) / Math.PI;
const forward = (node: Node) => vec3.transformQuat([], [0, 0, 1], node.getWorldRotation());
const toward = (from: Node, to: Node) =>
  vec3.subtract([], to.getWorldTranslation(), from.getWorldTranslation());

async function errors(glb: Uint8Array) {
  const { issues } = await validateBytes(glb, { maxIssues: 0 });
  return issues.messages.filter(({ severity }) => severity === 0);
}

describe.each([0, 1])('default person %i', (index) => {
  test('is small, valid core glTF', async () => {
    expect(people[index].length).toBeLessThan(2.6e6);
    expect(await errors(people[index])).toEqual([]);
    expect((await io.binaryToJSON(people[index])).json.extensionsUsed).toBeUndefined();
  });

  test("has the default skeleton's limb directions, and nearly its proportions", async () => {
    const document = await io.readBinary(people[index]);
    const nodes = JOINT_NAMES.map((name) => find(document, 'pelvis', name));
    nodes.forEach((node, joint) => {
      expect(vec3.distance(node.getWorldTranslation(), REST_JOINTS[joint])).toBeLessThan(0.16);
      if (!/knee|ankle|shoulder|elbow|wrist|middle1|(left|right)_\D+[23]/.test(node.getName()))
        return;
      const bone = vec3.subtract([], REST_JOINTS[joint], REST_JOINTS[PARENTS[joint]]);
      expect(degrees(node.getTranslation(), bone), node.getName()).toBeLessThan(0.5);
    });
  });
});

describe('a scene', () => {
  const a = performer(people[0], { left_wrist: [-100, 0, 0], head: [6, 0, 0] });
  const b = performer(people[1], { right_elbow: [0, 90, 0] });
  b.motion.pelvis[30 * 3 + 2] += 0.1;

  test('passes the Khronos validator, with one animation as long as the motion', async () => {
    const { glb, missing } = await buildScene(a, b);
    expect(await errors(glb)).toEqual([]);
    expect(missing).toEqual({ a: [], b: [] });
    const animations = (await io.readBinary(glb)).getRoot().listAnimations();
    expect(animations).toHaveLength(1);
    expect(
      Math.max(...animations[0].listSamplers().map((sampler) => sampler.getInput().getMax([])[0])),
    ).toBe(1);
  });

  test('stands A left and B right, facing each other and slightly toward +Z', async () => {
    const document = await io.readBinary((await buildScene(a, b)).glb);
    const [left, right] = ['a', 'b'].map((name) => find(document, name, 'pelvis'));
    expect(toward(left, right)[0]).toBeCloseTo(1.2, 3);
    for (const [own, other] of [
      [left, right],
      [right, left],
    ]) {
      expect(degrees(forward(own), toward(own, other))).toBeLessThan(20);
      expect(forward(own)[2]).toBeGreaterThan(0.1);
    }
  });

  test("plays each motion in its owner's frame", async () => {
    const document = await atEnd((await buildScene(a, b, { distance: 2, openness: 0 })).glb);
    expect(find(document, 'a', 'pelvis').getWorldTranslation()[0]).toBeCloseTo(-1, 3);
    expect(find(document, 'b', 'pelvis').getWorldTranslation()[0]).toBeCloseTo(0.9, 1);
    const forearm = (name: string) =>
      toward(find(document, name, 'right_elbow'), find(document, name, 'right_wrist'));
    expect(degrees(forearm('a'), [0, 0, 1])).toBeLessThan(0.1);
    expect(degrees(forearm('b'), [-1, 0, 0])).toBeLessThan(0.1);
  });

  test('keys the face, and leaves the smile at rest', async () => {
    const document = await atEnd((await buildScene(a, b)).glb);
    expectClose(find(document, 'b_body').getWeights(), [0.8, 0.2, 0, 1, 1, 0.4], 0.004);
  });

  test("turns the eyes to the partner's, unless the motion moves them", async () => {
    const glancing = performer(people[1], { left_eye_smplhf: [0, 20, 0] });
    const document = await atEnd(
      (await buildScene(performer(people[0], { head: [3, 0, 0] }), glancing)).glb,
    );
    const [own, other] = [
      find(document, 'a', 'left_eye_smplhf'),
      find(document, 'b', 'right_eye_smplhf'),
    ];
    expect(degrees(forward(own), toward(own, other))).toBeLessThan(2);
    expectClose(
      find(document, 'b', 'left_eye_smplhf').getRotation(),
      quat.fromEuler([], 0, 20, 0),
      1e-4,
    );
  });

  test("spreads a wrist's roll along the forearm", async () => {
    const document = await atEnd((await buildScene(a, b)).glb);
    expectClose(
      find(document, 'a', 'left_elbow_twist1').getRotation(),
      quat.fromEuler([], -25, 0, 0),
      1e-4,
    );
    expectClose(
      find(document, 'a', 'left_elbow_twist2').getRotation(),
      quat.fromEuler([], -70, 0, 0),
      1e-4,
    );
  });

  test('animates avatars that lack morph targets, and reports which', async () => {
    const unblinking = await io.readBinary(people[0]);
    for (const primitive of find(unblinking, 'body').getMesh().listPrimitives()) {
      for (const target of primitive.listTargets())
        target.setName(target.getName().replace('Blink', 'Wide'));
    }
    const skeleton = await writeGlb(createMotion(1, 30));
    const { glb, missing } = await buildScene(
      { ...a, avatar: await io.writeBinary(unblinking) },
      { ...b, avatar: skeleton },
    );
    expect(missing).toEqual({ a: ['blink'], b: FACE_SHAPES });
    expect(await errors(glb)).toEqual([]);
    const document = await atEnd(glb);
    expectClose(find(document, 'a_body').getWeights(), [0.8, 0.2, 0, 0, 0, 0.4], 0.004);
    expectClose(
      find(document, 'b', 'right_elbow').getRotation(),
      quat.fromEuler([], 0, 90, 0),
      1e-4,
    );
  });

  test('takes motions of different lengths and rates, and no face', async () => {
    const { glb } = await buildScene({ avatar: people[0], motion: createMotion(1, 25) }, b);
    expect(await errors(glb)).toEqual([]);
  });

  test('names the person and the cause of a mistake', async () => {
    await expect(buildScene(a, { ...b, avatar: people[1].subarray(0, 500) })).rejects.toThrow(
      /^Person B: .*not a whole/,
    );
    await expect(buildScene(a, { ...b, avatar: people[1].subarray(0, -500) })).rejects.toThrow(
      /^Person B: .*not a whole/,
    );
    await expect(buildScene({ ...a, face: new Float32Array(5) }, b)).rejects.toThrow(
      /^Person A: .*4 finite weights/,
    );
    await expect(buildScene({ ...a, motion: createMotion(0, 30) }, b)).rejects.toThrow(
      /^Person A: .*no frames/,
    );
    await expect(buildScene(a, b, { distance: 0 })).rejects.toThrow(/positive distance/);
  });
});
