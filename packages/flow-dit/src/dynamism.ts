// Expressivity (4.4.2): how much a signal changes, and the buckets into which that falls.
import { multiplyQuats, POSE_SIZE, quatToAxisAngle, relativeQuat, type Motion } from '@dyad/smplx';
import { BODY_PARTS } from './body.js';
import type { FlowConfig } from './config.js';
import { emptyTrack, trackOf, type Track } from './tracks.js';

export type Averaging = Pick<FlowConfig, 'fps' | 'dynamism'>;

/** The mean of the given values within `seconds / 2` to either side. What is not given stays so. */
function movingAverage({ frames, width, values }: Track, seconds: number, fps: number): Track {
  const reach = Math.floor((seconds * fps) / 2);
  const result = emptyTrack(frames, width);
  for (let column = 0; column < width; column++) {
    let [sum, count] = [0, 0];
    const tally = (frame: number, sign: number): void => {
      const value = frame >= 0 && frame < frames ? values[frame * width + column] : NaN;
      if (!Number.isNaN(value)) [sum, count] = [sum + sign * value, count + sign];
    };
    for (let frame = -reach; frame < frames; frame++) {
      tally(frame + reach, 1);
      tally(frame - reach - 1, -1);
      const at = frame * width + column;
      if (frame >= 0 && !Number.isNaN(values[at])) result.values[at] = sum / count;
    }
  }
  return result;
}

/** Each column's absolute change, in its units a second. The first frame takes the second's. */
export function dynamism(signal: Track, { fps, dynamism: { smoothing, span } }: Averaging): Track {
  const { frames, width, values } = movingAverage(signal, smoothing, fps);
  const change = trackOf(frames, width, (frame, column) => {
    const at = Math.max(1, frame) * width + column;
    return Math.abs(values[at] - values[at - width]) * fps;
  });
  return movingAverage(change, span, fps);
}

/** [frames, 3] the head's pitch, yaw and roll against the pelvis, in radians. Chin down is positive. */
export function headAngles(motion: Motion): Track {
  const angles = emptyTrack(motion.frames, 3);
  for (let frame = 0; frame < motion.frames; frame++) {
    if (motion.valid?.[frame] === 0) continue;
    const turn = [0, 0, 0, 1];
    for (const joint of [...BODY_PARTS.spine, ...BODY_PARTS.head]) {
      multiplyQuats(turn, 0, turn, 0, motion.rotations, frame * POSE_SIZE + 4 * joint);
    }
    const [x, y, z, w] = turn;
    const pitch = Math.asin(Math.max(-1, Math.min(1, 2 * (w * x - y * z))));
    const yaw = Math.atan2(2 * (x * z + w * y), 1 - 2 * (x * x + y * y));
    const roll = Math.atan2(2 * (x * y + w * z), 1 - 2 * (x * x + z * z));
    angles.values.set([pitch, yaw, roll], 3 * frame);
  }
  return angles;
}

/** [frames, 1] the mean dynamism of shoulders, elbows and wrists about each of their axes. */
export function armDynamism(motion: Motion, averaging: Averaging): Track {
  const joints = [...BODY_PARTS.leftArm.slice(1), ...BODY_PARTS.rightArm.slice(1)];
  const width = 3 * joints.length;
  // Turns are summed from frame to frame, since an arm's own angles would wrap around.
  const turned = emptyTrack(motion.frames, width);
  const [total, step] = [new Float64Array(width), new Float64Array(4)];
  for (let frame = 0, last = -1; frame < motion.frames; frame++) {
    if (motion.valid?.[frame] === 0) continue;
    joints.forEach((joint, i) => {
      const [from, to] = [last < 0 ? frame : last, frame].map((at) => at * POSE_SIZE + 4 * joint);
      relativeQuat(step, 0, motion.rotations, from, motion.rotations, to);
      quatToAxisAngle(step, 0, step, 0);
      for (let axis = 0; axis < 3; axis++) total[3 * i + axis] += step[axis];
    });
    turned.values.set(total, frame * width);
    last = frame;
  }
  const { values } = dynamism(turned, averaging);
  const meanAt = (frame: number): number =>
    values.subarray(frame * width, (frame + 1) * width).reduce((sum, x) => sum + x) / width;
  return trackOf(motion.frames, 1, meanAt);
}

/** [width][buckets - 1] quantiles, which fill the buckets equally. */
export function fitThresholds(tracks: readonly Track[], buckets: number): number[][] {
  const [{ width }] = tracks;
  return Array.from({ length: width }, (_, column) => {
    const given: number[] = [];
    for (const { values } of tracks) {
      for (let i = column; i < values.length; i += width) {
        if (!Number.isNaN(values[i])) given.push(values[i]);
      }
    }
    const sorted = Float32Array.from(given).sort();
    const quantile = (i: number): number => sorted[Math.floor(((i + 1) * sorted.length) / buckets)];
    return Array.from({ length: buckets - 1 }, (_, i) => quantile(i));
  });
}

/** Each value's bucket: how many of its column's thresholds it passes. */
export function toLevels({ frames, width, values }: Track, thresholds: number[][]): Track {
  return trackOf(frames, width, (frame, column) => {
    const value = values[frame * width + column];
    if (Number.isNaN(value)) return NaN;
    return thresholds[column].filter((threshold) => value > Math.fround(threshold)).length;
  });
}
