import {
  axisAngleToQuat,
  createMotion,
  forwardKinematics,
  JOINT,
  JOINT_NAMES,
  type Motion,
  PARENTS,
  REST_JOINTS,
  type RigClip,
} from '@dyad/smplx';
import { seeded } from '@dyad/testing';
import { Matrix4, Quaternion, Vector3 } from 'three';

export interface Bone {
  name: string;
  parent: number;
  /** The joint of ours that it moves with. */
  joint: number;
  kind: '=' | '~' | '!';
}

/** Reads a tree in the notation of `SKELETONS`. */
export function bonesOf(tree: string): Bone[] {
  const bones: Bone[] = [];
  const forks = [-1];
  let parent = -1;
  for (const [mark, name, kind, joint] of tree.matchAll(
    /([^\s(),>][^(),>]*?)([=~!])(\w+)|[(),]/g,
  )) {
    if (name) parent = bones.push({ name, parent, joint: JOINT[joint], kind } as Bone) - 1;
    else if (mark === '(') forks.push(parent);
    else parent = mark === ',' ? forks.at(-1) : forks.pop();
  }
  return bones;
}

/** The bone that each of our joints should be placed on, or -1. */
export const trueSources = (bones: Bone[]) =>
  JOINT_NAMES.map((_, joint) =>
    bones.findIndex((bone) => bone.kind === '=' && bone.joint === joint),
  );

export function posed(turns: Record<string, number[]>, frames = 1): Motion {
  const motion = createMotion(frames, 30);
  for (let frame = 0; frame < frames; frame++) {
    for (const [name, turn] of Object.entries(turns))
      axisAngleToQuat(motion.rotations, (frame * 55 + JOINT[name]) * 4, turn, 0);
  }
  return motion;
}

const restAt = (joint: number) => new Vector3(...REST_JOINTS[joint]);
function boneOf(joint: number) {
  const name = JOINT_NAMES[joint];
  if (/^(pelvis|spine3|head)$/.test(name)) return new Vector3(0, 0.1, 0);
  const end = name.endsWith('wrist')
    ? JOINT[name.replace('wrist', 'middle1')]
    : PARENTS.indexOf(joint);
  return end < 0 ? restAt(joint).sub(restAt(PARENTS[joint])) : restAt(end).sub(restAt(joint));
}

/** Axes with X along the bone, as Maya and 3ds Max lay them. */
function alongBone(joint: number) {
  const x = boneOf(joint).normalize();
  const across = Math.abs(x.x) > 0.5 ? new Vector3(0, 1, 0) : new Vector3(1, 0, 0);
  const y = across.clone().cross(x).normalize();
  return new Quaternion().setFromRotationMatrix(new Matrix4().makeBasis(x, y, x.clone().cross(y)));
}

interface Options {
  /** The pose to rest in. `collapsed` has no rotations, as in BVH, whatever the joints' axes. */
  rest?: Motion | 'collapsed';
  axes?: 'random' | 'along bones';
  size?: number;
  /** Turns the whole world, at rest and in motion. */
  world?: Quaternion;
}

/** `motion` as it would come on another skeleton. */
export function foreignClip(bones: Bone[], motion: Motion, options: Options = {}): RigClip {
  const { rest = posed({}), axes = 'random', size = 1, world = new Quaternion() } = options;
  const random = seeded(5);
  const rolls = bones.map(({ joint }) =>
    axes === 'random'
      ? new Quaternion(...[0, 0, 0, 0].map(() => random() - 0.5)).normalize()
      : alongBone(joint),
  );
  const localsOf = (source: Motion) => {
    const { positions, rotations } = forwardKinematics(source);
    return Array.from({ length: source.frames }, (_, frame) => {
      const placed = bones.map(({ joint, kind }, node) => {
        const turn = new Quaternion().fromArray(rotations, (frame * 55 + joint) * 4).normalize();
        const at = new Vector3().fromArray(positions, (frame * 55 + joint) * 3);
        if (kind === '~') at.addScaledVector(boneOf(joint).applyQuaternion(turn), 0.5);
        return {
          at: at.multiplyScalar(size).applyQuaternion(world),
          turn: turn.multiply(rolls[node]).premultiply(world),
        };
      });
      return placed.map(({ at, turn }, node) => {
        const parent = placed[bones[node].parent] ?? { at: new Vector3(), turn: new Quaternion() };
        const undo = parent.turn.clone().invert();
        return {
          translation: at.clone().sub(parent.at).applyQuaternion(undo).toArray(),
          rotation: undo.multiply(turn).toArray(),
        };
      });
    });
  };
  const frames = localsOf(motion);
  const [bound] = localsOf(rest === 'collapsed' ? posed({}) : rest);
  return {
    nodes: bones.map(({ name, parent }, node) => ({
      name,
      parent,
      scale: 1,
      ...bound[node],
      ...(rest === 'collapsed' && { rotation: [0, 0, 0, 1] }),
    })),
    fps: motion.fps,
    frames: motion.frames,
    sample(frame, pose) {
      frames[frame].forEach(({ translation, rotation }, node) => {
        pose.translations.set(translation, node * 3);
        pose.rotations.set(rotation, node * 4);
      });
    },
  };
}
