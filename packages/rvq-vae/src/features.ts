// Between `Motion` and the frames of numbers that the codec reads and writes.
import {
  createMotion,
  JOINT_COUNT,
  POSE_SIZE,
  quatTo6d,
  resampleMotion,
  sixDToQuat,
  standOnFeet,
  type Motion,
} from '@dyad/smplx';
import { FACE_CHANNEL, featureWidth, ROOT_CHANNEL, type CodecConfig } from './config.js';

export const CODEC_FPS = 25;
/** One step of codes, 80 ms, stands for this many frames. */
export const FRAMES_PER_STEP = 2;

export interface Features {
  steps: number;
  /** [2 * steps, featureWidth] */
  values: Float32Array;
  /** [steps] */
  valid: Uint8Array;
}

/** Turns successive pieces of one person's motion into features. */
export class FeatureWriter {
  private lastPelvis: Float32Array | undefined;

  constructor(private readonly config: CodecConfig) {}

  /** An odd number of frames at 25 fps is made even by repeating the last. */
  write(source: Motion): Features {
    const motion = source.fps === CODEC_FPS ? source : resampleMotion(source, CODEC_FPS);
    const width = featureWidth(this.config);
    const face = width > FACE_CHANNEL ? motion.face : undefined;
    if (face && face.width !== width - FACE_CHANNEL) {
      throw new Error(
        `The motion has ${face.width} face values and the codec ${width - FACE_CHANNEL}; use a codec that fits, or drop them.`,
      );
    }
    const steps = Math.ceil(motion.frames / FRAMES_PER_STEP);
    const values = new Float32Array(steps * FRAMES_PER_STEP * width);
    const valid = new Uint8Array(steps).fill(1);
    for (let row = 0; row < steps * FRAMES_PER_STEP; row++) {
      const frame = Math.min(row, motion.frames - 1);
      const at = row * width;
      if (motion.valid?.[frame] === 0) {
        // A tracker's garbage would stay in the encoder's memory after the gap: hold the last pose.
        valid[Math.floor(row / FRAMES_PER_STEP)] = 0;
        this.lastPelvis = undefined;
        if (row > 0) {
          values.copyWithin(at, at - width, at);
          continue;
        }
      }
      for (let joint = 0; joint < JOINT_COUNT; joint++) {
        quatTo6d(values, at + joint * 6, motion.rotations, frame * POSE_SIZE + joint * 4);
      }
      const pelvis = motion.pelvis.slice(frame * 3, frame * 3 + 3);
      const last = this.lastPelvis ?? pelvis;
      values[at + ROOT_CHANNEL] = (pelvis[0] - last[0]) * CODEC_FPS;
      values[at + ROOT_CHANNEL + 1] = pelvis[1];
      values[at + ROOT_CHANNEL + 2] = (pelvis[2] - last[2]) * CODEC_FPS;
      if (motion.valid?.[frame] !== 0) this.lastPelvis = pelvis;
      if (face) {
        values.set(
          face.values.subarray(frame * face.width, (frame + 1) * face.width),
          at + FACE_CHANNEL,
        );
      }
    }
    return { steps, values, valid };
  }
}

/** Turns successive frames of decoded features into one person's motion. */
export class FeatureReader {
  private readonly pinned: boolean;
  private readonly ground = [0, 0];

  /**
   * A pinned person stands on one spot: the pelvis goes wherever the legs put it above the feet.
   * Otherwise its velocity is summed, and so is any error in it. A codec with no root always pins.
   */
  constructor(
    private readonly config: CodecConfig,
    pinned = false,
  ) {
    this.pinned = pinned || !config.parts.some(({ root }) => root);
  }

  /** [frames, featureWidth]. Joints in no part, whose features are zeros, stay at rest. */
  read(values: Float32Array): Motion {
    const width = featureWidth(this.config);
    const motion = createMotion(values.length / width, CODEC_FPS);
    const faceWidth = width - FACE_CHANNEL;
    if (faceWidth)
      motion.face = { width: faceWidth, values: new Float32Array(motion.frames * faceWidth) };
    for (let frame = 0; frame < motion.frames; frame++) {
      const row = values.subarray(frame * width, (frame + 1) * width);
      for (let joint = 0; joint < JOINT_COUNT; joint++) {
        sixDToQuat(motion.rotations, frame * POSE_SIZE + joint * 4, row, joint * 6);
      }
      motion.face?.values.set(row.subarray(FACE_CHANNEL), frame * faceWidth);
      if (!this.pinned) {
        this.ground[0] += row[ROOT_CHANNEL] / CODEC_FPS;
        this.ground[1] += row[ROOT_CHANNEL + 2] / CODEC_FPS;
        motion.pelvis.set([this.ground[0], row[ROOT_CHANNEL + 1], this.ground[1]], frame * 3);
      }
    }
    if (this.pinned) standOnFeet(motion);
    return motion;
  }
}
