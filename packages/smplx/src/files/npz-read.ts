import { BODY_JOINT_COUNT, JOINT_COUNT } from '../joints.js';
import { worldPose } from '../kinematics.js';
import { checkMotion, createMotion, type Motion, POSE_SIZE } from '../motion.js';
import { clearanceOf, floorUnder } from '../retarget/floor.js';
import { axisAngleToQuat, multiplyQuats, rotateVector } from '../rotations.js';
import { nearestUsualRate } from './frame-rates.js';
import { listKeys, NpzArchive } from './npz-archive.js';
import { type HandOptions, handsInPoses, shiftHands } from './npz-hands.js';
import {
  type Conventions,
  LAYOUTS,
  likelyLayout,
  type NpzLayout,
  POSE_WIDTH,
  SMPL_ORIGIN,
  SMPLX_ORIGIN,
  statedLayout,
} from './npz-layouts.js';
import { keyIn, readTracks } from './npz-tracks.js';
import { seemsInDegrees, seemsInSmallUnits } from './npz-units.js';
import { AXES, type Figure, spreadFrames, findUpAxis } from './up-axis.js';

/** `up` and `hands` overrule what a file's keys and poses suggest, but not what it states. */
export interface NpzOptions extends Partial<Conventions>, HandOptions {
  /** How long the recording lasts. It gives the frame rate of a Seamless file, which has none. */
  seconds?: number;
  /** Reads only the 22 body joints, to be scored. The file may then be empty, or show no up axis. */
  bodyOnly?: boolean;
  /** Told the up axis that the poses show, or nothing where a file is scored without one. */
  onUpAxis?: (up: Conventions['up'] | undefined) => void;
}

const RATE_KEYS = ['mocap_frame_rate', 'mocap_framerate', 'frame_rate', 'fps'];
/** As for BVH. A frame's time in the rate's place would be resampled into hours of motion. */
const [MIN_RATE, MAX_RATE] = [0.1, 10_000];
/** Seamless has up to this many frames more or fewer than its video. */
const SPARE_FRAMES = 5;

/** Whose layout an `.npz` file has, if its keys tell. */
export function npzLayout(bytes: Uint8Array): NpzLayout | undefined {
  const file = new NpzArchive(bytes);
  return statedLayout(file) ?? likelyLayout(file);
}

/** Reads SMPL, SMPL-H or SMPL-X motion: dyad's, AMASS's, BEAT2's, Seamless's, or anything like them. */
export function readNpz(bytes: Uint8Array, options: NpzOptions = {}): Motion {
  const { bodyOnly, onNote } = options;
  const file = new NpzArchive(bytes);
  const stated = statedLayout(file);
  const layout = stated ?? likelyLayout(file);
  const usual = layout && LAYOUTS[layout];
  const { frames, poses, translation, isSmpl, unreadFingers, face, valid } = readTracks(
    file,
    bodyOnly,
  );

  const motion = createMotion(frames, frameRate(file, layout, frames, stated ? {} : options));
  if (face) motion.face = face;
  if (valid) motion.valid = valid;
  if (frames === 0) return motion;
  const origin = stated ? LAYOUTS[stated].origin : isSmpl ? SMPL_ORIGIN : SMPLX_ORIGIN;
  // Seamless's translation fits an imaginary camera some 40 m away, and says nothing of the room.
  if (layout === 'seamless' && !stated) motion.pelvis.fill(0);
  else motion.pelvis = translation.map((value, i) => value + origin[i % 3]);
  setRotations(motion, poses, 0, BODY_JOINT_COUNT);
  checkMotion(motion);

  const samples = trustedFrames(motion);
  if (seemsInDegrees(poses, samples))
    onNote?.("An .npz file's poses seem to be in degrees, and are read as radians; save them so.");
  const given = stated ? LAYOUTS[stated] : options;
  turnUpright(motion, given.up ?? findUp(motion, samples, layout, options));
  if (seemsInSmallUnits(motion, samples)) {
    onNote?.(
      "An .npz file's translation seems to be in centimetres or millimetres, and is read as metres; if it is, divide it by 100 or 1000.",
    );
  }
  if (!stated) putOnFloor(motion, samples);
  if (bodyOnly) return motion;
  if (layout === 'seamless' && !stated)
    onNote?.("A Seamless file's translation is no place in the room, and is left out.");
  if (unreadFingers.length > 0) {
    onNote?.(
      `The fingers in an .npz file's ${listKeys(unreadFingers)} are left out; to keep them, save all 55 joints as "poses".`,
    );
  }

  const hands = given.hands ?? usual?.hands ?? findHands(poses, samples, options);
  if (hands === 'relaxed') shiftHands(poses, 1, options);
  setRotations(motion, poses, BODY_JOINT_COUNT, JOINT_COUNT);
  checkMotion(motion);
  return motion;
}

function setRotations(motion: Motion, poses: Float32Array, from: number, to: number): void {
  for (let frame = 0; frame < motion.frames; frame++) {
    for (let joint = from; joint < to; joint++) {
      const at = frame * POSE_SIZE + joint * 4;
      axisAngleToQuat(motion.rotations, at, poses, frame * POSE_WIDTH + joint * 3);
    }
  }
}

function frameRate(
  file: NpzArchive,
  layout: NpzLayout | undefined,
  frames: number,
  { seconds, onNote }: NpzOptions,
): number {
  const key = keyIn(file, RATE_KEYS);
  if (file.has(key) || layout !== 'seamless') {
    const [rate] = file.numbers(key).values;
    if (rate >= MIN_RATE && rate <= MAX_RATE) return rate;
    throw new Error(
      `The rate "${key}" is ${Number(rate?.toPrecision(3))}; give frames a second, from ${MIN_RATE} to ${MAX_RATE}, and not a frame's time.`,
    );
  }
  if (seconds) {
    if (Math.abs(frames - 30 * seconds) <= SPARE_FRAMES) return 30;
    const rate = nearestUsualRate(frames / seconds);
    if (Math.abs(frames / seconds / rate - 1) < 0.01) return rate;
  }
  onNote?.(
    'A Seamless file has no frame rate, so 30 is assumed; keep its whole .wav beside it to have it measured.',
  );
  return 30;
}

/** A spread of the valid frames, or of all if none is. */
function trustedFrames({ frames, valid }: Motion): number[] {
  if (!valid?.includes(1)) return spreadFrames(frames);
  const trusted = [...valid.keys()].filter((frame) => valid[frame]);
  return spreadFrames(trusted.length).map((i) => trusted[i]);
}

function figureAt(motion: Motion, frame: number): Figure {
  const { positions } = worldPose(motion, frame);
  return (joint) => positions.subarray(joint * 3, joint * 3 + 3);
}

/** The poses go before the keys, since many programs borrow AMASS's keys and not its axes. */
function findUp(
  motion: Motion,
  samples: number[],
  layout: NpzLayout | undefined,
  { bodyOnly, onNote, onUpAxis }: NpzOptions,
): Conventions['up'] {
  const usual = layout && LAYOUTS[layout].up;
  const figures = samples.map((frame) => figureAt(motion, frame));
  const seen = findUpAxis(figures, usual ?? 'y');
  if (seen === 'y' || seen === 'z' || seen === '-y') {
    if (seen !== (usual ?? 'y'))
      onNote?.(`An .npz file is read with ${seen} up, as its poses suggest; --up overrules that.`);
    onUpAxis?.(seen);
    return seen;
  }
  if (usual) return usual;
  if (bodyOnly) {
    onNote?.('An .npz file that shows no up axis is scored with y up; --up overrules that.');
    onUpAxis?.(undefined);
    return 'y';
  }
  throw new Error(
    'Neither the keys nor the poses show the up axis; say which it is with --up y, z or -y.',
  );
}

function findHands(
  poses: Float32Array,
  samples: number[],
  { onNote }: NpzOptions,
): Conventions['hands'] {
  const hands = handsInPoses(poses, samples);
  if (hands === 'relaxed')
    onNote?.('An .npz file is read with relaxed hands, as its poses suggest.');
  if (hands) return hands;
  throw new Error(
    'Neither the keys nor the poses show what a hand of zeros is; say so with --hands flat, or --hands relaxed if flat_hand_mean was False.',
  );
}

function turnUpright({ frames, rotations, pelvis }: Motion, up: Conventions['up']): void {
  if (up === 'y') return;
  for (let frame = 0; frame < frames; frame++) {
    multiplyQuats(rotations, frame * POSE_SIZE, AXES[up].toY, 0, rotations, frame * POSE_SIZE);
    rotateVector(pelvis, frame * 3, AXES[up].toY, 0, pelvis, frame * 3);
  }
}

/** The file's person had other legs than ours, and perhaps no floor. */
function putOnFloor(motion: Motion, samples: number[]): void {
  const floor = floorUnder(
    Float32Array.from(samples, (frame) => clearanceOf(worldPose(motion, frame).positions)),
  );
  for (let y = 1; y < motion.pelvis.length; y += 3) motion.pelvis[y] -= floor;
}
