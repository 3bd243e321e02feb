import { quat } from 'gl-matrix';
import { BODY_JOINT_COUNT, JOINT, JOINT_COUNT } from '../joints.js';
import { checkMotion, type Motion, POSE_SIZE } from '../motion.js';
import { resampleMotion } from '../resample.js';
import { multiplyQuats, quatToAxisAngle, rotateVector } from '../rotations.js';
import { checkFrameCount } from './limits.js';
import { writeNpy, writeNpyText } from './npy.js';
import { packNpz } from './npz-archive.js';
import { FINGERS_AT, type HandOptions, shiftHands } from './npz-hands.js';
import {
  FORMAT,
  LAYOUTS,
  NPZ_LAYOUTS,
  type NpzLayout,
  POSE_WIDTH,
  SEAMLESS_FACE,
  SEAMLESS_FACE_WIDTH,
} from './npz-layouts.js';
import { AXES } from './up-axis.js';

export interface NpzWriteOptions extends HandOptions {
  /** Whose keys, axes and hands to write; `dyad` by default. */
  layout?: NpzLayout;
}

/** A motion in one layout's conventions. */
interface Parameters extends Motion {
  /** [frames, 165] */
  poses: Float32Array;
  /** [frames, 3] */
  trans: Float32Array;
}

type Members = Record<string, Uint8Array | undefined>;
/** From one column of a frame up to another. */
type Span = [number, number];

const BODY_END = BODY_JOINT_COUNT * 3;
const EYES_AT = JOINT.left_eye_smplhf * 3;
const RIGHT_FINGERS_AT = JOINT.right_index1 * 3;
const BEAT2_FACE_WIDTH = 100;

const floats = (shape: number[], values?: Float32Array): Uint8Array =>
  writeNpy('<f4', shape, values ?? new Float32Array(shape.reduce((a, b) => a * b)));
const integer = (value: number): Uint8Array => writeNpy('<i4', [], Int32Array.of(value));
const real = (value: number): Uint8Array => writeNpy('<f8', [], Float64Array.of(value));
const flags = (values: Uint8Array): Uint8Array =>
  writeNpy(
    '|b1',
    [values.length],
    values.map((flag) => flag && 1),
  );

/** Some columns of [frames, width] values, each frame in the shape `shape`. */
function columns(
  values: Float32Array,
  width: number,
  shape: number[],
  ...spans: Span[]
): Uint8Array {
  const isKept = Array.from({ length: width }, (_, column) =>
    spans.some(([from, to]) => column >= from && column < to),
  );
  const frames = values.length / width;
  const kept = new Float32Array(frames * isKept.filter(Boolean).length);
  for (let from = 0, to = 0; from < values.length; from++)
    if (isKept[from % width]) kept[to++] = values[from];
  return floats([frames, ...shape], kept);
}

const common = ({ frames, poses, trans }: Parameters, betas: number): Members => ({
  poses: floats([frames, POSE_WIDTH], poses),
  trans: floats([frames, 3], trans),
  betas: floats([betas]),
  gender: writeNpyText('neutral'),
});

/** Under dyad's own keys, which other readers pass over. */
const faceAndMask = ({ frames, face, valid }: Motion): Members => ({
  expressions: face && floats([frames, face.width], face.values),
  valid: valid && flags(valid),
});

const MEMBERS: Record<NpzLayout, (motion: Parameters) => Members> = {
  dyad: (motion) => ({
    ...common(motion, 10),
    mocap_frame_rate: integer(motion.fps),
    dyad_format: integer(FORMAT),
    ...faceAndMask(motion),
  }),
  'amass-smplx': (motion) => {
    const part = (from: number, to: number): Uint8Array =>
      columns(motion.poses, POSE_WIDTH, [to - from], [from, to]);
    return {
      ...common(motion, 16),
      num_betas: integer(16),
      surface_model_type: writeNpyText('smplx'),
      mocap_frame_rate: real(motion.fps),
      mocap_time_length: real(motion.frames / motion.fps),
      root_orient: part(0, 3),
      pose_body: part(3, BODY_END),
      pose_jaw: part(BODY_END, EYES_AT),
      pose_eye: part(EYES_AT, FINGERS_AT),
      pose_hand: part(FINGERS_AT, POSE_WIDTH),
      ...faceAndMask(motion),
    };
  },
  'amass-smplh': (motion) => ({
    ...common(motion, 16),
    poses: columns(motion.poses, POSE_WIDTH, [156], [0, BODY_END], [FINGERS_AT, POSE_WIDTH]),
    dmpls: floats([motion.frames, 8]),
    mocap_framerate: real(motion.fps),
    ...faceAndMask(motion),
  }),
  beat2: (motion) => ({
    ...common(motion, 300),
    model: writeNpyText('smplx2020'),
    mocap_frame_rate: integer(motion.fps),
    ...faceAndMask(motion),
    ...(motion.face?.width !== BEAT2_FACE_WIDTH && {
      expressions: floats([motion.frames, BEAT2_FACE_WIDTH]),
    }),
  }),
  seamless: ({ frames, poses, trans, face, valid }) => ({
    'smplh:global_orient': columns(poses, POSE_WIDTH, [3], [0, 3]),
    'smplh:body_pose': columns(poses, POSE_WIDTH, [21, 3], [3, BODY_END]),
    'smplh:left_hand_pose': columns(poses, POSE_WIDTH, [15, 3], [FINGERS_AT, RIGHT_FINGERS_AT]),
    'smplh:right_hand_pose': columns(poses, POSE_WIDTH, [15, 3], [RIGHT_FINGERS_AT, POSE_WIDTH]),
    'smplh:translation': floats([frames, 3], trans),
    'smplh:is_valid': flags(valid ?? new Uint8Array(frames).fill(1)),
    ...(face && seamlessFace(face, frames)),
  }),
};

function seamlessFace({ width, values }: NonNullable<Motion['face']>, frames: number): Members {
  if (width !== SEAMLESS_FACE_WIDTH) return { expressions: floats([frames, width], values) };
  const members: Members = {
    'movement:is_valid': floats([frames, 1], new Float32Array(frames).fill(1)),
  };
  let from = 0;
  for (const [key, shape] of Object.entries(SEAMLESS_FACE)) {
    const to = from + shape.reduce((a, b) => a * b);
    members[key] = columns(values, width, shape, [from, to]);
    from = to;
  }
  return members;
}

/**
 * The motion as an `.npz` file, resampled to 30 fps except for AMASS's layouts. Equal motions give
 * equal bytes.
 */
export function writeNpz(source: Motion, options: NpzWriteOptions = {}): Uint8Array {
  const { layout = 'dyad', onNote } = options;
  if (!NPZ_LAYOUTS.includes(layout))
    throw new Error(`There is no layout "${layout}"; choose from ${NPZ_LAYOUTS.join(', ')}.`);
  const { up, hands, origin, fps = source.fps } = LAYOUTS[layout];
  checkMotion(source);
  checkFrameCount(Math.round((source.frames * fps) / source.fps) || source.frames);
  const motion = source.fps === fps ? source : resampleMotion(source, fps);
  const { frames, rotations, pelvis, face } = motion;

  const poses = new Float32Array(frames * POSE_WIDTH);
  for (let i = 0; i < frames * JOINT_COUNT; i++) quatToAxisAngle(poses, i * 3, rotations, i * 4);
  const trans = new Float32Array(frames * 3);
  const fromY = quat.conjugate([0, 0, 0, 1], AXES[up].toY);
  const turned = new Float64Array(4);
  for (let frame = 0; frame < frames; frame++) {
    multiplyQuats(turned, 0, fromY, 0, rotations, frame * POSE_SIZE);
    quatToAxisAngle(poses, frame * POSE_WIDTH, turned, 0);
    rotateVector(turned, 0, fromY, 0, pelvis, frame * 3);
    for (let c = 0; c < 3; c++) trans[frame * 3 + c] = turned[c] - origin[c];
  }
  if (hands === 'relaxed') shiftHands(poses, -1, options);
  if (layout === 'beat2' && face && face.width !== BEAT2_FACE_WIDTH)
    onNote?.(`BEAT2 has ${BEAT2_FACE_WIDTH} face values, so these ${face.width} are left out.`);
  const isJawOrEye = (column: number): boolean => column >= BODY_END && column < FINGERS_AT;
  const isSmplh = layout === 'amass-smplh' || layout === 'seamless';
  if (isSmplh && poses.some((angle, i) => isJawOrEye(i % POSE_WIDTH) && Math.abs(angle) > 1e-4))
    onNote?.('SMPL-H has no jaw or eyes, so their movement is left out.');

  return packNpz({
    ...MEMBERS[layout]({ ...motion, poses, trans }),
    ...(layout !== 'dyad' && { dyad_layout: writeNpyText(layout) }),
  });
}
