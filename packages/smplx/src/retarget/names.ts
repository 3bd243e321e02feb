import { JOINT, JOINT_NAMES, type JointName } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import type { JointMap } from './joint-map.js';
import { pathTo, positionOf, restPose, type RigNode, toWorld } from './rig.js';

/**
 * The parts of a limb from the trunk outwards, each with what Biped, DAZ, Mixamo, VRM and SMPL-X
 * call it, after `parseName`. Rigs disagree on "shoulder" and "foot", so each part is looked for
 * below the one before it, and the first alias that is found wins.
 */
const LEG = {
  hip: ['thigh', 'upleg', 'upperleg', 'hip'],
  knee: ['knee', 'calf', 'shin', 'lowerleg', 'leg'],
  ankle: ['ankle', 'foot'],
  foot: ['toebase', 'toes', 'toe0', 'toe', 'ball', 'foot'],
};
const ARM = {
  shoulder: ['upperarm', 'shldr', 'uparm', 'arm', 'shoulder'],
  elbow: ['forearm', 'lowerarm', 'elbow'],
  wrist: ['wrist', 'hand'],
};
const COLLAR = ['collar', 'clavicle', 'shoulder'];
const PELVIS = ['pelvis', 'hips', 'hip'];
/** In the order that Biped numbers them. */
const FINGERS = {
  thumb: ['thumb'],
  index: ['index'],
  middle: ['middle', 'mid'],
  ring: ['ring'],
  pinky: ['pinky', 'little'],
};

const SIDES = ['left', 'right'] as const;
type Side = (typeof SIDES)[number];

const REQUIRED: readonly JointName[] = [
  'pelvis',
  'head',
  ...SIDES.flatMap((side) =>
    (['hip', 'knee', 'ankle', 'shoulder', 'elbow', 'wrist'] as const).map(
      (part) => `${side}_${part}` as const,
    ),
  ),
];

/** "mixamorig:LeftForeArm", "Bip01 L Forearm", "lForeArm" and "forearm.L" all read the same. */
function parseName(name: string): { side?: Side; part: string } {
  const words = name
    .replace(/^.*[:|]/, '')
    .replace(/^(mixamorig\d*|bip\d+|j_(bip|adj)(_c(?=_))?)/i, '')
    .replace(/^(left|right)/i, '$1 ')
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/^([LR])([A-Z][a-z])/, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/);
  const isSide = (side: Side, word: string): boolean => word === side || word === side[0];
  const side = SIDES.find((side) => words.some((word) => isSide(side, word)));
  return { side, part: words.filter((word) => !side || !isSide(side, word)).join('') };
}

function fingerAliases(finger: string, number: number, segment: number): string[] {
  const phalanges =
    finger === 'thumb'
      ? ['metacarpal', 'proximal', 'distal']
      : ['proximal', 'intermediate', 'distal'];
  return [
    ...FINGERS[finger as keyof typeof FINGERS].flatMap((name) => [
      `${name}${segment + 1}`,
      `${name}0${segment + 1}`,
      `hand${name}${segment + 1}`,
      name + phalanges[segment],
      // VRM 0.x names the thumb's bones as it names a finger's.
      name + ['proximal', 'intermediate', 'distal'][segment],
    ]),
    `finger${number}${segment || ''}`,
  ];
}

/** For each of the 55 joints, the node that drives it, or -1. */
export function placeJoints(nodes: readonly RigNode[], map: JointMap = {}): number[] {
  const rest = toWorld(nodes, restPose(nodes));
  const names = nodes.map((node) => parseName(node.name));
  const sources = JOINT_NAMES.map(() => -1);
  const find = (aliases: string[], side: Side | undefined, above = -1): number => {
    for (const alias of aliases) {
      const found = names.findIndex(
        (name, node) =>
          name.part === alias &&
          name.side === side &&
          (above < 0 || pathTo(nodes, nodes[node].parent).includes(above)),
      );
      if (found >= 0) return found;
    }
    return -1;
  };
  const matchChain = (side: Side, parts: [string, string[]][], above: number): number => {
    for (const [part, aliases] of parts) {
      above = sources[JOINT[`${side}_${part}` as JointName]] = find(aliases, side, above);
      if (above < 0) break;
    }
    return above;
  };

  if (names.filter(({ part }) => part === 'head').length > 1) {
    throw new Error('The file holds more than one skeleton; export one person to a file.');
  }
  const head = find(['head'], undefined);
  const trunk = pathTo(nodes, head);
  sources[JOINT.head] = head;
  sources[JOINT.pelvis] = trunk.findLast((node) => PELVIS.includes(names[node].part)) ?? -1;
  sources[JOINT.neck] = trunk.find((node) => names[node].part.startsWith('neck')) ?? -1;
  if (head >= 0) sources[JOINT.jaw] = find(['jaw'], undefined, head);
  for (const side of SIDES) {
    matchChain(side, Object.entries(LEG), -1);
    const wrist = matchChain(side, Object.entries(ARM), -1);
    if (wrist < 0 || head < 0) continue;
    const aboveArm = pathTo(nodes, nodes[sources[JOINT[`${side}_shoulder`]]].parent);
    sources[JOINT[`${side}_collar`]] =
      aboveArm.find((node) => COLLAR.includes(names[node].part)) ?? -1;
    matchChain(side, [['eye_smplhf', ['eye', 'eyesmplhf', 'faceeye']]], head);
    Object.keys(FINGERS).forEach((finger, number) => {
      const segments = [0, 1, 2].map((segment): [string, string[]] => [
        `${finger}${segment + 1}`,
        fingerAliases(finger, number, segment),
      ]);
      matchChain(side, segments, wrist);
    });
  }

  for (const [joint, bone] of Object.entries(map)) {
    sources[JOINT[joint as JointName]] = nodes.findIndex((node) => node.name === bone);
  }
  const missing = REQUIRED.find((name) => sources[JOINT[name]] < 0);
  if (missing) {
    throw new Error(
      `No bone was recognised as the ${missing.replace('_', ' ')}; name the bones as Mixamo, VRM, Biped, DAZ or SMPL-X does.`,
    );
  }
  const top = sources[JOINT.neck] < 0 ? head : sources[JOINT.neck];
  const toArm = pathTo(nodes, sources[JOINT.left_shoulder]);
  const spine = trunk
    .slice(trunk.indexOf(sources[JOINT.pelvis]), trunk.indexOf(top))
    .filter((node) => toArm.includes(node));
  const height = (node: number): number => positionOf(rest, node)[1];
  matchSpine(sources, spine, height, height(top));
  return sources;
}

/**
 * Spines have from one bone to five, so each of ours follows the one that spans its middle.
 * The last follows the last, which carries the shoulders.
 */
function matchSpine(
  sources: number[],
  spine: number[],
  height: (node: number) => number,
  top: number,
): void {
  const ours = (joint: number): number => REST_JOINTS[joint][1];
  const bottom = height(sources[JOINT.left_hip]);
  const scale = (top - bottom) / (ours(JOINT.neck) - ours(JOINT.left_hip));
  for (const [joint, end] of [
    [JOINT.spine1, JOINT.spine2],
    [JOINT.spine2, JOINT.spine3],
  ]) {
    const middle = bottom + scale * ((ours(joint) + ours(end)) / 2 - ours(JOINT.left_hip));
    sources[joint] = spine.findLast((node) => height(node) <= middle) ?? -1;
  }
  sources[JOINT.spine3] = spine.at(-1) ?? -1;
}
