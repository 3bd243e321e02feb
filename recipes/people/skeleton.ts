import { JOINT_NAMES, PARENTS } from '@dyad/smplx';
import { MathUtils, Matrix4, Quaternion, Vector3 } from 'three';

/** The 55 joints of one body. Arrays are in SMPL-X order and positions are in world space. */
export interface Skeleton {
  /** Where each joint lies in the modelled A-pose. */
  modelled: Vector3[];
  /** Where it lies in SMPL-X's rest pose. */
  rest: Vector3[];
  /** The world rotation that takes its flesh from the first pose to the second. */
  turns: Quaternion[];
}

type Side = 'left' | 'right';
type Direction = [outward: number, up: number, forward: number];

const FINGERS = ['thumb', 'index', 'middle', 'ring', 'pinky'];

/** The MakeHuman bone that starts at each joint, without its side. */
export const BONES: Record<string, string> = {
  pelvis: 'root',
  spine1: 'spine03',
  spine2: 'spine02',
  spine3: 'spine01',
  neck: 'neck01',
  head: 'head',
  jaw: 'jaw',
  eye_smplhf: 'eye',
  hip: 'upperleg01',
  knee: 'lowerleg01',
  ankle: 'foot',
  foot: 'toe3-1',
  collar: 'clavicle',
  shoulder: 'upperarm01',
  elbow: 'lowerarm01',
  wrist: 'wrist',
  ...Object.fromEntries(
    FINGERS.flatMap((name, i) => [1, 2, 3].map((n) => [`${name}${n}`, `finger${i + 1}-${n}`])),
  ),
};

const COLLAR_RISE = MathUtils.degToRad(26);
/** The part of that rise which lifts the shoulder. The rest comes from a low collar joint. */
const SHOULDER_LIFT = MathUtils.degToRad(12);
const ARM_DROOP = { left: MathUtils.degToRad(16), right: MathUtils.degToRad(8) };
const FINGER_SPREAD: Record<string, number> = {
  index: 0.08,
  middle: -0.08,
  ring: -0.2,
  pinky: -0.5,
};
const THUMB: Direction[] = [
  [0.6, -0.15, 0.78],
  [0.78, -0.2, 0.6],
];

/** Splits `left_wrist` into its side and `wrist`. */
function splitName(joint: string): { side?: Side; part: string } {
  const [, side, part] = /^(?:(left|right)_)?(.*)$/.exec(joint) as string[];
  return { side: side as Side | undefined, part };
}

export function boneOf(joint: string): string {
  const { side, part } = splitName(joint);
  return BONES[part] + (side ? `.${side[0].toUpperCase()}` : '');
}

/** Finds the joints of a shaped MakeHuman body and re-poses them to SMPL-X's rest directions. */
export function fitSkeleton(boneHead: (bone: string) => Vector3): Skeleton {
  const modelled = JOINT_NAMES.map((joint) => placeJoint(joint, boneHead));
  const rest: Vector3[] = [];
  const turns: Quaternion[] = [];
  JOINT_NAMES.forEach((joint, j) => {
    const parent = PARENTS[j];
    const inherited = parent < 0 ? new Quaternion() : turns[parent];
    rest[j] = modelled[j].clone();
    if (parent >= 0) rest[j].sub(modelled[parent]).applyQuaternion(inherited).add(rest[parent]);
    turns[j] = turnJoint(joint, inherited, modelled);
  });
  const names: readonly string[] = JOINT_NAMES;
  const ankle = names.indexOf('left_ankle');
  const origin = new Vector3(0, rest[ankle].y - modelled[ankle].y, rest[0].z);
  for (const position of rest) position.sub(origin);
  return { modelled, rest, turns };
}

/** SMPL-X keeps its pelvis, middle spine and collars where MakeHuman has no bone. */
function placeJoint(joint: string, boneHead: (bone: string) => Vector3): Vector3 {
  const { side, part } = splitName(joint);
  if (part === 'pelvis') return boneHead('spine05').lerp(boneHead('spine04'), 0.75);
  if (part === 'spine2') return boneHead('spine02').lerp(boneHead('spine01'), 0.5);
  if (part !== 'collar') return boneHead(boneOf(joint));
  const shoulder = boneHead(boneOf(`${side}_shoulder`));
  const reach = 0.73 * shoulder.x;
  const rise = Math.abs(reach) * Math.tan(COLLAR_RISE - SHOULDER_LIFT);
  return shoulder.sub(new Vector3(reach, rise, 0));
}

function turnJoint(joint: string, inherited: Quaternion, modelled: Vector3[]): Quaternion {
  const { side, part } = splitName(joint);
  if (!side) return inherited;
  const names: readonly string[] = JOINT_NAMES;
  const at = (name: string) => modelled[names.indexOf(`${side}_${name}`)];
  const bone = (from: string, to: string) => at(to).clone().sub(at(from)).normalize();
  const world = ([outward, up, forward]: Direction) =>
    new Vector3(side === 'left' ? outward : -outward, up, forward).normalize();
  const aim = (along: Vector3, target: Direction) =>
    new Quaternion()
      .setFromUnitVectors(along.clone().applyQuaternion(inherited), world(target))
      .multiply(inherited);
  /** Also fixes the twist, by turning `front` as near to +Z as the aim allows. */
  const orient = (along: Vector3, front: Vector3, target: Direction) =>
    frame(world(target), new Vector3(0, 0, 1)).multiply(frame(along, front).invert());

  switch (part) {
    case 'hip':
      return aim(bone('hip', 'knee'), [0, -1, 0.01]);
    case 'knee':
      return aim(bone('knee', 'ankle'), [-0.02, -1, -0.07]);
    case 'ankle':
      return new Quaternion();
    case 'collar':
      return aim(bone('collar', 'shoulder'), [1, Math.tan(COLLAR_RISE), 0]);
    case 'shoulder': {
      // The modelled elbow is bent, which shows the way it folds: forward, in the rest pose.
      const target: Direction = [1, -Math.tan(ARM_DROOP[side]), -0.05];
      return orient(bone('shoulder', 'elbow'), bone('elbow', 'wrist'), target);
    }
    case 'elbow':
      return aim(bone('elbow', 'wrist'), [1, 0, 0]);
    case 'wrist':
      return orient(bone('wrist', 'middle1'), bone('pinky1', 'index1'), [1, -0.04, 0]);
  }

  const [, finger, number] = /^(\D+)([123])$/.exec(part) ?? [];
  if (!finger) return inherited;
  // No joint marks a fingertip, so the last bone keeps its slight modelled bend.
  if (number === '3') return inherited;
  const along = bone(part, `${finger}${Number(number) + 1}`);
  return aim(
    along,
    finger === 'thumb' ? THUMB[Number(number) - 1] : [1, -0.05, FINGER_SPREAD[finger]],
  );
}

/** The rotation that takes +X to `along`, and +Z toward `front`. */
function frame(along: Vector3, front: Vector3): Quaternion {
  const y = front.clone().cross(along).normalize();
  const z = along.clone().cross(y);
  return new Quaternion().setFromRotationMatrix(new Matrix4().makeBasis(along, y, z));
}
