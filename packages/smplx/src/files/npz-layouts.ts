// Data sets keep SMPL parameters under much the same keys, and mean different things by them.
import type { ReadonlyVec3 } from 'gl-matrix';
import { JOINT_COUNT } from '../joints.js';
import type { NpzArchive } from './npz-archive.js';

export const NPZ_LAYOUTS = ['dyad', 'amass-smplx', 'amass-smplh', 'beat2', 'seamless'] as const;
export type NpzLayout = (typeof NPZ_LAYOUTS)[number];

export interface Conventions {
  /** `-y` is a camera's frame, with z pointing away. */
  up: 'y' | 'z' | '-y';
  /** The hand that zeros stand for. */
  hands: 'flat' | 'relaxed';
}

export const FORMAT = 1;
export const POSE_WIDTH = JOINT_COUNT * 3;
/** Where the pelvis is when the translation is zero. */
export const SMPLX_ORIGIN: ReadonlyVec3 = [0.003, -0.351, 0.012];
export const SMPL_ORIGIN: ReadonlyVec3 = [-0.002, -0.223, 0.028];

/** `fps` is the rate that the layout's users count on, if there is one. */
export const LAYOUTS: Record<NpzLayout, Conventions & { origin: ReadonlyVec3; fps?: number }> = {
  // The SMPL-X Blender add-on refuses a lower rate and truncates a fractional one.
  dyad: { up: 'y', hands: 'flat', origin: SMPLX_ORIGIN, fps: 30 },
  'amass-smplx': { up: 'z', hands: 'flat', origin: SMPLX_ORIGIN },
  'amass-smplh': { up: 'z', hands: 'flat', origin: SMPL_ORIGIN },
  beat2: { up: 'y', hands: 'relaxed', origin: SMPLX_ORIGIN, fps: 30 },
  seamless: { up: '-y', hands: 'flat', origin: SMPL_ORIGIN, fps: 30 },
};

/** The rate that `writeNpz` resamples to, or nothing where it keeps the motion's. */
export const npzFrameRate = (layout: NpzLayout = 'dyad'): number | undefined => LAYOUTS[layout].fps;

/** Seamless's face values, in the order that `Motion.face` holds them, each with a frame's shape. */
export const SEAMLESS_FACE = {
  'movement:expression': [128],
  'movement:alignment_head_rotation': [3],
  'movement:alignment_translation': [2, 3],
};
export const SEAMLESS_FACE_WIDTH = 137;

/** The layout that a file written by dyad, or marked by its owner, promises to follow exactly. */
export function statedLayout(file: NpzArchive): NpzLayout | undefined {
  if (!file.has('dyad_format')) {
    const stated = file.text('dyad_layout');
    return NPZ_LAYOUTS.find((layout) => layout === stated);
  }
  const format = file.numbers('dyad_format').values[0];
  if (format === FORMAT) return 'dyad';
  throw new Error(
    `The file has dyad_format ${format} and this version reads ${FORMAT}; update dyad.`,
  );
}

/** The data set whose keys these are. */
export function likelyLayout(file: NpzArchive): NpzLayout | undefined {
  if (file.has('smplh:body_pose')) return 'seamless';
  if (file.text('model') === 'smplx2020') return 'beat2';
  if (file.has('dmpls')) return 'amass-smplh';
  if (file.has('surface_model_type') || file.has('pose_body')) return 'amass-smplx';
  return undefined;
}
