// A conversation on the meshes of body models.
import { FACE_FPS } from '@dyad/audio';
import type { Instance, Vector } from '@dyad/gaussian-splat';
import {
  checkMotion,
  FACE_SHAPES,
  JOINT,
  motionParameters,
  POSE_SIZE,
  poseBody,
  REST_JOINTS,
  restJointsOf,
  rotateVector,
  type Body,
  type Motion,
} from '@dyad/smplx';
import { mat4, vec3 } from 'gl-matrix';
import { checkFaceTrack, shownAt } from '../face.js';
import { standsOf, type Staging, type Stand } from '../staging.js';
import { splatBody, type SplatBodyOptions } from './body.js';

/** Radians by which the jaw drops for a mouth that is wide open. */
const JAW_DROP = 0.25;
const COLOURS = { a: [0.62, 0.36, 0.27], b: [0.27, 0.42, 0.62] };

export interface BodyPerformer extends SplatBodyOptions {
  /** From `shapeBody`: SMPL, SMPL-H or SMPL-X. */
  body: Body;
  /** In the person's own frame. Face values that are as many as the model's expression are taken for it. */
  motion: Motion;
  /** [frames, 4], from `FaceStream` or `followFaces`. It opens SMPL-X's jaw, unless the motion does. */
  face?: Float32Array;
}

/** One person at one moment, to be drawn. */
export interface BodyPose extends Instance {
  /** Midway between the eyes, for aiming a camera. */
  eyes: Vector;
}

/** Two bodies, standing as the people of `poseScene` do. Beyond its ends, a motion holds still. */
export function poseBodyScene(
  a: BodyPerformer,
  b: BodyPerformer,
  staging?: Staging,
): (seconds: number) => Record<'a' | 'b', BodyPose> {
  const stands = standsOf(staging);
  const left = perform({ ...a, colour: a.colour ?? COLOURS.a }, stands.a);
  const right = perform({ ...b, colour: b.colour ?? COLOURS.b }, stands.b);
  return (seconds) => ({ a: left(seconds), b: right(seconds) });
}

function perform(
  { body, motion: source, face, ...look }: BodyPerformer,
  stand: Stand,
): (seconds: number) => BodyPose {
  checkMotion(source);
  if (face) checkFaceTrack(face);
  const transform = mat4.fromRotationTranslation(mat4.create(), stand.rotation, stand.translation);
  const rest = restJointsOf(body);
  // Longer legs take longer steps, and keep the feet on the floor.
  const scale = rest[JOINT.pelvis][1] / REST_JOINTS[JOINT.pelvis][1];
  const motion = { ...source, pelvis: source.pelvis.map((value) => scale * value) };
  const jaw = body.model.jointNames.indexOf('jaw');
  const mouth = jaw >= 0 && !movesJaw(motion) ? face : undefined;
  const eyesFromHead = vec3.lerp(
    [],
    rest[JOINT.left_eye_smplhf],
    rest[JOINT.right_eye_smplhf],
    0.5,
  );
  vec3.subtract(eyesFromHead, eyesFromHead, rest[JOINT.head]);
  const cover = splatBody(body, look);

  return (seconds) => {
    if (Number.isNaN(seconds)) throw new RangeError('The time is NaN; give a number of seconds.');
    const frame = Math.max(0, Math.min(motion.frames - 1, seconds * motion.fps));
    const { pose, translation } = motionParameters(body, motion, frame);
    if (mouth?.length) pose[3 * jaw] += JAW_DROP * openingAt(mouth, seconds);
    const expression = expressionAt(motion, Math.round(frame), body.model.expressionCount);
    const { vertices, joints, rotations } = poseBody(body, { pose, translation, expression });

    const eyes: [number, number, number] = [0, 0, 0];
    rotateVector(eyes, 0, rotations, 4 * JOINT.head, eyesFromHead, 0);
    vec3.transformMat4(eyes, vec3.add(eyes, eyes, joints.subarray(3 * JOINT.head)), transform);
    return { cloud: cover(vertices), transform, eyes };
  };
}

function movesJaw({ rotations }: Motion): boolean {
  const first = 4 * JOINT.jaw;
  for (let at = first; at < rotations.length; at += POSE_SIZE)
    if (Math.abs(rotations[at] - rotations[first]) > 1e-4) return true;
  return false;
}

function openingAt(face: Float32Array, seconds: number): number {
  return face[shownAt(face, Math.round(seconds * FACE_FPS)) + FACE_SHAPES.indexOf('open')];
}

function expressionAt({ face }: Motion, frame: number, width: number): Float32Array | undefined {
  return face?.width === width
    ? face.values.subarray(frame * width, (frame + 1) * width)
    : undefined;
}
