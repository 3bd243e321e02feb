import { unzipSync, zipSync } from 'fflate';
import { BODY_JOINT_COUNT, JOINT_COUNT } from '../joints.js';
import { checkMotion, createMotion, type Motion } from '../motion.js';
import { resampleMotion } from '../resample.js';
import { axisAngleToQuat, quatToAxisAngle } from '../rotations.js';
import { checkFrameCount, MAX_FRAMES } from './limits.js';
import { type NumberArray, readNpy, writeNpy } from './npy.js';

const FORMAT = 1;
/** The SMPL-X Blender add-on refuses a lower rate and truncates a fractional one. */
const FILE_FPS = 30;
/** Where SMPL-X's pelvis is when `trans` is zero. */
const PELVIS_ORIGIN = [0.003, -0.351, 0.012];
const POSE_WIDTH = JOINT_COUNT * 3;
/** The body alone, SMPL and SMPL-H, which all begin with the same joints. */
const SHORTER_POSES = [66, 72, 156];
const MAX_MEMBER_BYTES = (MAX_FRAMES + 1) * POSE_WIDTH * 8;

/** The motion as an SMPL-X `.npz`, resampled to 30 fps. Equal motions give equal bytes. */
export function writeNpz(source: Motion): Uint8Array {
  checkMotion(source);
  const motion = source.fps === FILE_FPS ? source : resampleMotion(source, FILE_FPS);
  const { frames, face, valid } = motion;
  checkFrameCount(frames);
  const poses = new Float32Array(frames * POSE_WIDTH);
  for (let i = 0; i < frames * JOINT_COUNT; i++)
    quatToAxisAngle(poses, i * 3, motion.rotations, i * 4);
  const trans = motion.pelvis.map((value, i) => value - PELVIS_ORIGIN[i % 3]);
  const gender = Uint32Array.from('neutral', (letter) => letter.charCodeAt(0));
  return zipSync(
    {
      'poses.npy': writeNpy('<f4', [frames, POSE_WIDTH], poses),
      'trans.npy': writeNpy('<f4', [frames, 3], trans),
      'betas.npy': writeNpy('<f4', [10], new Float32Array(10)),
      'gender.npy': writeNpy(`<U${gender.length}`, [], gender),
      'mocap_frame_rate.npy': writeNpy('<i4', [], Int32Array.of(FILE_FPS)),
      'dyad_format.npy': writeNpy('<i4', [], Int32Array.of(FORMAT)),
      ...(face && { 'expressions.npy': writeNpy('<f4', [frames, face.width], face.values) }),
      ...(valid && {
        'valid.npy': writeNpy(
          '|b1',
          [frames],
          valid.map((flag) => flag && 1),
        ),
      }),
    },
    { level: 0, mtime: new Date(2000, 0, 1) },
  );
}

/** Unpacks one member and no other, since the rest may be pickles. */
function readMember(bytes: Uint8Array, name: string): NumberArray | undefined {
  let size = 0;
  let member: Uint8Array | undefined;
  try {
    [member] = Object.values(
      unzipSync(bytes, {
        filter(file) {
          if (file.name !== `${name}.npy`) return false;
          size = file.originalSize;
          return size <= MAX_MEMBER_BYTES;
        },
      }),
    );
  } catch (cause) {
    throw new Error(
      'This is not an .npz file, or it is cut short; save it again with numpy.savez.',
      { cause },
    );
  }
  if (size > MAX_MEMBER_BYTES) {
    throw new Error(
      `The array "${name}" is too large; split the motion into files of at most ${MAX_FRAMES} frames.`,
    );
  }
  return member && readNpy(member, name);
}

function requireMember(bytes: Uint8Array, name: string): NumberArray {
  const array = readMember(bytes, name);
  if (array) return array;
  throw new Error(`The file has no "${name}"; a motion needs poses, trans and mocap_frame_rate.`);
}

function checkShape(
  name: string,
  { shape, values }: NumberArray,
  frames: number,
  width: number,
): Float32Array {
  if (shape[0] === frames && values.length === frames * width) return values;
  throw new Error(
    `The array "${name}" has the shape (${shape.join(', ')}); it must be (${name === 'poses' ? 'frames' : frames}, ${width}).`,
  );
}

export interface NpzOptions {
  /**
   * Reads only the 22 body joints, to be scored. The file may then be anyone's: with no
   * `dyad_format`, with the poses of SMPL or SMPL-H, as a batch of one, or empty.
   */
  bodyOnly?: boolean;
  up?: 'y' | 'z' | '-y';
  hands?: 'flat' | 'relaxed';
}

/** Reads a motion `.npz` in dyad's conventions, at whatever frame rate it states. */
export function readNpz(bytes: Uint8Array, { bodyOnly }: NpzOptions = {}): Motion {
  const format = readMember(bytes, 'dyad_format')?.values[0] ?? (bodyOnly ? FORMAT : undefined);
  if (format === undefined) {
    throw new Error(
      'The file has no "dyad_format", so its up axis and hand pose are unknown; if it is SMPL-X motion with +Y up and flat hands, save it with dyad_format=1.',
    );
  }
  if (format !== FORMAT) {
    throw new Error(
      `The file has dyad_format ${format} and this version reads ${FORMAT}; update dyad.`,
    );
  }
  const track = (name: string): NumberArray => {
    const { shape, values } = requireMember(bytes, name);
    const isBatch =
      bodyOnly &&
      shape[0] === 1 &&
      shape.length > 2 &&
      (name === 'trans' || shape.at(-1) !== 3 || shape.length > 3);
    return { shape: isBatch ? shape.slice(1) : shape, values };
  };
  const poses = track('poses');
  const frames = poses.shape[0] ?? 0;
  if (frames > 0 || !bodyOnly) checkFrameCount(frames);
  const width =
    (bodyOnly && SHORTER_POSES.find((each) => each * frames === poses.values.length)) || POSE_WIDTH;
  checkShape('poses', poses, frames, width);
  const trans = checkShape('trans', track('trans'), frames, 3);

  const motion = createMotion(frames, requireMember(bytes, 'mocap_frame_rate').values[0]);
  const expressions = bodyOnly ? undefined : readMember(bytes, 'expressions');
  if (expressions) {
    const width = expressions.shape[1] ?? 1;
    motion.face = { width, values: checkShape('expressions', expressions, frames, width) };
  }
  const flags = readMember(bytes, 'valid');
  if (flags) {
    const valid = Uint8Array.from(checkShape('valid', flags, frames, 1), (flag) => (flag ? 1 : 0));
    for (const values of [poses.values, trans, motion.face?.values])
      if (values) clearGaps(values, valid);
    motion.valid = valid;
  }
  for (let frame = 0; frame < frames; frame++) {
    for (let joint = 0; joint < (bodyOnly ? BODY_JOINT_COUNT : JOINT_COUNT); joint++) {
      axisAngleToQuat(
        motion.rotations,
        (frame * JOINT_COUNT + joint) * 4,
        poses.values,
        frame * width + joint * 3,
      );
    }
  }
  for (let i = 0; i < trans.length; i++) motion.pelvis[i] = trans[i] + PELVIS_ORIGIN[i % 3];
  checkMotion(motion);
  return motion;
}

/** Trackers leave NaN in frames that they lost. Those hold the value before, or zero at the start. */
function clearGaps(values: Float32Array, valid: Uint8Array): void {
  const width = values.length / valid.length;
  for (let frame = valid.indexOf(0); frame >= 0; frame = valid.indexOf(0, frame + 1)) {
    for (let i = frame * width; i < (frame + 1) * width; i++) {
      if (!Number.isFinite(values[i])) values[i] = frame > 0 ? values[i - width] : 0;
    }
  }
}
