import { vec3 } from 'gl-matrix';
import { JOINT, JOINT_NAMES, type JointName } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import { type BoneName, readBoneNames, type Side, SIDES } from './bone-names.js';
import { findFingers, FINGERS } from './fingers.js';
import { isMapFor, type JointMap, type MapOptions, parseJointMap } from './joint-map.js';
import {
  checkRigSize,
  nodesBelow,
  pathTo,
  positionOf,
  restPose,
  type RigClip,
  type RigNode,
  toWorld,
} from './rig.js';

/**
 * What rigs call the joints of a limb, from its end inwards. They disagree on "shoulder", "leg" and
 * "foot", so each joint is looked for above the one before it, and the first alias found wins.
 */
const LEG = {
  ankle: ['ankle', 'foot'],
  knee: ['knee', 'calf', 'shin', 'lowerleg', 'lowleg', 'leg'],
  hip: ['thigh', 'upleg', 'upperleg', 'leg', 'hip'],
};
const ARM = {
  wrist: ['wrist', 'hand'],
  elbow: ['forearm', 'lowerarm', 'lowarm', 'elbow'],
  shoulder: ['upperarm', 'shldr', 'uparm', 'arm', 'shoulder'],
};
/** "toe31" is the base of MakeHuman's middle toe. */
const TOES = ['toebase', 'toes', 'toe0', 'toe31', 'toe', 'ball', 'foot'];
const COLLAR = ['collar', 'clavicle', 'shoulder'];
const PELVIS = ['pelvis', 'hips', 'hip'];
const EYE = ['eye', 'eyesmplhf', 'faceeye'];
const JAW = ['jaw', 'lowerjaw', 'jawroot'];

const sided = (side: Side, part: string): number => JOINT[`${side}_${part}` as JointName];

const REQUIRED = [
  JOINT.pelvis,
  JOINT.head,
  ...SIDES.flatMap((side) => Object.keys({ ...LEG, ...ARM }).map((part) => sided(side, part))),
].sort((a, b) => a - b);

/** A search for our joints among one skeleton's nodes. */
interface Search {
  nodes: readonly RigNode[];
  names: readonly BoneName[];
  /** [55] the node of each joint that is settled, -1 for none. */
  sources: (number | undefined)[];
}

/**
 * For each of the 55 joints, the index of the node that stands for it, or -1. One bone of a short
 * spine may stand for several joints, the pelvis included. Throws unless there are hips, a head and
 * three bones to a limb.
 *
 * `declared` holds the nodes that the file itself names, as VRM does; `map` overrides both.
 */
export function placeJoints(
  nodes: readonly RigNode[],
  map: JointMap = {},
  declared: readonly number[] = [],
): number[] {
  checkRigSize(nodes);
  const search: Search = { nodes, names: readBoneNames(nodes), sources: [...declared] };
  for (const [joint, bone] of Object.entries(parseJointMap(map))) {
    search.sources[JOINT[joint as JointName]] = bone === null ? -1 : findMapped(nodes, joint, bone);
  }
  placeHead(search);
  for (const side of SIDES) {
    placeLeg(search, side);
    placeArm(search, side);
  }
  placePelvis(search);

  const missing = REQUIRED.filter((joint) => search.sources[joint] === -1);
  if (missing.length > 0) {
    const list = missing.map((joint) => JOINT_NAMES[joint]);
    throw new Error(
      `These joints could not be placed on the skeleton: ${list.join(', ')}; name their bones in a JSON map (--map), such as {"${list[0]}": "Bone.012"}.`,
    );
  }
  placeSpine(search);
  return JOINT_NAMES.map((_, joint) => search.sources[joint] ?? -1);
}

/** `placeJoints` for a clip, with a map that may be meant for another skeleton. */
export function placeClipJoints(
  { nodes, humanoid }: RigClip,
  { map, onMapUsed }: MapOptions,
): number[] {
  if (!map) return placeJoints(nodes, {}, humanoid);
  if (
    !isMapFor(
      nodes.map(({ name }) => name),
      parseJointMap(map),
    )
  ) {
    try {
      return placeJoints(nodes, {}, humanoid);
    } catch {
      // The skeleton does need a map, so what is wrong with this one says more.
    }
  }
  onMapUsed?.();
  return placeJoints(nodes, map, humanoid);
}

function findMapped(nodes: readonly RigNode[], joint: string, bone: string): number {
  const node = nodes.findIndex(({ name }) => name === bone);
  if (node >= 0) return node;
  throw new Error(
    `The joint map gives ${JSON.stringify(bone)} for "${joint}", but the skeleton has no such bone; copy the name exactly.`,
  );
}

/** The first of `candidates` to bear the first alias that any of them bears, or -1. */
function find(
  { names }: Search,
  aliases: readonly string[],
  side: Side | undefined,
  candidates: readonly number[],
): number {
  for (const alias of aliases) {
    const found = candidates.find((node) => {
      const name = names[node];
      return name.side === side && (name.part === alias || name.stem === alias);
    });
    if (found !== undefined) return found;
  }
  return -1;
}

const above = (nodes: readonly RigNode[], node: number): number[] =>
  pathTo(nodes, node).slice(0, -1);

function placeHead(search: Search): void {
  const { nodes, names, sources } = search;
  if (sources[JOINT.head] === undefined) {
    const named = [...nodes.keys()].filter(
      (node) => names[node].part === 'head' && !names[node].side,
    );
    // A mesh may be called "Head" too, but it has no neck.
    const onBodies = named.filter((node) =>
      /neck|spine|chest/.test(names[nodes[node].parent]?.part),
    );
    const heads = onBodies.length > 0 ? onBodies : named;
    if (heads.length > 1) {
      throw new Error('The file holds more than one skeleton; export one person to a file.');
    }
    sources[JOINT.head] = heads[0] ?? -1;
  }
  const head = sources[JOINT.head] ?? -1;
  const face = nodesBelow(nodes, head);
  sources[JOINT.neck] ??=
    above(nodes, head).find((node) => /^(lower)?neck/.test(names[node].part)) ?? -1;
  sources[JOINT.jaw] ??= find(search, JAW, undefined, face);
  for (const side of SIDES) sources[sided(side, 'eye_smplhf')] ??= find(search, EYE, side, face);
}

function placeLimb(search: Search, side: Side, limb: Record<string, string[]>): void {
  const { nodes, names, sources } = search;
  const [[end, endAliases], ...inner] = Object.entries(limb);
  const all = [...nodes.keys()];
  // A control or a target may share the name of the hand or foot, but hangs from no limb.
  const onLimbs = all.filter((node) => names[nodes[node].parent]?.side === side);
  const onLimb = find(search, endAliases, side, onLimbs);
  let below = (sources[sided(side, end)] ??=
    onLimb < 0 ? find(search, endAliases, side, all) : onLimb);
  for (const [part, aliases] of inner) {
    const candidates = below < 0 ? all : above(nodes, below);
    const node = (sources[sided(side, part)] ??= find(search, aliases, side, candidates));
    if (node >= 0) below = node;
  }
}

function placeLeg(search: Search, side: Side): void {
  const { nodes, sources } = search;
  placeLimb(search, side, LEG);
  const foot = nodesBelow(nodes, sources[sided(side, 'ankle')] ?? -1);
  sources[sided(side, 'foot')] ??= find(search, TOES, side, foot);
}

function placeArm(search: Search, side: Side): void {
  const { nodes, names, sources } = search;
  const isGiven = sources[sided(side, 'shoulder')] !== undefined;
  placeLimb(search, side, ARM);
  const [shoulder, elbow, wrist] = ['shoulder', 'elbow', 'wrist'].map(
    (part) => sources[sided(side, part)] ?? -1,
  );
  // A "shoulder" with another bone between it and the elbow is a collar, on an arm we do not know.
  const isCollar =
    names[shoulder]?.stem === 'shoulder' &&
    above(nodes, elbow).some(
      (node) => node > shoulder && !/shoulder|twist|roll/.test(names[node].part),
    );
  if (isCollar && !isGiven) sources[sided(side, 'shoulder')] = -1;

  sources[sided(side, 'collar')] ??=
    above(nodes, shoulder).find(
      (node) => names[node].side === side && COLLAR.includes(names[node].stem),
    ) ?? -1;
  findFingers(nodes, names, nodesBelow(nodes, wrist)).forEach((chain, finger) =>
    chain.forEach((node, i) => (sources[sided(side, `${FINGERS[finger]}${i + 1}`)] ??= node)),
  );
}

/** Whatever it is called, the pelvis is where the legs leave the trunk. */
function placePelvis({ nodes, names, sources }: Search): void {
  const [trunk, left, right] = [JOINT.head, JOINT.left_hip, JOINT.right_hip].map((joint) =>
    above(nodes, sources[joint] ?? -1),
  );
  const isPelvis = (node: number): boolean =>
    !names[node].side && PELVIS.includes(names[node].part);
  sources[JOINT.pelvis] ??=
    (trunk.length > 0 ? trunk : [...nodes.keys()]).findLast(isPelvis) ??
    trunk.findLast((node) => left.includes(node) && right.includes(node)) ??
    -1;
}

/**
 * Spines have from one bone to five, so each of ours follows the one that spans its middle.
 * The last follows the last, which carries the shoulders.
 */
function placeSpine({ nodes, sources }: Search): void {
  const source = (name: JointName): number => sources[JOINT[name]] ?? -1;
  const top = source('neck') < 0 ? source('head') : source('neck');
  const toArm = pathTo(nodes, source('left_shoulder'));
  const spine = above(nodes, top).filter(
    (node) => node >= source('pelvis') && toArm.includes(node),
  );

  // Heights are taken along the trunk, which need not be upright at rest.
  const rest = toWorld(nodes, restPose(nodes));
  const [left, right] = [source('left_hip'), source('right_hip')].map((node) =>
    positionOf(rest, node),
  );
  const bottom = vec3.lerp([0, 0, 0], left, right, 0.5);
  const fromBottom = (node: number): vec3 =>
    vec3.subtract([0, 0, 0], positionOf(rest, node), bottom);
  const trunk = fromBottom(top);
  const theirs = (node: number): number =>
    vec3.dot(fromBottom(node), trunk) / vec3.squaredLength(trunk);
  const ours = (joint: number): number =>
    (REST_JOINTS[joint][1] - REST_JOINTS[JOINT.left_hip][1]) /
    (REST_JOINTS[JOINT.neck][1] - REST_JOINTS[JOINT.left_hip][1]);

  for (const [joint, end] of [
    [JOINT.spine1, JOINT.spine2],
    [JOINT.spine2, JOINT.spine3],
  ]) {
    sources[joint] ??= spine.findLast((node) => theirs(node) <= (ours(joint) + ours(end)) / 2);
  }
  sources[JOINT.spine3] ??= spine.at(-1);
}
