import { createMotion, forwardKinematics, JOINT, PARENTS, REST_JOINTS } from '@dyad/smplx';
import { addMotion, addSkeleton, readGlbMotion, writeGlb } from '@dyad/smplx/gltf';
import { expectClose } from '@dyad/testing';
import { Document, WebIO } from '@gltf-transform/core';
import { validateBytes } from 'gltf-validator';
import { describe, expect, test } from 'vitest';
import {
  degreesBetween,
  expectSameMotion,
  positionsOf,
  randomMotion,
  waveMotion,
} from './helpers.js';
import { poseDocument } from './pose-document.js';

const io = new WebIO();

function rig(size = 1) {
  const document = new Document();
  const nodes = addSkeleton(
    document,
    REST_JOINTS.map(([x, y, z]) => [size * x, size * y, size * z]),
  );
  document.createScene().addChild(nodes[0]);
  return { document, nodes, animation: document.createAnimation('first') };
}

describe('writing', () => {
  test.for([
    ['face values and a mask', waveMotion()],
    ['29.97 fps', randomMotion(1, 40, 29.97)],
    ['a still pose', createMotion(5, 12.5)],
    ['one frame', randomMotion(2, 1)],
  ] as const)('%s passes the Khronos validator and reads back', async ([, motion]) => {
    const bytes = await writeGlb(motion);
    expect((await validateBytes(bytes)).issues).toMatchObject({ numErrors: 0, numWarnings: 0 });
    const read = await readGlbMotion(Buffer.concat([Buffer.of(0), bytes]).subarray(1));
    expectSameMotion(read, motion, 1e-6);
    expect([read.face, read.valid]).toEqual([motion.face, motion.valid]);
  });

  test.for([0.5, 1.5])('a rig %s times our size moves in proportion', async (size) => {
    const motion = randomMotion(3);
    const { document, nodes, animation } = rig(size);
    addMotion(document, animation, nodes.toReversed(), motion);
    expectSameMotion(await readGlbMotion(await io.writeBinary(document)), motion);
    poseDocument(document, 4 / 30);
    const expected = forwardKinematics(motion).positions.subarray(4 * 165, 5 * 165);
    expectClose(
      nodes.flatMap((node) => node.getWorldTranslation()),
      expected.map((value) => size * value),
      1e-5,
    );
  });

  test('a still joint takes one key', () => {
    const motion = createMotion(4, 30);
    motion.rotations.set([0, 0.6, 0, 0.8], JOINT.head * 4);
    const { document, nodes, animation } = rig();
    addMotion(document, animation, nodes, motion);
    const moving = animation
      .listChannels()
      .filter((channel) => channel.getSampler().getInput().getCount() > 1);
    expect(moving.map((channel) => channel.getTargetNode().getName())).toEqual(['pelvis', 'head']);
  });

  test('refuses a rig that would play wrongly', () => {
    const { document, nodes, animation } = rig();
    expect(() => addMotion(document, animation, nodes.slice(1), waveMotion())).toThrow('"pelvis"');
    nodes[JOINT.neck].setRotation([0, 0.6, 0, 0.8]);
    expect(() => addMotion(document, animation, nodes, waveMotion())).toThrow('"neck" is rotated');
  });
});

describe('reading', () => {
  /** How far the pelvis goes along X, when that is the file's only track. */
  async function travel(
    interpolation: 'STEP' | 'LINEAR' | 'CUBICSPLINE',
    times: number[],
    xs: number[],
  ) {
    const { document, nodes, animation } = rig();
    const buffer = document.createBuffer();
    const accessor = (values: number[]) =>
      document.createAccessor().setBuffer(buffer).setArray(Float32Array.from(values));
    const sampler = document
      .createAnimationSampler()
      .setInterpolation(interpolation)
      .setInput(accessor(times))
      .setOutput(accessor(xs.flatMap((x) => [x, 1, 0])).setType('VEC3'));
    const channel = document
      .createAnimationChannel()
      .setSampler(sampler)
      .setTargetNode(nodes[0])
      .setTargetPath('translation');
    animation.addSampler(sampler).addChannel(channel);
    const motion = await readGlbMotion(await io.writeBinary(document));
    return { fps: motion.fps, xs: motion.pelvis.filter((_, i) => i % 3 === 0) };
  }

  test.for([
    ['an A-pose', -1],
    ['a strict T-pose', 0],
  ] as const)("SMPL-X's names in %s are retargeted, not copied", async ([, slope]) => {
    const { document, nodes, animation } = rig();
    for (const [side, x] of [
      ['left', 0.2],
      ['right', -0.2],
    ] as const) {
      for (const part of ['elbow', 'wrist'] as const)
        nodes[JOINT[`${side}_${part}`]].setTranslation([x, 0.2 * slope, 0]);
    }
    addMotion(document, animation, nodes, randomMotion(4));
    const ours = positionsOf(await readGlbMotion(await io.writeBinary(document)));
    poseDocument(document, 4 / 30);
    for (const from of [JOINT.left_shoulder, JOINT.right_shoulder, JOINT.left_elbow]) {
      const to = PARENTS.indexOf(from);
      const [start, end] = [from, to].map((joint) => nodes[joint].getWorldTranslation());
      expect(degreesBetween(ours(4, from), ours(4, to), start, end)).toBeLessThan(0.11);
    }
  });

  test('keyframes are sampled at 30 fps from the first key, by their interpolation', async () => {
    const times = Array.from({ length: 61 }, (_, frame) => frame / 30);
    expectClose((await travel('LINEAR', [1, 3], [0, 2])).xs, times, 1e-6);
    expectClose((await travel('STEP', [0, 1, 2], [0, 1, 2])).xs, times.map(Math.floor), 1e-6);
    expectClose(
      (await travel('CUBICSPLINE', [0, 2], [0, 0, 1, 13, 10, 0])).xs,
      times.map((t) => t ** 3 + t),
      1e-5,
    );
  });

  test.for([12, 24, 29.97, 120])('finds %s fps from the keys, with some dropped', async (fps) => {
    const times = Array.from({ length: 200 }, (_, frame) => frame / fps).toSpliced(50, 20);
    expect(await travel('LINEAR', times, times)).toMatchObject({ fps, xs: { length: 200 } });
  });

  test('refuses an absurd length before making room for it', async () => {
    await expect(travel('LINEAR', [0, 1e9], [0, 1])).rejects.toThrow('at most 1000000');
  });

  test('rotations may be packed as 16-bit integers', async () => {
    const { document, nodes, animation } = rig();
    addMotion(document, animation, nodes, randomMotion(4));
    for (const output of animation.listSamplers().map((sampler) => sampler.getOutput())) {
      if (output.getType() !== 'VEC4') continue;
      output.setArray(Int16Array.from(output.getArray(), (value) => Math.round(value * 32767)));
      output.setNormalized(true);
    }
    expectSameMotion(await readGlbMotion(await io.writeBinary(document)), randomMotion(4), 2e-4);
  });

  test('one of several animations is read by name', async () => {
    const { document, nodes, animation } = rig();
    addMotion(document, animation, nodes, randomMotion(1));
    addMotion(document, document.createAnimation('second'), nodes, randomMotion(2));
    const bytes = await io.writeBinary(document);
    expectSameMotion(await readGlbMotion(bytes, { animation: 'second' }), randomMotion(2));
    await expect(readGlbMotion(bytes)).rejects.toThrow('2 animations ("first", "second")');
  });

  test('refuses damaged files, still ones and two people', async () => {
    const whole = await writeGlb(waveMotion());
    for (const bytes of [
      new Uint8Array(),
      whole.slice(0, 100),
      whole.slice(0, -40),
      whole.slice(4),
    ]) {
      await expect(readGlbMotion(bytes)).rejects.toThrow('cut short');
    }
    await expect(readGlbMotion(await io.writeBinary(new Document()))).rejects.toThrow(
      'no animation',
    );
    const { document, nodes, animation } = rig();
    addMotion(document, animation, nodes, waveMotion());
    addMotion(document, animation, addSkeleton(document), waveMotion());
    await expect(readGlbMotion(await io.writeBinary(document))).rejects.toThrow(
      'more than one skeleton',
    );
  });
});
