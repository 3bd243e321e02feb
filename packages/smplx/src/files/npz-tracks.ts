// Gathers an .npz file's arrays, under whichever keys they are, and does not yet interpret them.
import { BODY_JOINT_COUNT, JOINT } from '../joints.js';
import type { Motion } from '../motion.js';
import { checkFrameCount } from './limits.js';
import type { NpzArchive } from './npz-archive.js';
import { FINGERS_AT } from './npz-hands.js';
import { POSE_WIDTH, SEAMLESS_FACE, SEAMLESS_FACE_WIDTH } from './npz-layouts.js';

export interface Tracks extends Pick<Motion, 'frames' | 'face' | 'valid'> {
  /** [frames, 165] axis-angle, in SMPL-X's order. Joints that the file lacks are zero. */
  poses: Float32Array;
  /** [frames, 3] */
  translation: Float32Array;
  /** Whether the poses are those of SMPL or SMPL-H, whose pelvis is not where SMPL-X's is. */
  isSmpl: boolean;
  /** Keys that seem to hold the fingers, where none were read. */
  unreadFingers: string[];
}

interface Track {
  frames: number;
  width: number;
  values: Float32Array;
}

const BODY_WIDTH = BODY_JOINT_COUNT * 3;
const [SMPL_WIDTH, SMPLH_WIDTH] = [72, 156];

/** Where there is no `poses`: each part's first joint, its width, and its keys. */
const PARTS: [number, number, ...string[]][] = [
  [JOINT.jaw, 3, 'pose_jaw', 'jaw_pose'],
  [JOINT.left_eye_smplhf, 6, 'pose_eye'],
  [JOINT.left_eye_smplhf, 3, 'leye_pose'],
  [JOINT.right_eye_smplhf, 3, 'reye_pose'],
  [JOINT.left_index1, 90, 'pose_hand'],
  [JOINT.left_index1, 45, 'left_hand_pose', 'smplh:left_hand_pose'],
  [JOINT.right_index1, 45, 'right_hand_pose', 'smplh:right_hand_pose'],
];
const ROOT_KEYS = ['root_orient', 'global_orient', 'smplh:global_orient'];
const BODY_KEYS = ['pose_body', 'body_pose', 'smplh:body_pose'];
const TRANSLATION_KEYS = ['trans', 'transl', 'smplh:translation'];
const VALID_KEYS = ['valid', 'smplh:is_valid'];
/** Such as Inter-X's `pose_lhand`. */
const HAND_KEY = /hands?_?pose|poses?_?\w{0,6}hand/i;

/** The first of the keys that the file has, else the first, which it will be said to lack. */
export const keyIn = (file: NpzArchive, keys: string[]): string =>
  keys.find((key) => file.has(key)) ?? keys[0];

export function readTracks(file: NpzArchive, bodyOnly = false): Tracks {
  const { frames, poses, isSmpl, hasFingers } =
    !file.has('poses') && file.has(keyIn(file, BODY_KEYS))
      ? joinParts(file, bodyOnly)
      : widenPoses(file, bodyOnly);
  const translation = readTrack(file, keyIn(file, TRANSLATION_KEYS), [3], frames).values;
  const face = bodyOnly ? undefined : readFace(file, frames);
  const validKey = keyIn(file, VALID_KEYS);
  const valid = file.has(validKey) ? readFlags(file, validKey, frames) : undefined;
  for (const values of [poses, translation, face?.values])
    if (valid && values) holdThrough(values, valid, (value) => !Number.isFinite(value));
  const unreadFingers = hasFingers ? [] : file.keys.filter((key) => HAND_KEY.test(key));
  return { frames, poses, translation, isSmpl, unreadFingers, face, valid };
}

/** An array of frames, each of one of `widths`, or of any. A batch of one clip is unwrapped. */
function readTrack(file: NpzArchive, key: string, widths?: number[], frames?: number): Track {
  const { shape, values } = file.numbers(key);
  const isOneFrame = frames === undefined ? widths?.includes(values.length) : frames === 1;
  // Flags have no axis for their width.
  const axes = widths?.includes(1) ? 1 : 2;
  const [length, ...rest] =
    shape[0] === 1 && shape.length > axes && !isOneFrame ? shape.slice(1) : shape;
  const width = rest.reduce((product, size) => product * size, 1);
  const fits = length === 0 || (widths?.includes(width) ?? true);
  if (shape.length > 0 && length === (frames ?? length) && fits)
    return { frames: length, width, values };
  throw new Error(
    `The array "${key}" has the shape (${shape.join(', ')}); it must be (${frames ?? 'frames'}, ${widths?.join(' or ') ?? 'width'}).`,
  );
}

function readFlags(file: NpzArchive, key: string, frames: number): Uint8Array {
  return Uint8Array.from(readTrack(file, key, [1], frames).values, (flag) => (flag ? 1 : 0));
}

/** Copies `count` columns of a track, from `from` on, into those of `target` from `to` on. */
function paste(
  target: Float32Array,
  to: number,
  track: Track,
  from = 0,
  count = track.width,
): void {
  const width = target.length / track.frames;
  for (let frame = 0; frame < track.frames; frame++) {
    const start = frame * track.width + from;
    target.set(track.values.subarray(start, start + count), frame * width + to);
  }
}

type Poses = Pick<Tracks, 'frames' | 'poses' | 'isSmpl'> & { hasFingers: boolean };

function checkLength({ frames }: Track, mayBeEmpty: boolean): number {
  if (frames > 0 || !mayBeEmpty) checkFrameCount(frames);
  return frames;
}

function widenPoses(file: NpzArchive, bodyOnly: boolean): Poses {
  const track = readTrack(file, 'poses', [POSE_WIDTH, SMPLH_WIDTH, SMPL_WIDTH, BODY_WIDTH]);
  const frames = checkLength(track, bodyOnly);
  if (track.width === POSE_WIDTH)
    return { frames, poses: track.values, isSmpl: false, hasFingers: true };
  const poses = new Float32Array(frames * POSE_WIDTH);
  paste(poses, 0, track, 0, BODY_WIDTH);
  const hasFingers = track.width === SMPLH_WIDTH;
  if (hasFingers) paste(poses, FINGERS_AT, track, BODY_WIDTH, SMPLH_WIDTH - BODY_WIDTH);
  return { frames, poses, isSmpl: track.width !== BODY_WIDTH, hasFingers };
}

function joinParts(file: NpzArchive, bodyOnly: boolean): Poses {
  const body = readTrack(file, keyIn(file, BODY_KEYS), [BODY_WIDTH - 3, SMPL_WIDTH - 3]);
  const frames = checkLength(body, bodyOnly);
  const poses = new Float32Array(frames * POSE_WIDTH);
  paste(poses, 0, readTrack(file, keyIn(file, ROOT_KEYS), [3], frames));
  paste(poses, 3, body, 0, BODY_WIDTH - 3);
  let hasFingers = false;
  for (const [joint, width, ...keys] of bodyOnly ? [] : PARTS) {
    const key = keyIn(file, keys);
    if (!file.has(key)) continue;
    paste(poses, joint * 3, readTrack(file, key, [width], frames));
    hasFingers ||= joint >= JOINT.left_index1;
  }
  return { frames, poses, isSmpl: body.width === SMPL_WIDTH - 3, hasFingers };
}

function readFace(file: NpzArchive, frames: number): Motion['face'] {
  const key = keyIn(file, ['expressions', 'expression']);
  if (file.has(key)) {
    const { width, values } = readTrack(file, key, undefined, frames);
    return { width, values };
  }
  if (!Object.keys(SEAMLESS_FACE).every((part) => file.has(part))) return undefined;
  const values = new Float32Array(frames * SEAMLESS_FACE_WIDTH);
  let column = 0;
  for (const [part, [rows, columns = 1]] of Object.entries(SEAMLESS_FACE)) {
    paste(values, column, readTrack(file, part, [rows * columns], frames));
    column += rows * columns;
  }
  // The face has a mask of its own, and zeros where it was lost while the body was not.
  if (file.has('movement:is_valid'))
    holdThrough(values, readFlags(file, 'movement:is_valid', frames), () => true);
  return { width: SEAMLESS_FACE_WIDTH, values };
}

/** In frames that a tracker lost, values that are gaps become the ones before, or zero at the start. */
function holdThrough(
  values: Float32Array,
  valid: Uint8Array,
  isGap: (value: number) => boolean,
): void {
  const width = values.length / valid.length;
  for (let frame = valid.indexOf(0); frame >= 0; frame = valid.indexOf(0, frame + 1)) {
    for (let i = frame * width; i < (frame + 1) * width; i++) {
      if (isGap(values[i])) values[i] = frame > 0 ? values[i - width] : 0;
    }
  }
}
