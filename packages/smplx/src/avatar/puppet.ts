import { mat4, quat, type ReadonlyQuat, vec3 } from 'gl-matrix';
import { frameAt, type Frames } from '../between.js';
import { humanoidOf, VRM_BONES } from '../files/vrm-humanoid.js';
import { JOINT, JOINT_NAMES, type JointName } from '../joints.js';
import { createWorldPose, worldPose } from '../kinematics.js';
import { createMotion } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import type { JointMap } from '../retarget/joint-map.js';
import { relativeQuat } from '../rotations.js';
import { type Armature, armatureOf } from './armature.js';
import { avatarJson, dig, type Json } from './avatar-json.js';
import {
  FACE_SHAPES,
  faceExpressions,
  type FaceShape,
  type FaceTarget,
  faceTargets,
  targetWeight,
} from './face-targets.js';
import { type Footing, footingOf } from './footing.js';
import { bareForearms, shareRoll, twistBend, twistsOf } from './rolls.js';
import { type SceneNode, sceneNodes } from './scene-nodes.js';

type Vector = [number, number, number];
type Quaternion = [number, number, number, number];

export interface PuppetOptions {
  /** Bones for the joints whose names are not recognised. One that names mostly other bones is passed over. */
  map?: JointMap;
}

export interface PuppetBone {
  /** As in the file. Where that is empty or taken, `#` and the node's index follow it. */
  name: string;
  /** Among the file's nodes. */
  node: number;
  /** Absent for a twist node. */
  joint?: JointName;
}

/** Values for the file's own nodes. The avatar faces +Z as the motion does, however it rests. */
export interface PuppetPose {
  /** Each bone's local rotation, xyzw, by its name. */
  rotations: Record<string, Quaternion>;
  /** The local position of the first bone. */
  hips: Vector;
  morphs: { node: number; target: number; name: string; weight: number }[];
}

/** Values for a VRM player, which are the same whatever the bones' rest rotations. */
export interface VrmPose {
  /** By VRM 1.0's bone names, as three-vrm's `setNormalizedPose` takes them. */
  bones: Record<string, { rotation: Quaternion; position?: Vector }>;
  expressions: Record<string, number>;
}

/** One frame in arrays that the next frame overwrites. */
export interface PuppetFrame {
  /** [bones, 4] local. */
  rotations: Float64Array;
  hips: Float64Array;
  /** In the world: midway between the eyes, and the rotation of a head that rests facing +Z. */
  eyes: Float64Array;
  head: Float32Array;
}

const EYES = [JOINT.left_eye_smplhf, JOINT.right_eye_smplhf];
const OUR_EYES = vec3.lerp([], REST_JOINTS[EYES[0]], REST_JOINTS[EYES[1]], 0.5);
const NO_TURN: ReadonlyQuat = [0, 0, 0, 1];
const HALF_TURN: ReadonlyQuat = [0, 1, 0, 0];
const RESTING_FACE = FACE_SHAPES.map(() => 0);

const rows = (values: Float64Array, width: number): Float64Array[] =>
  Array.from({ length: values.length / width }, (_, i) =>
    values.subarray(width * i, width * i + width),
  );

/**
 * Poses a rigged glTF or VRM avatar as a `Motion` says, one frame at a time. Bones turn in the world
 * as our joints do, so rest pose, roll and scale do not matter, and a missing bone folds into the next.
 */
export class Puppet {
  /** The nodes that it turns, the hips first. */
  readonly bones: readonly PuppetBone[];
  readonly targets: readonly FaceTarget[];
  /** The joints that have no bone, and the face shapes that have no morph target. */
  readonly lacks: { joints: JointName[]; shapes: FaceShape[] };
  /** The rotation that stands the resting avatar along +Y, facing +Z. */
  readonly facing: ReadonlyQuat;

  private readonly armature: Armature;
  private readonly nodes: SceneNode[];
  private readonly twists;
  private readonly forearms;
  private readonly footing: Footing;
  private readonly toHipsParent: mat4;
  private readonly eyeShare: number;
  private readonly expressions: string[][];
  private readonly isVrm0: boolean;

  private readonly now = createMotion(1, 1);
  private readonly ours = createWorldPose();
  /** Each bone's turn from rest in the world's axes: whole, and against its parent's. */
  private readonly turns: quat[];
  private readonly bends: quat[];
  /** [bones, 3] about the hips, which are at `root` in the world. */
  private readonly places: Float64Array;
  private readonly root = new Float64Array(3);
  private readonly frame: PuppetFrame;
  private readonly views: Record<'ours' | 'places' | 'rotations', (Float32Array | Float64Array)[]>;

  /** Takes the bytes of a .glb or .vrm file, or its JSON, which three.js has as `gltf.parser.json`. */
  constructor(avatar: Uint8Array | ArrayBuffer | object, { map }: PuppetOptions = {}) {
    const file = avatarJson(avatar);
    const scene = sceneNodes(file);
    const { bones, boneOf } = (this.armature = armatureOf(file, scene, map));
    this.twists = twistsOf(this.armature, scene);
    this.forearms = bareForearms(this.armature, this.twists);
    this.footing = footingOf(file, this.armature);
    this.nodes = [...bones, ...this.twists].map(({ node }) => node);
    this.bones = this.nodes.map(({ name, index }, bone) => ({
      name:
        name && this.nodes.findIndex((one) => one.name === name) === bone
          ? name
          : `${name}#${index}`,
      node: index,
      ...(bone < bones.length && { joint: JOINT_NAMES[bones[bone].joint] }),
    }));
    this.facing = bones[0].toOurRest;
    const above = scene[bones[0].node.parent] as SceneNode | undefined;
    this.toHipsParent = (above && mat4.invert([], above.matrix)) ?? mat4.create();
    this.eyeShare = eyeShareOf(file);
    this.isVrm0 = humanoidOf(file)?.version === '0.x';

    this.targets = faceTargets(file, scene);
    this.expressions = faceExpressions(file).map((found) => [...found.keys()]);
    this.lacks = {
      joints: JOINT_NAMES.filter((_, joint) => boneOf[joint] < 0),
      shapes: FACE_SHAPES.filter((_, shape) => !this.targets.some(({ gains }) => gains[shape])),
    };

    this.turns = rows(new Float64Array(4 * bones.length), 4);
    this.bends = rows(new Float64Array(4 * this.nodes.length), 4);
    this.places = new Float64Array(3 * bones.length);
    this.frame = {
      rotations: new Float64Array(4 * this.nodes.length),
      hips: new Float64Array(3),
      eyes: new Float64Array(3),
      head: this.ours.rotations.subarray(4 * JOINT.head, 4 * JOINT.head + 4),
    };
    this.views = {
      ours: JOINT_NAMES.map((_, joint) => this.ours.rotations.subarray(4 * joint, 4 * joint + 4)),
      places: rows(this.places, 3),
      rotations: rows(this.frame.rotations, 4),
    };
  }

  /** `frame` may be fractional. `face` is one frame of a face track: a weight for each of `FACE_SHAPES`. */
  pose(motion: Frames, frame: number, face: ArrayLike<number> = RESTING_FACE): PuppetPose {
    checkFace(face);
    const { hips } = this.solve(motion, frame);
    return {
      rotations: Object.fromEntries(
        this.bones.map(({ name }, bone) => [name, [...this.views.rotations[bone]] as Quaternion]),
      ),
      hips: [...hips] as Vector,
      morphs: this.targets.map((one) => ({
        node: one.node,
        target: one.target,
        name: one.name,
        weight: targetWeight(one, face),
      })),
    };
  }

  /** A VRM 0.x still faces -Z, as it does under any animation, for `VRMUtils.rotateVRM0` to turn. */
  vrmPose(motion: Frames, frame: number, face: ArrayLike<number> = RESTING_FACE): VrmPose {
    checkFace(face);
    this.solve(motion, frame);
    const { bones } = this.armature;
    const pose: VrmPose['bones'] = Object.fromEntries(
      bones.map(({ joint }, bone) => [
        VRM_BONES[joint],
        { rotation: [...this.bends[bone]] as Quaternion },
      ]),
    );
    const back = this.isVrm0 ? HALF_TURN : NO_TURN;
    quat.multiply(pose.hips.rotation, back, pose.hips.rotation);
    const hips = vec3.transformQuat([], this.root, back);
    pose.hips.position = vec3.subtract(hips, hips, bones[0].node.position) as Vector;
    const weights = this.expressions.flatMap((names, shape) =>
      names.map((name) => [name, face[shape]] as const),
    );
    return { bones: pose, expressions: Object.fromEntries(weights) };
  }

  /** The body of `pose` as flat arrays, for going through long clips. */
  solve(motion: Frames, frame: number): PuppetFrame {
    const { turns, bends, views, root } = this;
    const { bones } = this.armature;
    worldPose(frameAt(this.now, motion, frame), 0, this.ours);
    bones.forEach(({ follows, toOurRest }, bone) => {
      quat.normalize(turns[bone], quat.multiply(turns[bone], views.ours[follows], toOurRest));
    });
    for (const forearm of this.forearms) shareRoll(forearm, turns);

    bones.forEach(({ parent, offset, joint }, bone) => {
      relativeQuat(bends[bone], 0, turns[parent] ?? NO_TURN, 0, turns[bone], 0);
      if (EYES.includes(joint)) quat.slerp(bends[bone], NO_TURN, bends[bone], this.eyeShare);
      if (parent < 0) return;
      const place = vec3.transformQuat(views.places[bone], offset, turns[parent]);
      vec3.add(place, place, views.places[parent]);
    });
    this.twists.forEach((twist, i) => twistBend(bends[bones.length + i], twist, bends));
    this.nodes.forEach((node, bone) => toLocal(views.rotations[bone], node, bends[bone]));

    this.footing(root, this.ours.positions, this.places);
    vec3.transformMat4(this.frame.hips, root, this.toHipsParent);
    vec3.add(this.frame.eyes, root, this.betweenEyes(this.frame.eyes));
    return this.frame;
  }

  /** The local rotation of an eye, one of `bones`, that looks as our eye does when it is turned by `look`. */
  eyeRotation(bone: number, look: ReadonlyQuat): Quaternion {
    const { node, toOurRest } = this.armature.bones[bone];
    const bend = quat.slerp([], NO_TURN, look, this.eyeShare);
    relativeQuat(bend, 0, toOurRest, 0, quat.multiply(bend, bend, toOurRest), 0);
    return toLocal(bend, node, bend) as Quaternion;
  }

  private betweenEyes(out: vec3): vec3 {
    const { boneOf, scale } = this.armature;
    const { places } = this.views;
    const [left, right] = [boneOf[EYES[0]], boneOf[EYES[1]]];
    if (left >= 0 && right >= 0) return vec3.lerp(out, places[left], places[right], 0.5);
    vec3.subtract(out, OUR_EYES, REST_JOINTS[JOINT.head]);
    vec3.transformQuat(out, out, this.frame.head);
    return vec3.scaleAndAdd(out, places[boneOf[JOINT.head]], out, scale);
  }
}

/** With a node's rest rotations L and, in the world, W, a bend B in the world's axes is L·W⁻¹·B·W. */
function toLocal(out: quat, { rotation, orientation }: SceneNode, bend: ReadonlyQuat): quat {
  relativeQuat(out, 0, orientation, 0, quat.multiply(out, bend, orientation), 0);
  return quat.multiply(out, rotation, out);
}

/** The share of a glance that the eye bones take. A VRM states it, since a drawn eye is no ball. */
function eyeShareOf(file: Json): number {
  const { VRMC_vrm, VRM } = dig(file, 'extensions');
  const [lookAt, old] = [dig(VRMC_vrm, 'lookAt'), dig(VRM, 'firstPerson')];
  if (lookAt.type === 'expression' || old.lookAtTypeName === 'BlendShape') return 0;
  const { inputMaxValue, outputScale } = dig(lookAt, 'rangeMapHorizontalOuter');
  const { xRange, yRange } = dig(old, 'lookAtHorizontalOuter');
  const [output, input] = [outputScale ?? yRange, inputMaxValue ?? xRange];
  const isStated = typeof output === 'number' && typeof input === 'number' && input > 0;
  return isStated ? Math.min(1, Math.max(0, output / input)) : 1;
}

function checkFace(face: ArrayLike<number>): void {
  if (face.length === FACE_SHAPES.length && Array.from(face).every(Number.isFinite)) return;
  throw new Error(
    `A face is ${FACE_SHAPES.length} finite weights; give one frame of a face track.`,
  );
}
