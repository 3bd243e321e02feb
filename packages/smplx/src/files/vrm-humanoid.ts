import { JOINT_NAMES } from '../joints.js';

/** The bones that a VRM or VRMA file declares. */
export interface Humanoid {
  /** A `0.x` avatar faces -Z, and the others +Z. */
  version: '0.x' | '1.0' | 'vrma';
  /** [55] each joint's index among the file's nodes, or -1. */
  nodes: number[];
}

const PARTS: Record<string, string | undefined> = {
  pelvis: 'hips',
  spine1: 'spine',
  spine2: 'chest',
  spine3: 'upperChest',
  hip: 'UpperLeg',
  knee: 'LowerLeg',
  ankle: 'Foot',
  foot: 'Toes',
  collar: 'Shoulder',
  shoulder: 'UpperArm',
  elbow: 'LowerArm',
  wrist: 'Hand',
  eye_smplhf: 'Eye',
  index: 'Index',
  middle: 'Middle',
  ring: 'Ring',
  pinky: 'Little',
  thumb: 'Thumb',
};
const FINGER = ['Proximal', 'Intermediate', 'Distal'];
const THUMB = ['Metacarpal', 'Proximal', 'Distal'];

function boneNames(thumb: string[]): string[] {
  return JOINT_NAMES.map((name) => {
    const [, side = '', part] = /^(?:(left|right)_)?(.*)$/.exec(name) ?? [];
    if (!side || !/\d$/.test(part)) return side + (PARTS[part] ?? part);
    const finger = part.slice(0, -1);
    return side + PARTS[finger] + (finger === 'thumb' ? thumb : FINGER)[Number(part.at(-1)) - 1];
  });
}

/** What VRM 1.0 calls each of the 55 joints. */
export const VRM_BONES: readonly string[] = boneNames(THUMB);
/** VRM 0.x names the thumb's bones as it names a finger's. */
const VRM0_BONES: readonly string[] = boneNames(FINGER);

type Bones = Record<string, { node?: unknown } | undefined>;
interface Extensions {
  VRM?: { humanoid?: { humanBones?: ({ bone?: string; node?: unknown } | undefined)[] } };
  VRMC_vrm?: { humanoid?: { humanBones?: Bones } };
  VRMC_vrm_animation?: { humanoid?: { humanBones?: Bones }; lookAt?: { node?: unknown } };
}

/** The humanoid in a glTF file's JSON; `undefined` for plain glTF. */
export function humanoidOf(json: { nodes?: unknown[]; extensions?: object }): Humanoid | undefined {
  const { VRM, VRMC_vrm, VRMC_vrm_animation } = (json.extensions ?? {}) as Extensions;
  const index = (bone: string, node: unknown): number => {
    // Exporters of VRM 0.x write -1 for a bone that is absent.
    if (node === undefined || node === -1) return -1;
    if (typeof node === 'number' && json.nodes?.[node]) return node;
    throw new Error(`The humanoid's "${bone}" is not one of the file's nodes; export it again.`);
  };
  const current = VRMC_vrm ?? VRMC_vrm_animation;
  if (current) {
    return {
      version: VRMC_vrm ? '1.0' : 'vrma',
      nodes: VRM_BONES.map((bone) => index(bone, current.humanoid?.humanBones?.[bone]?.node)),
    };
  }
  if (!VRM) return undefined;
  const listed = VRM.humanoid?.humanBones;
  const bones = Array.isArray(listed) ? listed : [];
  return {
    version: '0.x',
    nodes: VRM0_BONES.map((bone) => index(bone, bones.find((entry) => entry?.bone === bone)?.node)),
  };
}

/** The node whose rotation is the gaze of a VRMA file, or -1. */
export function gazeNodeOf(json: { extensions?: object }): number {
  const node = (json.extensions as Extensions | undefined)?.VRMC_vrm_animation?.lookAt?.node;
  return typeof node === 'number' ? node : -1;
}
