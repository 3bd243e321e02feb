// Avatars made and played with three.js, which shares no code with the puppet.
import {
  axisAngleToQuat,
  createMotion,
  JOINT,
  PARENTS,
  REST_JOINTS,
  JOINT_NAMES,
  type JointName,
  type Motion,
  type Puppet,
} from '@dyad/smplx';
import { VRM_BONES } from '@dyad/smplx/gltf';
import { seeded } from '@dyad/testing';
import { VRMLoaderPlugin } from '@pixiv/three-vrm';
import { Object3D, Quaternion, Texture, Vector3 } from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { degreesBetween, positionsOf } from './helpers.js';

export const turn = (axis: number[], degrees: number) =>
  new Quaternion().setFromAxisAngle(new Vector3(...axis).normalize(), (degrees * Math.PI) / 180);

interface Design {
  /** Metres, before the root's scale. */
  hips?: number;
  /** The shin's share of the leg. */
  shin?: number;
  /** Degrees below level. */
  arms?: number;
  /** Degrees by which the knees are bent, with the feet still on the floor. */
  crouch?: number;
  /** Each bone's rest rotation in the world, given the way that it points. */
  roll?: (along: Vector3, joint: number) => Quaternion;
  without?: RegExp;
  root?: object;
  vrm?: '0.x' | '1.0';
}

/** The JSON of a humanoid with VRM's bone names, and proportions that are not ours. */
export function makeRig(design: Design = {}) {
  const { hips = 0.9, shin = 0.55, arms = 0, crouch = 0, without = /^$/, root = {}, vrm } = design;
  const offsets = REST_JOINTS.map((at, joint) =>
    new Vector3(...at).sub(new Vector3(...(REST_JOINTS[PARENTS[joint]] ?? at))),
  );
  for (const [side, x] of [
    ['left', 1],
    ['right', -1],
  ] as const) {
    const set = (part: string, ...offset: number[]) =>
      offsets[JOINT[`${side}_${part}`]].set(...offset);
    set('hip', 0.08 * x, -0.05, 0);
    set('knee', 0, -0.85 * (1 - shin), 0).applyQuaternion(turn([1, 0, 0], -crouch / 2));
    set('ankle', 0, -0.85 * shin, 0).applyQuaternion(turn([1, 0, 0], crouch / 2));
    set('foot', 0, -0.08, 0.13);
    set('shoulder', 0.13 * x, 0, 0);
    set('elbow', 0.3 * x, 0, 0);
    set('wrist', 0.22 * x, 0, 0);
    JOINT_NAMES.forEach((name, joint) => {
      if (name.startsWith(side) && /elbow|wrist|\d/.test(name))
        offsets[joint].applyQuaternion(turn([0, 0, 1], -x * arms));
    });
  }
  offsets[0].y = 0.15 + 0.85 * Math.cos((crouch * Math.PI) / 360);

  const top = new Object3D();
  const objects: Object3D[] = [];
  const places: Vector3[] = [];
  const back = turn([0, 1, 0], vrm === '0.x' ? 180 : 0);
  JOINT_NAMES.forEach((name, joint) => {
    const offset = offsets[joint].clone().multiplyScalar(hips).applyQuaternion(back);
    places.push(offset.add(places[PARENTS[joint]] ?? new Vector3()));
    const parent = objects[PARENTS[joint]] ?? top;
    const object = Object.assign(new Object3D(), { name: VRM_BONES[joint] });
    object.position.copy(places[joint]);
    const along = (offsets[PARENTS.indexOf(joint)] ?? offsets[joint]).clone().normalize();
    if (design.roll) object.quaternion.copy(design.roll(along, joint));
    if (!without.test(name)) parent.attach(object);
    objects.push(without.test(name) ? parent : object);
  });

  const all: Object3D[] = [];
  top.traverse((object) => all.push(object));
  const nodes = all.map(({ name, position, quaternion, children }) => ({
    name,
    translation: position.toArray(),
    rotation: quaternion.toArray(),
    ...(children.length && { children: children.map((child) => all.indexOf(child)) }),
  }));
  Object.assign(nodes[0], root);
  const json = { asset: { version: '2.0' }, scene: 0, scenes: [{ nodes: [0] }], nodes };
  return vrm ? asVrm(json, vrm) : json;
}

/** Declares the bones, and takes away the names that would give them away. */
function asVrm(json, version: '0.x' | '1.0') {
  const bones = json.nodes.slice(1).map(({ name }, i) => ({ bone: name, node: i + 1 }));
  json.nodes.forEach((node, i) => (node.name = `Bone ${i}`));
  const oldName = (bone: string) =>
    bone.replace('ThumbProximal', 'ThumbIntermediate').replace('Metacarpal', 'Proximal');
  const extensions =
    version === '0.x'
      ? {
          VRM: {
            meta: {},
            humanoid: {
              humanBones: bones.map(({ bone, node }) => ({ bone: oldName(bone), node })),
            },
          },
        }
      : {
          VRMC_vrm: {
            specVersion: '1.0',
            meta: { licenseUrl: 'https://vrm.dev/licenses/1.0/' },
            humanoid: {
              humanBones: Object.fromEntries(bones.map(({ bone, node }) => [bone, { node }])),
            },
          },
        };
  return { ...json, extensions, extensionsUsed: Object.keys(extensions) };
}

/** Loads bytes or JSON as a page would, but for the pictures, which Node cannot decode. */
export async function load(file: Uint8Array | object, { asVrm = false } = {}) {
  const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder);
  loader.register((parser) => {
    parser.loadTextureImage = async () => new Texture();
    return { name: 'no pictures' };
  });
  if (asVrm) loader.register((parser) => new VRMLoaderPlugin(parser));
  const data = file instanceof Uint8Array ? new Uint8Array(file).buffer : JSON.stringify(file);
  const gltf = await loader.parseAsync(data, '');
  return { ...gltf, nodes: await gltf.parser.getDependencies('node') };
}

/** The example in docs/avatars.md. */
export function show(
  { nodes, scene },
  puppet: Puppet,
  motion: Motion,
  frame: number,
  face?: number[],
) {
  const { rotations, hips, morphs } = puppet.pose(motion, frame, face);
  for (const { name, node } of puppet.bones) nodes[node].quaternion.fromArray(rotations[name]);
  nodes[puppet.bones[0].node].position.fromArray(hips);
  for (const { node, target, weight } of morphs)
    nodes[node].traverse((mesh) => mesh.morphTargetInfluences?.splice(target, 1, weight));
  scene.updateMatrixWorld(true);
}

/** Looks up where three.js has a joint's bone now. */
export function locator({ nodes }, puppet: Puppet) {
  return (joint: JointName): number[] =>
    nodes[puppet.bones.find((bone) => bone.joint === joint).node]
      .getWorldPosition(new Vector3())
      .toArray();
}

/** The most degrees by which a limb, hand or finger bone that the avatar has misses the motion's. */
export function worstLimb(
  at: (joint: JointName) => number[],
  puppet: Puppet,
  motion: Motion,
  frame: number,
) {
  const ours = positionsOf(motion);
  const misses = JOINT_NAMES.flatMap((name, joint) => {
    const from = JOINT_NAMES[PARENTS[joint]];
    if (!/_(knee|ankle|elbow|wrist|middle1|\D+[23])$/.test(name)) return [];
    if (puppet.lacks.joints.includes(name) || puppet.lacks.joints.includes(from)) return [];
    return degreesBetween(at(from), at(name), ours(frame, PARENTS[joint]), ours(frame, joint));
  });
  return misses.length >= 8 ? Math.max(...misses) : NaN;
}

/** A frame for each pose, which turns joints by degrees about an axis. */
export function poses(...frames: Partial<Record<JointName, [number[], number]>>[]): Motion {
  const motion = createMotion(frames.length, 30);
  frames.forEach((pose, frame) => {
    for (const [name, [axis, degrees]] of Object.entries(pose))
      motion.rotations.set(turn(axis, degrees).toArray(), 4 * (55 * frame + JOINT[name]));
  });
  return motion;
}

/** Everything above the legs moves at random, and the hips sway. The legs are left to `plantFeet`. */
export function gesturing(seed: number, frames: number): Motion {
  const random = seeded(seed);
  const motion = createMotion(frames, 30);
  for (let at = 0; at < 55 * frames; at++) {
    const reach = /shoulder|elbow|wrist/.test(JOINT_NAMES[at % 55]) ? 2 : at % 55 ? 0.5 : 0.2;
    axisAngleToQuat(
      motion.rotations,
      4 * at,
      [0, 0, 0].map(() => reach * (random() - 0.5)),
      0,
    );
  }
  motion.pelvis = motion.pelvis.map((value) => value + 0.1 * (random() - 0.5));
  return motion;
}
