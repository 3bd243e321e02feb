import { JOINT_COUNT } from '../joints.js';
import { normalizeQuat, quatToAxisAngle, relativeQuat, slerpQuats } from '../rotations.js';

/** Hertz at rest, and how many more for each radian a second. */
const LEAST_CUTOFF = 1.2;
const CUTOFF_PER_SPEED = 2;
const SPEED_CUTOFF = 2;
/** Radians a second. A point that is found again somewhere else is moved to, not jumped to. */
const TOP_SPEED = 20;

const shareOf = (cutoff: number, seconds: number): number =>
  1 - Math.exp(-2 * Math.PI * cutoff * seconds);

/** Casiez's one-euro filter on each joint: it smooths hard at rest, and lags little in motion. */
export class PoseFilter {
  /** [55, 4] */
  readonly rotations: Float32Array;
  /** [55, 3] radians a second. It is signed, so that jitter cancels. */
  private readonly velocity = new Float32Array(JOINT_COUNT * 3);

  constructor(
    first: Float32Array,
    private readonly strength: number,
  ) {
    this.rotations = first.slice();
  }

  follow(target: Float32Array, seconds: number): void {
    const { rotations, velocity } = this;
    const gap = new Float64Array(4);
    for (let joint = 0, at = 0; joint < JOINT_COUNT; joint++, at += 4) {
      relativeQuat(gap, 0, rotations, at, target, at);
      quatToAxisAngle(gap, 0, gap, 0);
      const own = velocity.subarray(3 * joint, 3 * joint + 3);
      own.forEach(
        (speed, axis) =>
          (own[axis] += (gap[axis] / seconds - speed) * shareOf(SPEED_CUTOFF, seconds)),
      );
      const cutoff = (LEAST_CUTOFF + CUTOFF_PER_SPEED * Math.hypot(...own)) / this.strength;
      const most = (TOP_SPEED * seconds) / Math.hypot(gap[0], gap[1], gap[2]);
      slerpQuats(
        rotations,
        at,
        rotations,
        at,
        target,
        at,
        Math.min(most, shareOf(cutoff, seconds)),
      );
      normalizeQuat(rotations, at, rotations, at);
    }
  }
}
