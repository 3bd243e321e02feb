import { type Accessor, type Animation, Document, type Node, WebIO } from '@gltf-transform/core';
import { vec3 } from 'gl-matrix';
import { legLength } from '../bones.js';
import { JOINT_COUNT, JOINT_NAMES, PARENTS, type RestJoints } from '../joints.js';
import { checkMotion, type Motion, POSE_SIZE } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import { alignQuatSigns, normalizeQuat } from '../rotations.js';
import { checkFrameCount } from './limits.js';

/** glTF has no place for face values or the validity mask, so they travel in named accessors. */
export const FACE_ACCESSOR = 'dyad_face';
export const VALID_ACCESSOR = 'dyad_valid';

function createAccessor(
  document: Document,
  type: 'SCALAR' | 'VEC3' | 'VEC4' | 'MAT4',
  values: Float32Array<ArrayBuffer> | Uint8Array<ArrayBuffer>,
): Accessor {
  const buffer = document.getRoot().listBuffers()[0] ?? document.createBuffer();
  return document.createAccessor().setType(type).setArray(values).setBuffer(buffer);
}

/** Creates the 55 joints as nodes, in joint order. The first, the pelvis, is for you to place. */
export function addSkeleton(document: Document, rest: RestJoints = REST_JOINTS): Node[] {
  const nodes = JOINT_NAMES.map((name) => document.createNode(name));
  nodes.forEach((node, joint) => {
    const [x, y, z] = vec3.subtract([0, 0, 0], rest[joint], rest[PARENTS[joint]] ?? [0, 0, 0]);
    node.setTranslation([x, y, z]);
    if (joint > 0) nodes[PARENTS[joint]].addChild(node);
  });
  return nodes;
}

function isConstant(values: Float32Array, width: number): boolean {
  for (let i = width; i < values.length; i++) {
    if (!(Math.abs(values[i] - values[i % width]) < 1e-7)) return false;
  }
  return true;
}

/** [frames, 4] without the sign flips that some players would spin through. */
function rotationTrack(motion: Motion, joint: number): Float32Array<ArrayBuffer> {
  const track = new Float32Array(motion.frames * 4);
  for (let frame = 0; frame < motion.frames; frame++) {
    normalizeQuat(track, frame * 4, motion.rotations, frame * POSE_SIZE + joint * 4);
  }
  alignQuatSigns(track, 1);
  return track;
}

/**
 * Adds channels to `animation` that play `motion` on a rig of any proportions.
 *
 * `jointNodes` holds nodes named as `JOINT_NAMES`, in any order, unrotated at rest and with bones
 * that point as ours do. The pelvis moves from its rest position, by distances scaled to the legs.
 */
export function addMotion(
  document: Document,
  animation: Animation,
  jointNodes: readonly Node[],
  motion: Motion,
): void {
  checkMotion(motion);
  checkFrameCount(motion.frames);
  const nodes = JOINT_NAMES.map((name) => {
    const node = jointNodes.find((candidate) => candidate.getName() === name);
    if (!node)
      throw new Error(`The rig has no node called "${name}"; it needs all 55 SMPL-X joints.`);
    if (Math.abs(node.getRotation()[3]) < 1 - 1e-6) {
      throw new Error(
        `The rig's "${name}" is rotated at rest; its joints must be aligned with the world.`,
      );
    }
    return node;
  });

  const times = Float32Array.from({ length: motion.frames }, (_, frame) => frame / motion.fps);
  const everyFrame = createAccessor(document, 'SCALAR', times);
  let firstFrame: Accessor | undefined;
  const addTrack = (
    node: Node,
    path: 'rotation' | 'translation',
    input: Accessor,
    values: Float32Array<ArrayBuffer>,
  ): void => {
    const output = createAccessor(document, path === 'rotation' ? 'VEC4' : 'VEC3', values);
    const sampler = document
      .createAnimationSampler()
      .setInput(input)
      .setOutput(output)
      .setInterpolation('LINEAR');
    const channel = document
      .createAnimationChannel()
      .setTargetNode(node)
      .setTargetPath(path)
      .setSampler(sampler);
    animation.addSampler(sampler).addChannel(channel);
  };

  const rest: vec3[] = [];
  nodes.forEach((node, joint) =>
    rest.push(vec3.add([0, 0, 0], rest[PARENTS[joint]] ?? [0, 0, 0], node.getTranslation())),
  );
  const scale = legLength((joint) => rest[joint]) / legLength((joint) => REST_JOINTS[joint]);
  const travel = motion.pelvis.map(
    (value, i) => rest[0][i % 3] + scale * (value - REST_JOINTS[0][i % 3]),
  );
  // This track keeps every key even when it is still, since it gives the animation its length.
  addTrack(nodes[0], 'translation', everyFrame, travel);

  for (let joint = 0; joint < JOINT_COUNT; joint++) {
    const track = rotationTrack(motion, joint);
    if (isConstant(track, 4)) {
      firstFrame ??= createAccessor(document, 'SCALAR', Float32Array.of(0));
      addTrack(nodes[joint], 'rotation', firstFrame, track.slice(0, 4));
    } else {
      addTrack(nodes[joint], 'rotation', everyFrame, track);
    }
  }
  animation.setExtras({ ...animation.getExtras(), fps: motion.fps });
}

export function addFaceAndMask(document: Document, { face, valid }: Motion): void {
  if (face?.width) createAccessor(document, 'SCALAR', face.values.slice()).setName(FACE_ACCESSOR);
  if (valid) createAccessor(document, 'SCALAR', valid.slice()).setName(VALID_ACCESSOR);
}

/** The motion as a binary glTF file: our skeleton, no mesh, one animation. */
export async function writeGlb(motion: Motion): Promise<Uint8Array> {
  const document = new Document();
  const nodes = addSkeleton(document);
  document.getRoot().setDefaultScene(document.createScene().addChild(nodes[0]));
  addMotion(document, document.createAnimation('motion'), nodes, motion);

  // A skin, even with no mesh, tells an importer that the nodes are bones.
  const inverseBinds = REST_JOINTS.flatMap(([x, y, z]) => [
    1,
    0,
    0,
    0,
    0,
    1,
    0,
    0,
    0,
    0,
    1,
    0,
    -x,
    -y,
    -z,
    1,
  ]);
  const skin = document.createSkin('smplx').setSkeleton(nodes[0]);
  skin.setInverseBindMatrices(createAccessor(document, 'MAT4', Float32Array.from(inverseBinds)));
  for (const node of nodes) skin.addJoint(node);

  addFaceAndMask(document, motion);
  return new WebIO().writeBinary(document);
}
